"""Choosing where sentences end, from a corpus's lines, its own sentences and its gold."""

from collections import Counter
from dataclasses import dataclass

import numpy

from ..text.sentencizer import FULL_STOPS, Sentencizer, unwrapped_line_starts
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
    """RETURNS the words and numbers after which a full stop often lies inside gold.

    A sentence end that is missed costs far less than a cut through gold. A word in small
    letters needs more evidence, since most are ordinary words.
    """
    inside: Counter[str] = Counter()
    stops: Counter[str] = Counter()
    for passage in passages:
        texts = passage.words.texts
        for stop, cut in rules.stops(passage.words):
            if stop and texts[stop] == "." and texts[stop - 1].isalnum():
                stops[texts[stop - 1]] += 1
                inside[texts[stop - 1]] += int(passage.in_gold[cut])
    shares = {word: n / stops[word] for word, n in inside.items() if len(word) <= _MAX_ABBREVIATION}
    return sorted(word for word in shares if shares[word] >= (0.5 if word.islower() else 0.2))


def choose_line_ends(passages: list[Passage], rules: Sentencizer) -> tuple[bool, str]:
    """RETURNS whether the end of a line ends a sentence, and why."""
    n_lines = sum(len(p.words.line_starts()) - len(p.words.paragraph_starts()) for p in passages)
    if not n_lines:
        return False, "the texts have no single line breaks"
    breaks = [(passage, i) for passage in passages for i in _open_line_starts(passage.words, rules)]
    share = len(breaks) / n_lines
    if share <= _FEW_LINES:
        return False, f"{1 - share:.0%} of the lines end in a full stop, or are wrapped"
    if _are_inside_sentences(breaks, passages):
        return False, "the lines end in the middle of sentences"
    return True, f"{share:.0%} of the lines end without a full stop"


def _open_line_starts(words: Words, rules: Sentencizer) -> list[int]:
    """RETURNS the words before which only `line_ends` would cut."""
    cut_anyway = {*words.paragraph_starts(), *(cut for _, cut in rules.stops(words))}
    starts = unwrapped_line_starts(words)
    return [i for i in starts if i not in cut_anyway and not _follows_stop(words, i)]


def _are_inside_sentences(breaks: list[tuple[Passage, int]], passages: list[Passage]) -> bool:
    """breaks: each with the word after it. The best evidence that the corpus has decides."""
    if marked := [p.own_starts[i] for p, i in breaks if p.own_starts is not None]:
        return sum(marked) < len(marked) / 2
    # A line that ends just anywhere ends inside gold as often as any word does.
    share_in_gold = numpy.concatenate([passage.in_gold for passage in passages]).mean()
    n_expected = len(breaks) * share_in_gold
    n_in_gold = sum(passage.in_gold[i] for passage, i in breaks)
    if n_expected >= 10:
        return n_in_gold > n_expected / 4
    n_lower_case = sum(passage.words.texts[i].islower() for passage, i in breaks)
    return n_lower_case > len(breaks) / 2 or n_in_gold > max(n_expected / 2, 1)


def _follows_stop(words: Words, i: int) -> bool:
    """A line may end in an abbreviation, or in a full stop and then a spaced quote."""
    return "".join(words.texts[max(i - 3, 0) : i]).rstrip("\"'”’»)]")[-1:] in FULL_STOPS
