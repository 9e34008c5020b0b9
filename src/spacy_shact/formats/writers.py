"""Texts with their mentions, as files that annotation tools import."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

from .base.export import ExportDoc
from .standoff import brat_writer, pubtator
from .tools import doccano, label_studio, prodigy


class Writer(NamedTuple):
    name: str  # of the tool, for messages
    suffix: str  # "" for a folder
    write: Callable[[Iterable[ExportDoc], Path], None]
    holds: tuple[str, ...]  # besides continuous spans; see `ExportDoc.held_by`
    reserved: tuple[str, ...] = ()  # names that a text's own fields cannot have


_DETAILS = ("ids", "attributes", "relations")
WRITERS = {
    "brat": Writer("brat", "", brat_writer.write, (*_DETAILS, "discontinuous")),
    "doccano": Writer("doccano", ".jsonl", doccano.write, ("relations", "meta"), doccano.RESERVED),
    "label-studio": Writer(
        "Label Studio", ".json", label_studio.write, (*_DETAILS, "meta"), label_studio.RESERVED
    ),
    "prodigy": Writer("Prodigy", ".jsonl", prodigy.write, ("relations", "meta")),
    "pubtator": Writer("PubTator", ".pubtator", pubtator.write, ("ids",)),
}


def write(tool: str, texts: Iterable[ExportDoc], path: Path) -> Counter[str]:
    """RETURNS what the tool cannot hold, counted by reason."""
    writer, left_out = WRITERS[tool], Counter[str]()
    writer.write((text.held_by(writer.name, writer.holds, left_out) for text in texts), path)
    return left_out
