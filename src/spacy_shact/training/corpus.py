"""`spacy-shact.Corpus.v1`: training data from .spacy files."""

import logging
import zlib
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import chain, islice, pairwise
from pathlib import Path

import numpy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example
from spacy.training.corpus import walk_corpus
from spacy.util import registry
from spacy.vocab import Vocab

from ..batching.preprocess import NEIGHBOURS
from ..errors import ShactError, check_range
from ..spans.details import read_relations
from ..text.sentencizer import mark_sentences
from ..text.words import Words
from .dev_split import text_key
from .split_long_docs import split_doc

Augmenter = Callable[[Language, Example], Iterable[Example]]
DATA_MARKER = ".written-by-init"
TAUGHT = "shact_taught"  # in the user data of a reference that a teacher labelled
_MOST_NEIGHBOURS = 256  # words on each side of a part

logger = logging.getLogger("spacy")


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
    held_out: str | None = None,
) -> Callable[[Language], Iterable[Example]]:
    """taught: more Docs, from a teacher. Those of `path` then come `repeat` times an epoch.
    held_out: Docs whose texts are left out, such as the dev set.
    """
    if path is None:
        raise ShactError(
            "A corpus has no path. Pass --paths.train train.spacy --paths.dev dev.spacy."
        )
    check_range("max_length", max_length, 0)
    check_range("limit", limit, 0)
    check_range("repeat", repeat, 1)
    others = Path(held_out) if held_out else None
    gold = Corpus(Path(path), max_length, gold_tokens, gold_sentences, limit, augmenter, others)
    parts = [gold] * repeat + ([replace(gold, path=Path(taught), is_taught=True)] if taught else [])
    return lambda nlp: chain.from_iterable(part(nlp) for part in parts)


def is_data_folder(path: Path) -> bool:
    """Whether `init` made it, and so has told the user of the dev set there."""
    return (path / DATA_MARKER).exists()


def all_held_out(path: Path) -> ShactError:
    return ShactError(
        f"Every text of '{path}' is also in the dev set, so none is left to train on. Name "
        "another dev set, or give `spacy shact init` no --dev, and it holds one out."
    )


@cache  # spaCy reads a corpus several times
def _warn_once(message: str) -> None:
    logger.warning("%s", message)


def _count_relations(doc: Doc) -> int:
    return sum(len(read_relations(doc, key) or {}) for key in doc.spans)


def _neighbours(doc: Doc, parts: list[Doc]) -> Iterator[tuple[str, str]]:
    """Yield the words before each of a Doc's parts, and those after it."""
    words = Words.of(doc)
    edges = words.tokens.searchsorted(numpy.cumsum([0, *map(len, parts)])).tolist()
    for start, end in pairwise(edges):
        first, last = max(start - _MOST_NEIGHBOURS, 0), end + _MOST_NEIGHBOURS
        yield " ".join(words.texts[first:start]), " ".join(words.texts[end:last])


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
    held_out: Path | None = None
    is_taught: bool = False

    def __call__(self, nlp: Language) -> Iterator[Example]:
        n_cut = 0
        for doc in islice(self._docs(nlp.vocab), self.limit or None):
            n_cut += _count_relations(doc)
            for example in make_examples(
                nlp, doc, self.max_length, self.gold_tokens, self.gold_sentences
            ):
                n_cut -= _count_relations(example.reference)
                if self.is_taught:
                    example.reference.user_data[TAUGHT] = True
                yield from self.augmenter(nlp, example) if self.augmenter else [example]
        if n_cut:
            _warn_once(
                f"{n_cut:,} relations of '{self.path}' join sentences that are trained on apart, "
                "and so are out of reach."
            )

    @cached_property
    def _held_out_texts(self) -> set[str]:
        docs = read_docs(self.held_out, Vocab()) if self.held_out else []
        return {text_key(doc.text) for doc in docs}

    def _docs(self, vocab: Vocab) -> Iterator[Doc]:
        held_out, n_left_out, is_empty = self._held_out_texts, 0, True
        for doc in read_docs(self.path, vocab):
            if held_out and text_key(doc.text) in held_out:
                n_left_out += 1
            else:
                is_empty = False
                yield doc
        if n_left_out and is_empty:
            raise all_held_out(self.path)
        if n_left_out and self.held_out and not is_data_folder(self.held_out.parent):
            _warn_once(
                f"{n_left_out:,} documents of '{self.path}' are in the dev set, and left out of "
                "training."
            )


def make_examples(
    nlp: Language,
    doc: Doc,
    max_length: int,
    gold_tokens: bool = False,
    gold_sentences: bool = False,
) -> list[Example]:
    """RETURNS one for each part of the Doc, which knows the text around it."""
    parts = list(split_doc(doc, max_length, nlp))
    examples = [make_example(nlp, part, gold_tokens, gold_sentences) for part in parts]
    if len(parts) > 1:
        for example, neighbours in zip(examples, _neighbours(doc, parts), strict=True):
            example.predicted.user_data[NEIGHBOURS] = neighbours
    return examples


def make_example(
    nlp: Language, reference: Doc, gold_tokens: bool = False, gold_sentences: bool = False
) -> Example:
    text = reference.text
    nlp.max_length = max(nlp.max_length, len(text))  # or `nlp.evaluate` refuses a long dev text
    # As in spacy.Corpus.v1: without its spaces, a text cannot be tokenised afresh.
    if gold_tokens or reference.has_unknown_spaces:
        words = [token.text for token in reference]
        doc = Doc(nlp.vocab, words, [bool(token.whitespace_) for token in reference])
    else:
        doc = nlp.make_doc(text)
    if gold_sentences and reference.has_annotation("SENT_START"):
        start_chars = [sentence.start_char for sentence in reference.sents]
        mark_sentences(doc, numpy.isin([token.idx for token in doc], start_chars))
    return Example(doc, reference)
