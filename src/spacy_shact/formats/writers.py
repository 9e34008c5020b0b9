"""Texts with their mentions, as files that annotation tools import."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .base.document import ExportDoc, ExportSpan
from .standoff import brat
from .tools import doccano, label_studio, prodigy

__all__ = ["WRITERS", "ExportDoc", "ExportSpan", "write"]


class Writer(NamedTuple):
    suffix: str  # "" for a folder
    write: Callable[[Iterable[ExportDoc], Path], Counter[str]]


WRITERS = {
    "brat": Writer("", brat.write),
    "doccano": Writer(".jsonl", doccano.write),
    "label-studio": Writer(".json", label_studio.write),
    "prodigy": Writer(".jsonl", prodigy.write),
}


def write(tool: str, texts: Iterable[ExportDoc], path: Path) -> Counter[str]:
    """RETURNS what the tool cannot hold, counted by reason."""
    return WRITERS[tool].write(texts, path)
