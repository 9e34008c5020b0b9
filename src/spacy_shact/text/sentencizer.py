"""Finding sentence boundaries, and writing them to a Doc."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy
from spacy.attrs import SENT_START
from spacy.language import Language
from spacy.pipeline import Sentencizer as SpacySentencizer
from spacy.scorer import Scorer
from spacy.tokens import Doc
from spacy.training import Example
from spacy.util import compile_suffix_regex

from .line_breaks import wrapped_lines
from .splits import word_hash
from .words import SENTENCIZER_WORDS, Words, sentence_starts

FULL_STOPS = frozenset(SpacySentencizer.default_punct_chars)
# A longer number is likelier a year, at the end of its sentence.
_ORDINALS = frozenset(f"{n:0{width}}." for n in range(1, 1000) for width in (1, 2))


def mark_sentences(doc: Doc, is_start: numpy.ndarray) -> None:
    """is_start (n_tokens,). The others get -1 and not 0, so that a splitter leaves them alone."""
    marks: Any = numpy.where(is_start, 1, -1).astype("uint64")
    doc.from_array([SENT_START], marks)


def known_abbreviations(nlp: Language) -> list[str]:
    """Those that the language's tokenizer keeps whole, and its ordinals, such as German's "3.".

    A tokenised corpus or a fitted rule may cut them all the same.
    """
    rules, suffixes = nlp.Defaults.tokenizer_exceptions or {}, nlp.Defaults.suffixes
    stopped = [word for word in rules if word.endswith(".")]
    known = [word for word in stopped if word.replace(".", "").isalpha() or word in _ORDINALS]
    if suffixes and not compile_suffix_regex(suffixes).search("3."):
        known += sorted(_ORDINALS)
    return known


class Sentencizer:
    """Cuts after full stops, but not in `E . coli`, `St . Louis` or `2 . 5`.

    Unless `line_ends` is set, the kind of whitespace between two words changes nothing.
    abbreviations: words, or the hashes that `init` writes in their place.
    """

    def __init__(self, line_ends: bool = False, abbreviations: Sequence[str] = ()) -> None:
        self.line_ends = line_ends
        self._abbreviations = {word_hash(word.removesuffix(".")) for word in abbreviations}

    def __call__(self, doc: Doc) -> Doc:
        """As spaCy's sentencizer, this leaves the marks that a Doc has already."""
        marks = doc.to_array(SENT_START)
        if not marks.all() and not doc.has_annotation("DEP"):
            words = Words.of(doc)
            mark_sentences(doc, numpy.where(marks == 0, self._starts(doc, words), marks == 1))
            words.starts_sentence = sentence_starts(doc, words.tokens)
            SENTENCIZER_WORDS.put(doc, words)
        return doc

    def predict(self, docs: Iterable[Doc]) -> list[numpy.ndarray]:
        """RETURNS, per Doc, (n_tokens,): True for a token that starts a sentence."""
        return [self._starts(doc, Words.of(doc)) for doc in docs]

    def _starts(self, doc: Doc, words: Words) -> numpy.ndarray:
        is_start = numpy.arange(len(doc)) == 0
        is_start[words.tokens[[cut for _, cut in self.stops(words)]]] = True
        if self.line_ends:
            is_start[words.tokens[unwrapped_line_starts(words)]] = True
        return is_start

    def stops(self, words: Words) -> Iterator[tuple[int, int]]:
        """Yield each full stop that ends a sentence, and the next sentence's first word."""
        texts, start, cut = words.texts, 0, 0
        has_capital = False
        for stop in [i for i, text in enumerate(texts) if text in FULL_STOPS]:
            if stop < cut:
                continue
            has_capital = has_capital or any(text != text.lower() for text in texts[start:stop])
            start, cut = stop, stop + 1
            while cut < len(texts) and _closes(texts[cut], words.whitespace_before[cut]):
                cut += 1
            if cut == len(texts):
                return
            # In text without capitals, a small letter says nothing.
            if has_capital and texts[cut].islower() and texts[cut][0].isalpha():
                continue
            if stop and texts[stop] == "." and self._goes_on(texts, stop):
                continue
            if texts[stop].isascii() and _is_inside_word(words, stop):
                continue
            yield stop, cut
            start, has_capital = cut, False

    def _goes_on(self, texts: list[str], stop: int) -> bool:
        before, after = texts[stop - 1], texts[stop + 1]
        is_dotted = before[0] == "." or (stop > 1 and texts[stop - 2] == ".")  # "e . g ."
        letter = before.rpartition(".")[2]  # a split may have taken the last stop off "U.S."
        is_initial = len(letter) == 1 and letter.isalpha() and (letter.isupper() or is_dotted)
        is_number = (before[-1].isdigit() or before.isupper()) and after[0].isdigit()
        return is_initial or is_number or word_hash(before) in self._abbreviations

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        scores = Scorer.score_spans(
            examples, "sents", has_annotation=lambda doc: doc.has_annotation("SENT_START")
        )
        return {key: scores[key] for key in ("sents_p", "sents_r", "sents_f")}


def unwrapped_line_starts(words: Words) -> list[int]:
    """RETURNS the words that start a line by the writer's choice, and not for lack of room."""
    if not (starts := words.line_starts()):
        return []
    wrapped = set(words.chars[:, 0].searchsorted(sorted(wrapped_lines(words.text))).tolist())
    wrapped -= set(words.paragraph_starts())
    return [i for i in starts if i not in wrapped and not words.is_hyphenated(i)]


def _closes(word: str, gap: str) -> bool:
    """Whether a word after a full stop still belongs to its sentence."""
    if word in FULL_STOPS or word in (",", ";", ":", "''", "”", "’"):
        return True
    kinds = {unicodedata.category(char) for char in word}
    return kinds == {"Pe"} or (not gap and kinds <= {"Pf", "Po"}) or (not gap and word in "“‘«")


def _is_inside_word(words: Words, stop: int) -> bool:
    """As in `1.a` and `NF.KB`, which a tokenizer's rules may have cut."""
    if not stop or words.whitespace_before[stop] or words.whitespace_before[stop + 1]:
        return False
    before, after = words.texts[stop - 1], words.texts[stop + 1]
    return after[0].isalnum() and after.isascii() and not (before[-1].islower() and after.istitle())
