"""Cutting a long document into passages that an annotator can finish."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import pairwise

import numpy
import spacy

from ..bulk.rows import InputRow
from ..formats.base.export import PLACE_FIELDS
from ..text.sentencizer import Sentencizer, known_abbreviations
from ..text.tokenizer import Tokenizer
from ..text.words import Words

MAX_WORDS = 300  # so that most abstracts stay whole
_CLOSING = re.compile(r"(?:\s|</[^<>]*>)*")  # what still belongs to the passage before
# How much a cut is worth, by what ends there.
_LINE, _SENTENCE, _PARAGRAPH = 1, 2, 3


class Cutter:
    """It uses the language's own rules and not the pipeline's, so that each round of annotation
    meets the same passages, and knows those that are done."""

    def __init__(self, lang: str, max_words: int) -> None:
        """max_words: 0 for no limit."""
        self._lang, self._max_words = lang, max_words

    @cached_property
    def _rules(self) -> tuple[Tokenizer, Sentencizer]:
        nlp = spacy.blank(self._lang)
        return Tokenizer(nlp.tokenizer), Sentencizer(False, known_abbreviations(nlp))

    def passages(self, row: InputRow) -> Iterator[InputRow]:
        """Yield the row itself, if it is short enough."""
        text = row.text
        cuts = self._cuts(text) if 0 < self._max_words < len(text) else []
        if not cuts:
            yield row
        for start, end in pairwise([0, *cuts, len(text)] if cuts else []):
            start = end - len(text[start:end].lstrip())
            end = start + len(passage := text[start:end].rstrip())
            fields = row.fields | dict(zip(PLACE_FIELDS, (row.id, start, end), strict=True))
            yield replace(row, id=f"{row.id}#{start}-{end}", content=passage, fields=fields)

    def _cuts(self, text: str) -> list[int]:
        """RETURNS offsets in characters."""
        tokenize, sentencizer = self._rules
        with tokenize.vocab.memory_zone():
            words = Words.of(tokenize(text))
        worth = numpy.zeros(len(words) + 1)  # by the word that would start a passage
        worth[:-1] = [0.5 * bool(gap) for gap in words.whitespace_before]
        worth[words.line_starts()] = _LINE
        worth[[cut for _, cut in sentencizer.stops(words)]] = _SENTENCE
        worth[words.paragraph_starts()] = _PARAGRAPH
        # Punctuation takes an annotator no time.
        n_before = numpy.cumsum([0, *(any(map(str.isalnum, word)) for word in words.texts)])
        cuts, first = [], 0
        while n_before[-1] - n_before[first] > self._max_words:
            limits = n_before[first] + numpy.array([self._max_words // 4, self._max_words])
            low, high = n_before.searchsorted(limits, side="right").tolist()
            low = min(low, high - 1)
            best = low + numpy.flatnonzero(worth[low:high] == worth[low:high].max())
            first = int(best[0] if worth[best[0]] == _PARAGRAPH else best[-1])
            end, start = int(words.chars[first - 1, 1]), int(words.chars[first, 0])
            cuts.append(end + len(_CLOSING.findall(text[end:start])[0]))
        return cuts
