"""Texts with their mentions, as files that annotation tools import."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .base.export import ExportDoc, ExportRelation, ExportSpan
from .standoff import brat_writer, pubtator
from .tools import doccano, label_studio_writer, prodigy

__all__ = ["WRITERS", "ExportDoc", "ExportRelation", "ExportSpan", "write"]


class Writer(NamedTuple):
    suffix: str  # "" for a folder
    write: Callable[[Iterable[ExportDoc], Path], Counter[str]]


WRITERS = {
    "brat": Writer("", brat_writer.write),
    "doccano": Writer(".jsonl", doccano.write),
    "label-studio": Writer(".json", label_studio_writer.write),
    "prodigy": Writer(".jsonl", prodigy.write),
    "pubtator": Writer(".pubtator", pubtator.write),
}


def write(tool: str, texts: Iterable[ExportDoc], path: Path) -> Counter[str]:
    """RETURNS what the tool cannot hold, counted by reason."""
    return WRITERS[tool].write(texts, path)
