"""`spacy-shact.Corpus.v1`: training data from .spacy files."""

import logging
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import accumulate, chain, islice, pairwise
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
from ..fingerprint import fingerprint
from ..pipeline.terms.lexicon import PART_OF
from ..quick_msgpack import quick_msgpack
from ..spans.details import read_relations
from ..spans.gold import choose_source
from ..spans.keys import ENTS
from ..spans.provenance import is_predicted
from ..text.sentencizer import mark_sentences
from ..text.words import Words
from .callbacks import learners
from .dev_split import HeldOut, text_key
from .split_long_docs import split_doc

Augmenter = Callable[[Language, Example], Iterable[Example]]
DATA_MARKER = ".written-by-init"
TAUGHT = "shact_taught"  # in the user data of a reference that a teacher labelled
_MOST_NEIGHBOURS = 256  # words on each side of a part
_READ_AT_ONCE = 64  # Docs

logger = logging.getLogger("spacy")
_IN_MEMORY: ContextVar[Mapping[Path, list[Doc]]] = ContextVar("docs_in_memory")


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
    if not path:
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


def all_held_out(place: str) -> ShactError:
    return ShactError(
        f"Every text of {place} is also in the dev set, so none is left to train on. Name "
        "another dev set, or leave out --dev, and a tenth is held out."
    )


def without_predictions(docs: Sequence[Doc], gold_key: str, place: str) -> tuple[list[Doc], str]:
    """A model's unreviewed output is never gold. gold_key: of a span group, or `ENTS`.

    RETURNS the other Docs, and a sentence for the user if any were left out.
    """
    kept = [doc for doc in docs if not is_predicted(doc, gold_key)]
    n_predicted = len(docs) - len(kept)
    return kept, _predictions_note(n_predicted, len(kept), place) if n_predicted else ""


def _predictions_note(n_predicted: int, n_kept: int, place: str) -> str:
    """Raises if nothing is kept."""
    fact = f"{n_predicted:,} Docs of {place} hold a model's output that nobody has changed"
    cure = (
        "Correct them, or take them as gold with `convert --unfinished`, which is "
        "`read(docs, unfinished=True)` in Python."
    )
    if not n_kept:
        raise ShactError(f"All {fact}, so there is no gold. {cure}")
    return f"{fact}, and are left out. {cure}"


def gold_key_of(docs: Iterable[Doc], spans_key: str, gold_source: str = "auto") -> str:
    """RETURNS where a component with these settings reads the gold."""
    source = choose_source(docs) if gold_source == "auto" else gold_source
    return ENTS if source == ENTS else spans_key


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


@contextmanager
def docs_in_memory(docs: Mapping[Path, list[Doc]]) -> Iterator[None]:
    """Have `read_docs` give these for the paths that a config names, which need not exist."""
    token = _IN_MEMORY.set(docs)
    try:
        yield
    finally:
        _IN_MEMORY.reset(token)


def read_docs(path: Path, vocab: Vocab) -> Iterator[Doc]:
    """From a .spacy file or a folder of them, without the empty Docs."""
    if path in _IN_MEMORY.get({}):
        yield from _IN_MEMORY.get()[path]
        return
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
        docs = (doc for doc in docbin.get_docs(vocab) if len(doc))
        while some := _next_docs(docs):
            yield from some


@quick_msgpack()
def _next_docs(docs: Iterator[Doc]) -> list[Doc]:
    return list(islice(docs, _READ_AT_ONCE))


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
        n_cut = n_held_out = n_kept = 0
        for doc in self._docs(nlp):
            if self.limit and n_kept == self.limit:
                break
            if self._dev.covers(doc.text):
                n_held_out += 1
                continue
            examples = make_examples(
                nlp, doc, self.max_length, self.gold_tokens, self.gold_sentences
            )
            n_cut += _count_relations(doc) - sum(_count_relations(x.reference) for x in examples)
            if passages := self._dev.passages(doc.text):
                n_held_out += 1
                examples = list(_outside(passages, examples))
            n_kept += bool(examples)
            for example in examples:
                if self.is_taught:
                    example.reference.user_data[TAUGHT] = True
                yield from self.augmenter(nlp, example) if self.augmenter else [example]
        if n_held_out and not n_kept:
            raise all_held_out(f"'{self.path}'")
        if n_held_out and self.held_out and not is_data_folder(self.held_out.parent):
            _warn_once(
                f"{n_held_out:,} documents of '{self.path}' have text of the dev set, which is "
                "left out of training."
            )
        if n_cut:
            _warn_once(
                f"{n_cut:,} relations of '{self.path}' join sentences that are trained on apart, "
                "and so are out of reach."
            )

    @cached_property
    def _dev(self) -> HeldOut:
        return HeldOut(read_docs(self.held_out, Vocab()) if self.held_out else [])

    def _docs(self, nlp: Language) -> Iterator[Doc]:
        """As `without_predictions`, but one by one: a corpus may not fit in memory."""
        pipes, n_predicted, n_kept = [] if self.is_taught else learners(nlp), 0, 0
        for doc in read_docs(self.path, nlp.vocab):
            if any(
                is_predicted(doc, gold_key_of([doc], p.spans_key, p.gold_source)) for p in pipes
            ):
                n_predicted += 1
            else:
                n_kept += 1
                yield doc
        if n_predicted:
            _warn_once(_predictions_note(n_predicted, n_kept, f"'{self.path}'"))


def _outside(passages: list[range], examples: list[Example]) -> Iterator[Example]:
    """examples: all parts of a Doc, in order. passages: places in the `text_key` of its text."""
    edges = accumulate((len(text_key(x.reference.text)) for x in examples), initial=0)
    for example, (start, end) in zip(examples, pairwise(edges), strict=True):
        if not any(passage.start < end and start < passage.stop for passage in passages):
            yield example


def make_examples(
    nlp: Language,
    doc: Doc,
    max_length: int,
    gold_tokens: bool = False,
    gold_sentences: bool = False,
) -> list[Example]:
    """RETURNS one for each part of the Doc, with the text around it if a model reads that."""
    parts = list(split_doc(doc, max_length, nlp))
    examples = [make_example(nlp, part, gold_tokens, gold_sentences) for part in parts]
    if len(parts) > 1:
        whole = fingerprint(doc.text)
        for part in parts:
            part.user_data[PART_OF] = whole
    if len(parts) > 1 and _reads_context(nlp):
        for example, neighbours in zip(examples, _neighbours(doc, parts), strict=True):
            example.predicted.user_data[NEIGHBOURS] = neighbours
    return examples


def _reads_context(nlp: Language) -> bool:
    models = (nlp.get_pipe_config(name).get("model") for name in nlp.component_names)
    return any(isinstance(model, dict) and model.get("context") for model in models)


def make_example(
    nlp: Language, reference: Doc, gold_tokens: bool = False, gold_sentences: bool = False
) -> Example:
    # As in spacy.Corpus.v1: without its spaces, a text cannot be tokenised afresh.
    if gold_tokens or reference.has_unknown_spaces:
        words = [token.text for token in reference]
        doc = Doc(nlp.vocab, words, [bool(token.whitespace_) for token in reference])
    else:
        doc = nlp.tokenizer(reference.text)  # `make_doc` would refuse a long one
    if gold_sentences and reference.has_annotation("SENT_START"):
        start_chars = [sentence.start_char for sentence in reference.sents]
        mark_sentences(doc, numpy.isin([token.idx for token in doc], start_chars))
    return Example(doc, reference)
