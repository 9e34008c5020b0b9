"""Choosing where sentences end, from a corpus's lines, its own sentences and its gold."""

from collections import Counter
from dataclasses import dataclass

import numpy

from ..text.sentencizer import FULL_STOPS, Sentencizer, line_starts
from ..text.words import Words

# Punctuation is enough if it finds all but this share of the line ends.
_FEW_LINES = 0.15
_MAX_ABBREVIATION = 6


@dataclass
class Passage:
    """A Doc as the pipeline will see it."""

    words: Words
    spans: list[tuple[int, int]]  # the gold in words, each from its first to its last
    own_starts: numpy.ndarray | None  # (n_words,): the corpus's sentences, if it has any

    def __post_init__(self) -> None:
        self.in_gold = numpy.zeros(len(self.words), dtype=bool)  # for the gap before each word
        for start, end in self.spans:
            self.in_gold[start + 1 : end] = True


def choose_abbreviations(passages: list[Passage], rules: Sentencizer) -> list[str]:
    """RETURNS the words after which a full stop often lies inside gold.

    A sentence end that is missed costs far less than a cut through gold. A word in small
    letters needs more evidence, since most are ordinary words.
    """
    inside: Counter[str] = Counter()
    stops: Counter[str] = Counter()
    for passage in passages:
        texts = passage.words.texts
        for stop, cut in rules.stops(passage.words):
            if stop and texts[stop] == "." and texts[stop - 1].isalpha():
                stops[texts[stop - 1]] += 1
                inside[texts[stop - 1]] += int(passage.in_gold[cut])
    return sorted(
        word
        for word, n in inside.items()
        if len(word) <= _MAX_ABBREVIATION and n * (2 if word.islower() else 5) >= stops[word]
    )


def choose_line_ends(passages: list[Passage], rules: Sentencizer) -> tuple[bool, str]:
    """RETURNS whether a line is a sentence, and why."""
    n_lines = n_open = n_in_gold = n_small = n_marked = n_starts = 0
    for passage in passages:
        words = passage.words
        lines = set(line_starts(words).tolist()) - set(words.paragraph_starts())
        open_lines = sorted(lines - {cut for _, cut in rules.stops(words)})
        n_lines += len(lines)
        # A line may end in an abbreviation, or in a full stop and then a spaced quote.
        open_lines = [i for i in open_lines if not _follows_stop(words, i)]
        n_open += len(open_lines)
        n_in_gold += int(passage.in_gold[open_lines].sum())
        n_small += sum(words.texts[i].islower() for i in open_lines)
        if passage.own_starts is not None:
            n_marked += len(open_lines)
            n_starts += int(passage.own_starts[open_lines].sum())
    if not n_lines:
        return False, "the texts have no single line breaks"
    if n_open <= _FEW_LINES * n_lines:
        return False, f"punctuation already ends {1 - n_open / n_lines:.0%} of the lines"
    # Where text is wrapped, a line ends inside gold as often as any word does.
    n_words = sum(len(passage.words) for passage in passages)
    expected = n_open * sum(int(passage.in_gold.sum()) for passage in passages) / n_words
    if n_marked:
        is_wrapped = n_starts < n_marked / 2
    elif expected >= 10:
        is_wrapped = n_in_gold > expected / 4
    else:
        is_wrapped = n_small > n_open / 2 or n_in_gold > max(expected / 2, 1)
    if is_wrapped:
        return False, "the lines end in the middle of sentences"
    return True, f"{n_open / n_lines:.0%} of the lines end without a full stop"


def _follows_stop(words: Words, i: int) -> bool:
    return "".join(words.texts[max(i - 3, 0) : i]).rstrip("\"'”’»)]")[-1:] in FULL_STOPS
