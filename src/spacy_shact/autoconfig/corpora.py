"""The gold of `train`, `evaluate` and `train-curve`: reading it, in any form."""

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
from ..spans.gold import choose_source
from ..spans.keys import ENTS
from ..training.corpus import read_docs
from .options import GoldData

OnRead = Callable[[Conversion], None]  # is shown what was read and skipped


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
