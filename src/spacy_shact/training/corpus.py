"""`spacy-shact.Corpus.v1`: training data from .spacy files."""

import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path

import numpy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry
from spacy.vocab import Vocab

from ..errors import ShactError, check_range
from ..text.sentencizer import mark_sentences
from .split_long_docs import split_doc

Augmenter = Callable[[Language, Example], Iterable[Example]]


@registry.readers("spacy-shact.Corpus.v1")
def build_corpus_v1(
    *,
    path: str | None,
    max_length: int = 0,
    gold_tokens: bool = False,
    gold_sentences: bool = False,
    limit: int = 0,
    augmenter: Callable | None = None,
    taught: str | None = None,
    repeat: int = 1,
) -> Callable[[Language], Iterable[Example]]:
    """taught: more Docs, from a teacher. Those of `path` then come `repeat` times an epoch."""
    if path is None:
        raise ShactError(
            "A corpus has no path. Pass --paths.train train.spacy --paths.dev dev.spacy."
        )
    check_range("max_length", max_length, 0)
    check_range("limit", limit, 0)
    check_range("repeat", repeat, 1)
    gold = Corpus(Path(path), max_length, gold_tokens, gold_sentences, limit, augmenter)
    parts = [gold] * repeat + ([replace(gold, path=Path(taught))] if taught else [])
    return lambda nlp: chain.from_iterable(part(nlp) for part in parts)


def read_docs(path: Path, vocab: Vocab) -> Iterator[Doc]:
    """From a .spacy file or a folder of them, without the empty Docs."""
    files = sorted(walk_corpus(path, ".spacy")) if path.exists() else []
    if not files:
        raise ShactError(
            f"There is no .spacy file at '{path}'. Check the path, or make one with "
            "`python -m spacy shact convert`."
        )
    for file in files:
        try:
            docbin = DocBin().from_disk(file)
        except (ValueError, KeyError, TypeError, zlib.error) as error:
            raise ShactError(
                f"'{file}' is not a .spacy file. Make one with `python -m spacy shact convert`."
            ) from error
        yield from (doc for doc in docbin.get_docs(vocab) if len(doc))


@dataclass
class Corpus:
    path: Path
    max_length: int = 0
    gold_tokens: bool = False
    gold_sentences: bool = False
    limit: int = 0
    augmenter: Augmenter | None = None

    def __call__(self, nlp: Language) -> Iterator[Example]:
        for doc in islice(read_docs(self.path, nlp.vocab), self.limit or None):
            for reference in split_doc(doc, self.max_length, nlp):
                example = make_example(nlp, reference, self.gold_tokens, self.gold_sentences)
                yield from self.augmenter(nlp, example) if self.augmenter else [example]


def make_example(
    nlp: Language, reference: Doc, gold_tokens: bool = False, gold_sentences: bool = False
) -> Example:
    # As in spacy.Corpus.v1: without its spaces, a text cannot be tokenised afresh.
    if gold_tokens or reference.has_unknown_spaces:
        words = [token.text for token in reference]
        doc = Doc(nlp.vocab, words, [bool(token.whitespace_) for token in reference])
    else:
        doc = nlp.make_doc(reference.text)
    if gold_sentences and reference.has_annotation("SENT_START"):
        start_chars = [sentence.start_char for sentence in reference.sents]
        mark_sentences(doc, numpy.isin([token.idx for token in doc], start_chars))
    return Example(doc, reference)
