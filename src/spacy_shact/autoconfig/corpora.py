"""The gold of `train`, `evaluate` and `train-curve`: reading it, and what it holds."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..convert.read import Conversion, Data, to_docs
from ..formats.base.input_file import visible_files
from ..formats.base.options import ReadOptions
from ..spans.details import read_relations
from ..spans.gold import choose_source, gold_of
from ..spans.keys import ENTS
from ..training.corpus import read_docs
from ..training.split_long_docs import sentence_starts
from .options import GoldData

OnRead = Callable[[Conversion], None]  # is shown what was read and skipped
# Words in the mean sentence. News with headlines and tables has 15, fiction and abstracts 25.
_SHORT_BELOW = 20
_LEAST_SENTENCES = 4  # of a Doc that can teach the use of context


@dataclass
class GivenGold:
    data: Data
    reading: ReadOptions

    def __post_init__(self) -> None:
        if isinstance(self.data, Doc):
            self.data = [self.data]
        elif isinstance(self.data, Iterator):
            self.data = list(self.data)

    @property
    def _items(self) -> list[Any]:
        return list(self.data) if isinstance(self.data, list | tuple) else [self.data]

    @property
    def paths(self) -> list[Path]:
        return [Path(item) for item in self._items if isinstance(item, str | PathLike)]

    @property
    def as_it_stands(self) -> GoldData | None:
        """Docs, or the path of a .spacy corpus, if no flag asks for a change."""
        items, paths, reading = self._items, self.paths, self.reading
        neutral = {name: getattr(reading, name) for name in ("spans_key", "lang", "verbose")}
        if reading != ReadOptions(**neutral) or not items:
            return None
        if all(isinstance(item, Doc) for item in items):
            return items
        if len(items) > 1 or not paths:
            return None
        files = visible_files(paths[0]) if paths[0].is_dir() else paths
        return paths[0] if {file.suffix for file in files} == {".spacy"} else None

    @property
    def is_in_ents(self) -> bool:
        gold = self.as_it_stands or []
        return choose_source(read_docs(gold, Vocab()) if isinstance(gold, Path) else gold) == ENTS

    def read(
        self, spans_key: str | None, on_read: OnRead, ignored: Iterable[Path] = ()
    ) -> Conversion:
        """spans_key: where the gold is to be; None for where Docs have it, or else the default.
        ignored: files that are no input, though they lie in an input folder.
        """
        reading = replace(self.reading, spans_key=spans_key or self.reading.spans_key)
        files = {path.resolve() for path in ignored}
        conversion = to_docs(self.data, reading, ignored=files, keeps_key=spans_key is None)
        on_read(conversion)
        return conversion


def leave_in_ents(given: list[GivenGold], docs: list[Doc], spans_key: str) -> None:
    """Gold that came in `doc.ents` stays there, unless it has relations, which need a group.

    Only there can a token be unannotated, and the model then looks there for later gold too.
    """
    if all(x.is_in_ents for x in given) and not any(read_relations(d, spans_key) for d in docs):
        for doc in docs:
            doc.spans.clear()


def language_of(docs: list[Doc]) -> str | None:
    return docs[0].lang_ if docs[0].lang_ not in ("", "xx") else None


@dataclass
class CorpusStats:
    n_docs: int  # of those with gold
    n_words: int
    labels: Counter[str]
    is_discontinuous: bool
    has_ids: bool
    attributes: set[str]
    relations: set[str]

    @classmethod
    def of(cls, docs: list[Doc], spans_key: str) -> "CorpusStats":
        source = choose_source(docs)
        read = [(doc, gold) for doc in docs if (gold := gold_of(doc, spans_key, source))]
        golds = [gold for _, gold in read]
        mentions = [mention for gold in golds for mention in gold.mentions]
        values = (values for gold in golds for values in (gold.attributes or {}).values())
        return cls(
            n_docs=len(read),
            n_words=sum(_n_words(doc) for doc, _ in read),
            labels=Counter(mention.label for mention in mentions),
            is_discontinuous=not all(mention.is_continuous for mention in mentions),
            has_ids=any(gold.kb_ids for gold in golds),
            attributes=set().union(*values),
            relations={relation.label for gold in golds for relation in gold.relations or []},
        )

    def describe(self) -> str:
        shown = [f"{label} {n:,}" for label, n in self.labels.most_common(20)]
        if len(self.labels) > len(shown):
            shown.append(f"and {len(self.labels) - len(shown):,} more labels")
        return (
            f"{self.n_docs:,} documents, {self.n_words:,} words and {self.labels.total():,} "
            f"mentions: {', '.join(shown)}"
        )


def has_short_sentences(docs: list[Doc]) -> bool:
    """Whether most of the text is in documents of short sentences, which say little alone."""
    sizes = [(_n_words(doc), int(sentence_starts(doc, None).sum())) for doc in docs]
    documents = [size for size in sizes if size[1] >= _LEAST_SENTENCES]
    n_words, n_sentences = sum(n for n, _ in documents), sum(n for _, n in documents)
    are_most_of_the_text = n_words > sum(n for n, _ in sizes) / 2
    return are_most_of_the_text and n_words / n_sentences < _SHORT_BELOW


def _n_words(doc: Doc) -> int:
    return sum(not token.is_space for token in doc)
