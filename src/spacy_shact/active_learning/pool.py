"""The texts that `suggest` chooses from: each distinct text that is not annotated yet."""

import heapq
import os
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from pathlib import Path
from unicodedata import normalize

from spacy.strings import hash_string  # type: ignore[attr-defined]
from spacy.tokens import Doc

from ..bulk.inputs import input_files, read_texts
from ..bulk.rows import InputRow
from ..convert.converter import finished_documents
from ..convert.unfinished import Unfinished
from ..errors import ShactError
from ..formats.base.document import Document
from ..formats.base.input_file import BrokenFile
from ..formats.base.options import Empty
from .passages import Cutter

Excluded = Iterable[Doc | str | os.PathLike[str]] | Doc | str | os.PathLike[str]
_FILE_NAME = re.compile(r"[!-~]+\.[a-z]{2,8}")


def text_hash(text: str) -> int:
    """The same for texts that differ only in whitespace, case or Unicode form."""
    return hash_string("".join(normalize("NFKC", text).casefold().split()))


@dataclass
class Pool:
    cutter: Cutter
    annotated: set[int] = field(default_factory=set)  # the texts' hashes
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    bad_rows: list[InputRow] = field(default_factory=list)

    def draw(self, rows: Iterable[InputRow], sample: int | None) -> list[InputRow]:
        """RETURNS the rows to choose from, in order. Only a `sample` of them is held in memory."""
        if sample is None:
            return list(self._distinct(rows))
        generator = random.Random(len(self.annotated))  # so that each round has another sample
        n_rows, drawn = 0, list[tuple[float, int, InputRow]]()
        for n_rows, row in enumerate(self._distinct(rows), start=1):
            push = heapq.heappush if n_rows <= sample else heapq.heappushpop
            push(drawn, (generator.random(), n_rows, row))
        if n_rows > sample:
            self.passed_over["beyond the sample"] = n_rows - sample
        return [row for _, _, row in sorted(drawn, key=lambda entry: entry[1])]

    def describe_bad_rows(self) -> str:
        first = self.bad_rows[0]
        return f"{len(self.bad_rows):,} bad rows, such as {first.place}: {first.fault}"

    def _distinct(self, rows: Iterable[InputRow]) -> Iterator[InputRow]:
        seen: set[int] = set()

        def is_new(row: InputRow) -> bool:
            if not (text := row.text).strip():
                self.passed_over["empty"] += 1
            elif (key := text_hash(text)) in self.annotated:
                self.passed_over["annotated already"] += 1
            elif key in seen:
                self.passed_over["duplicate"] += 1
            else:
                seen.add(key)
                return True
            return False

        for row in rows:
            if row.fault is not None:
                self.bad_rows.append(row)
            elif is_new(row):
                yield from (x for x in self.cutter.passages(row) if x is row or is_new(x))


class Exclusion:
    """The texts that are annotated already, and so are not suggested again."""

    def __init__(
        self,
        given: Excluded,
        text_key: str,
        encoding: str,
        empty: Empty | None,
        ignore: Path | None,
    ) -> None:
        """ignore: an output, which may lie in one of the folders."""
        if isinstance(given, str | os.PathLike):
            given = [Path(given)]
        self._items = list(map(_checked, [given] if isinstance(given, Doc) else given))
        self._text_key, self._encoding = text_key, encoding
        self._empty, self._ignore = empty, ignore
        paths = [item for item in self._items if isinstance(item, Path)]
        self.files = paths + [file for path in paths for file in input_files(path, ignore)]

    def texts(self) -> Iterator[str]:
        """Yield each text, and its sentences where it has them."""
        for item in self._items:
            if isinstance(item, str):
                yield item
            elif isinstance(item, Doc):
                sentences = item.sents if item.has_annotation("SENT_START") else []
                yield from _with_sentences(item.text, [s.start_char for s in sentences])
            else:
                try:
                    yield from self._read(item, self._text_key)
                except ShactError as error:  # an export has the input's key, or that of its tool
                    if isinstance(error, Unfinished) or self._text_key == "text":
                        raise
                    yield from self._read(item, "text")

    def _read(self, path: Path, text_key: str) -> list[str]:
        """RETURNS what `convert` takes for annotated, or all texts if there is no annotation."""
        ignored = {file.resolve() for file in input_files(self._ignore)} if self._ignore else ()
        encoding, empty = self._encoding, self._empty
        key, errors = None if text_key == "text" else text_key, []

        def annotated(place: Path) -> list[Document]:
            try:
                return finished_documents(
                    [place], encoding=encoding, text_key=key, empty=empty, ignored=ignored
                )
            except Unfinished:
                raise
            except BrokenFile as error:
                errors.append(error)
                return []

        if not (files := input_files(path, self._ignore)):  # as before the first round
            return []
        if documents := annotated(path):
            return [text for d in documents for text in _with_sentences(d.text, d.sentence_starts)]
        if errors and path.is_dir() and any(map(annotated, files)):
            raise errors[0]  # it has annotations, and also a file that `convert` refuses
        return list(read_texts(path, text_key=text_key, encoding=encoding, ignore=self._ignore))


def _checked(item: object) -> Doc | str | Path:
    """Among other items, a string is a text unless it is the name of a file or a folder."""
    if isinstance(item, str) and item.strip("./\\ "):
        return Path(item) if _FILE_NAME.fullmatch(item) or os.path.exists(item) else item
    if not isinstance(item, Doc | str | os.PathLike):
        raise ShactError(f"exclude has {item!r:.40}. Pass Docs, texts or paths.")
    return item if isinstance(item, Doc | str) else Path(item)


def _with_sentences(text: str, starts: list[int]) -> list[str]:
    sentences = [text[start:end] for start, end in pairwise([*starts, len(text)])]
    return [text, *sentences] if len(sentences) > 1 else [text]
