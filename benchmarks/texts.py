"""Test sentences for the speed and scale benchmarks."""

from collections.abc import Iterable
from functools import cache

import spacy
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from .places import data_file

Sentence = list[str]


@cache
def references(corpus: str, split: str = "test") -> list[Doc]:
    return list(DocBin().from_disk(data_file(corpus, split)).get_docs(spacy.blank("en").vocab))


def sentences_of(corpus: str) -> list[Sentence]:
    return [[token.text for token in part] for doc in references(corpus) for part in doc.sents]


def glue(vocab: Vocab, sentences: Iterable[Sentence], *, marked: bool) -> Doc:
    """One Doc. Every token is marked or none is, so a sentence splitter must be off for none."""
    pairs = [(word, i == 0) for sentence in sentences for i, word in enumerate(sentence)]
    starts = [is_first for _, is_first in pairs] if marked else None
    return Doc(vocab, [word for word, _ in pairs], sent_starts=starts)  # type: ignore[arg-type]
