"""`spacy_shact.read`."""

import os
import warnings
from collections.abc import Iterable, Mapping
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError
from ..formats.base.options import Ends, Unit, split_names
from ..spans.keys import DEFAULT_KEY
from .converter import Converter
from .unfinished import Empty

Names = str | Iterable[str] | None


def read(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    labels: Names | Mapping[str, str] = None,
    annotated_labels: Names = None,
    leave_out: Names = None,
    empty: Empty | None = None,
    unfinished: bool = False,
    format: str | None = None,
    columns: Names = None,
    text_key: str | None = None,
    source_key: Names = None,
    tag_names: Names = None,
    offsets: Unit | None = None,
    ends: Ends | None = None,
    spans_key: str = DEFAULT_KEY,
    lang: str = "en",
    encoding: str = "utf-8",
    verbose: bool = False,
) -> list[Doc]:
    """Read annotated files, folders or archives as Docs, as `spacy shact convert` does.

    The keywords are the flags of `convert`, but for those that name and split its outputs.
    Where a flag takes names with commas between them, its keyword also takes a list, and
    `labels` a dict from old to new names.

    Whatever is skipped is listed in one `UserWarning`, with every place if `verbose`.
    A file that cannot be read raises `ShactError`.
    """
    if isinstance(labels, Mapping):
        labels = [f"{old}={new}" for old, new in labels.items()]
    converter = Converter(
        blank_pipeline(lang),
        labels=labels,
        annotated_labels=split_names(annotated_labels) or None,
        leave_out=split_names(leave_out),
        empty=empty,
        unfinished=unfinished,
        file_format=format,
        columns=split_names(columns),
        text_key=text_key,
        source_key=",".join(split_names(source_key)) or None,
        tag_names=split_names(tag_names),
        offsets=offsets,
        ends=ends,
        spans_key=spans_key,
        encoding=encoding,
    )
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given or not all(isinstance(path, str | os.PathLike) for path in given):
        raise ShactError(f"read() takes a path, or a list of paths; got {paths!r:.80}.")
    docs = converter.read([Path(path) for path in given])
    if converter.log.skipped:
        warnings.warn("\n".join(converter.log.describe(verbose)), stacklevel=2)
    return docs


def blank_pipeline(lang: str) -> Language:
    try:
        return spacy.blank(lang)
    except ImportError as error:
        cure = "Name a language code such as de, or xx for any language."
        raise ShactError(f"--lang {lang!r} cannot be used. {cure} {error}") from None
