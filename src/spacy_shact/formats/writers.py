"""Texts with their mentions, as files that annotation tools import."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .base.export import ExportDoc
from .standoff import brat_writer, pubtator
from .tools import doccano, label_studio, prodigy


class Writer(NamedTuple):
    suffix: str  # "" for a folder
    write: Callable[[Iterable[ExportDoc], Path], Counter[str]]
    reserved: tuple[str, ...] = ()  # names that a text's own fields cannot have


WRITERS = {
    "brat": Writer("", brat_writer.write),
    "doccano": Writer(".jsonl", doccano.write, doccano.RESERVED),
    "label-studio": Writer(".json", label_studio.write, label_studio.RESERVED),
    "prodigy": Writer(".jsonl", prodigy.write),
    "pubtator": Writer(".pubtator", pubtator.write),
}


def write(tool: str, texts: Iterable[ExportDoc], path: Path) -> Counter[str]:
    """RETURNS what the tool cannot hold, counted by reason."""
    return WRITERS[tool].write(texts, path)
