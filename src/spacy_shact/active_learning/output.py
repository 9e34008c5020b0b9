"""The file that `suggest` writes, which annotators may then work in."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..atomic import replacing
from ..bulk.rows import InputRow, field_types
from ..bulk.shard_writer import SUFFIXES, ResultWriter
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..outputs import Output, check_outputs
from ..pipeline.load import find_pipe

FORMATS = [name for name in SUFFIXES if name != "csv"]  # which has no texts
_WITHOUT_TEXT = ("jsonl", "parquet")


class SuggestionFile:
    def __init__(
        self,
        path: str | os.PathLike[str] | None,
        name: str | None,
        nlp: Language,
        spans_key: str | None,
    ) -> None:
        """name: of the format. By default it is the one that the path's suffix names, or JSONL."""
        if name and path is None:
            raise ShactError(f"The format {name!r} is that of a file. Name one with output=.")
        self._path = None if path is None else Path(path)
        suffix = self._path.suffix[1:].lower() if self._path else ""
        self._format = name or (suffix if suffix in SUFFIXES else "jsonl")
        if self._format not in FORMATS:
            raise ShactError(
                f"Suggestions cannot be {self._format!r}. Use a --format of {FORMATS}."
            )
        self.pipe = find_pipe(nlp, spans_key)
        self.writer = ResultWriter(self._format, nlp, self.pipe)
        # An earlier output that will be replaced. It is no input, though it may lie among them.
        self.replaced = self._path if self._path and _is_unchanged(self._path) else None

    def check(self, inputs: Iterable[Path]) -> None:
        if self._path is None:
            return
        is_folder = not SUFFIXES[self._format]
        if self._path.exists() and self._path.is_dir() != is_folder:
            kind = "folder" if is_folder else "file"
            raise ShactError(f"--output '{self._path}' is no {kind}. Name a {kind} to write.")
        check_outputs([Output("--output", self._path, _is_unchanged)], inputs)

    def write(self, done: list[tuple[InputRow, Doc]]) -> Counter[str]:
        """RETURNS what the format cannot hold, by reason."""
        if self._path is None:
            return Counter()
        if self._format in _WITHOUT_TEXT:
            done = [(replace(r, fields={**r.fields, "text": doc.text}), doc) for r, doc in done]
        self.check([])  # again, as a large pool takes hours
        with self.writer.replacing(self._path) as draft:
            left_out = self.writer.write(draft, done, field_types(row for row, _ in done))
        with replacing(_checksum_file(self._path)) as draft:
            draft.write_text(fingerprint(self._path))
        return left_out


def _checksum_file(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name[:60]}.sha256")


def _is_unchanged(path: Path) -> bool:
    """Whether `suggest` wrote it, and nobody has edited it or saved an export over it."""
    if not (path.exists() and path.resolve().name and _checksum_file(path).is_file()):
        return False
    return _checksum_file(path).read_bytes() == fingerprint(path).encode()
