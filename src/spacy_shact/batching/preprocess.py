"""Docs as the model reads them: words, with broken ones mended, and their pieces."""

import re
import warnings
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import groupby
from operator import attrgetter

import regex
from spacy.tokens import Doc, Span

from ..spans.annotation import Annotation
from ..text.dehyphenate import join_broken_words
from ..text.words import SENTENCIZER_WORDS, Words
from .protocol import Predictor
from .wordpieces import Pieces

# More of a script without spaces than one word is likely to hold.
_UNCUT = regex.compile(
    r"(?:[\p{Han}\p{Hiragana}][\p{Katakana}ー]{0,20}+){6}|[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{18}"
)
_EASTERN = re.compile("[\u0e00-\u1fff\u2e80-\U0003ffff]")  # a quick test for those scripts
_SEGMENTED = ("ja", "th", "zh")  # languages whose tokenizers cut those scripts
_MANY_LETTERS = 80
# In the user data of a Doc that was cut from a longer one: the text before it, and that after.
NEIGHBOURS = "shact_neighbours"


@dataclass(eq=False)
class PreparedDoc:
    words: Words
    pieces: Pieces
    gold: Annotation | None = None  # in words


@contextmanager
def open_docs(
    docs: list[Doc], words: list[Words], model: Predictor, *, is_train: bool = False
) -> Iterator[list[PreparedDoc]]:
    """The model can run on the Docs until the block ends. words: from `read_words`."""
    with model.read(docs, [w.texts for w in words], [w.tokens for w in words], is_train) as pieces:
        prepared = list(map(PreparedDoc, words, pieces))
        if is_train and (context := model.traits().context):
            for doc, ready in zip(docs, prepared, strict=True):
                before, after = map(str.split, doc.user_data.get(NEIGHBOURS, ("", "")))
                sides = model.split(before[-context:]), model.split(after[:context])
                ready.pieces = ready.pieces.between(*sides)
        yield prepared


def read_words(doc: Doc, model: Predictor, *, cross_paragraphs: bool = False) -> Words:
    if (words := SENTENCIZER_WORDS.take(doc)) is None:
        words = Words.of(doc)
    words = join_broken_words(words, lambda word: len(model.split([word]).ids))
    if not cross_paragraphs and (paragraphs := words.paragraph_starts()):
        words.starts_sentence[paragraphs] = True
    _warn_of_uncut_text(words, doc.lang_)
    return words


def first_across_paragraphs(spans: Iterable[Span]) -> Span | None:
    """RETURNS a span that holds a blank line or a page break between its words, if any does."""
    for doc, group in groupby(spans, key=attrgetter("doc")):
        words = Words.of(doc)
        if paragraphs := words.paragraph_starts():
            for span in group:
                start, end = words.tokens.searchsorted([span.start, span.end])
                if bisect_right(paragraphs, start) < bisect_left(paragraphs, end):
                    return span
    return None


def _warn_of_uncut_text(words: Words, lang: str) -> None:
    """The messages quote no text, so that Python shows each once and not for every Doc."""
    is_short = (words.chars[:, 1] - words.chars[:, 0]).max(initial=0) < _MANY_LETTERS
    if is_short and (words.text.isascii() or not _EASTERN.search(words.text)):
        return
    long_words = [word for word in words.texts if len(word) > 5]
    if lang not in _SEGMENTED and any(not w.isascii() and _UNCUT.search(w) for w in long_words):
        warnings.warn(
            "A text is in a script without spaces, such as Chinese, Japanese or Thai, which the "
            f"tokenizer of this pipeline (lang = {lang!r}) cannot split into words. No span can "
            "be found inside such a stretch. Use a pipeline that was trained for that language, "
            "as from `python -m spacy shact init cpu --lang zh`.",
            stacklevel=1,
        )
    elif any(len(word) >= _MANY_LETTERS and _has_lost_spaces(word) for word in long_words):
        warnings.warn(
            f"A text has a token of {_MANY_LETTERS} letters or more, which the tokenizer cannot "
            "split. No span can be found inside it. If the text has lost its spaces, extract "
            "it again.",
            stacklevel=1,
        )


def _has_lost_spaces(word: str) -> bool:
    return "/" not in word and sum(map(str.isalpha, word)) >= _MANY_LETTERS
