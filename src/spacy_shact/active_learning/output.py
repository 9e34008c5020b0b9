"""The file that `suggest` writes, which annotators may then work in."""

import os
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc

from ..atomic import replacing
from ..bulk.annotator import Annotator
from ..bulk.rows import InputRow, field_types
from ..bulk.shard_writer import REDACTED, SUFFIXES, ResultWriter
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..formats.base.export import PLACE_FIELDS
from ..formats.tools.label_studio_config import FILE_NAME, labeling_config
from ..outputs import Output, check_outputs

FORMATS = [name for name in SUFFIXES if name not in ("csv", "entities", REDACTED)]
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
        self.annotator = Annotator(nlp, spans_key)
        self.writer = ResultWriter(self._format, self.annotator)
        is_for_studio = self._path and self._format == "label-studio"
        self.config = Path(f"{self._path.with_suffix('')}.{FILE_NAME}") if is_for_studio else None  # type: ignore[union-attr]
        # An earlier output that will be replaced. It is no input, though it may lie among them.
        self.replaced = self._path if self._path and _is_unchanged(self._path) else None

    def check(self, inputs: Iterable[Path]) -> None:
        if self._path is None:
            return
        is_folder = not SUFFIXES[self._format]
        if self._path.exists() and self._path.is_dir() != is_folder:
            kind = "folder" if is_folder else "file"
            raise ShactError(f"--output '{self._path}' is no {kind}. Name a {kind} to write.")
        outputs = [Output("--output", self._path, _is_unchanged)]
        outputs += (
            [Output("The labelling config", self.config, _is_unchanged)] if self.config else []
        )
        check_outputs(outputs, inputs)

    def write(self, done: list[tuple[InputRow, Doc]]) -> Counter[str]:
        """RETURNS what the format cannot hold, by reason."""
        if self._path is None:
            return Counter()
        if any(PLACE_FIELDS[0] in row.fields for row, _ in done):  # a table has them in every row
            done = [(_with_place(row), doc) for row, doc in done]
        if self._format in _WITHOUT_TEXT:
            done = [(replace(r, fields={**r.fields, "text": doc.text}), doc) for r, doc in done]
        self.check([])  # again, as a large pool takes hours
        with self.writer.replacing(self._path) as draft:
            left_out = self.writer.write(draft, done, field_types(row for row, _ in done))
        _write_checksum(self._path)
        if self.config is not None:
            with replacing(self.config) as draft:
                draft.write_text(
                    labeling_config(self.annotator.vocabulary(), [self._path]), "utf-8"
                )
            _write_checksum(self.config)
        return left_out


def _with_place(row: InputRow) -> InputRow:
    whole = dict(zip(PLACE_FIELDS, (row.id, 0, len(row.text)), strict=True))
    return replace(row, fields=whole | row.fields)


def _write_checksum(path: Path) -> None:
    with replacing(_checksum_file(path)) as draft:
        draft.write_text(fingerprint(path))


def _checksum_file(path: Path) -> Path:
    path = path.resolve()
    return path.with_name(f".{path.name[:60]}.sha256")


def _is_unchanged(path: Path) -> bool:
    """Whether `suggest` wrote it, and nobody has edited it or saved an export over it."""
    if not (path.exists() and path.resolve().name and _checksum_file(path).is_file()):
        return False
    return _checksum_file(path).read_bytes() == fingerprint(path).encode()
