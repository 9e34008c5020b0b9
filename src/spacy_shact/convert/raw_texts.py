"""The texts of any file that `convert` reads, with or without annotations."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from pathlib import Path
from typing import Any

from spacy.tokens import Doc

from ..formats import readers
from ..formats.base.bio_tags import is_tag
from ..formats.base.input_file import BrokenFile, InputFile
from ..formats.base.options import Options
from ..formats.records import csv_reader, tokens_and_tags
from ..formats.records.record import Record
from ..formats.spacy_files import docbin
from ..formats.standoff import brat
from .archives import Unpacker

# A file of these kinds is one text, markup and all, which the pipeline reads past.
PAGE_SUFFIXES = (".html", ".htm", ".xhtml", ".md", ".markdown", ".nxml")
TEXT_SUFFIXES = (".txt", *PAGE_SUFFIXES)


@dataclass
class RawText:
    id: Any
    text: str
    place: str
    fields: dict[str, Any] = field(default_factory=dict)  # of its record, or its Doc's user_data
    doc: Doc | None = None  # from a .spacy file


def read_texts(
    path: Path, *, encoding: str = "utf-8", text_key: str | None = None
) -> Iterator[RawText]:
    """Yield the texts of a file, folder or archive in their order, annotated or not."""
    options = Options(encoding=encoding, text_key=text_key, reads_only_texts=True)
    seen: dict[tuple[Any, str], RawText] = {}
    for source in Unpacker(options, wants_texts=True).open(path):
        # INCEpTION has a copy of a text for each annotator.
        is_project = source.suffix != ".txt" and {"annotation", "curation"} & {*source.name.parts}
        for text in _read(source, options):
            if not is_project or seen.setdefault((text.id, text.text), text) is text:
                yield text


def _read(source: InputFile, options: Options) -> Iterator[RawText]:
    if docbin.recognises(source):
        for number, doc in enumerate(docbin.load_docs(source.data, source.place), start=1):
            id = doc.user_data.get("id", f"{source.name}:{number}")
            yield RawText(id, doc.text, f"{source.place} (Doc {number})", doc.user_data, doc)
        return
    if source.suffix in brat.SUFFIXES:
        source = brat.needed(source, ".txt")
    if _is_one_text(source):
        yield RawText(str(source.name), source.text, source.place)
        return
    records = readers.find_records(source, options) or csv_reader.read_text_rows(source, options)
    if records is not None:
        yield from record_texts(records, options)
        return
    try:
        yield from (RawText(d.id, d.text, d.place) for d in readers.read_source(source, options))
    except BrokenFile as error:
        if source.suffix not in (".csv", ".tsv"):
            raise
        cause = f"the header has no {options.text_key or 'text'!r}. Name the texts with --text-key."
        raise BrokenFile(source.place, f"{cause} Read as annotations: {error}") from None


def record_texts(records: Iterable[Record], options: Options) -> Iterator[RawText]:
    """options: with `reads_only_texts`."""
    for has_text, run in groupby(records, lambda r: _task(r).text(options) is not None):
        if has_text:
            for record in run:
                task = _task(record)
                id = record.id(task.fields.get("source_id"), task.fields.get("id"))
                yield RawText(id, task.text(options) or "", record.place, task.fields)
        else:  # such as lists of words
            documents = readers.read_records((_as_annotated(r, options) for r in run), options)
            yield from (RawText(d.id, d.text, d.place) for d in documents)


def _as_annotated(record: Record, options: Options) -> Record:
    """Readers pass over words that nobody annotated, so these get an empty list of spans."""
    kept = [options.text_key, *tokens_and_tags.WORD_KEYS]
    if not any(isinstance(record.fields.get(key or ""), list) for key in kept):
        return record
    fields = {k: v for k, v in record.fields.items() if k in kept or not isinstance(v, list)}
    return replace(record, fields={**fields, "ner": []})


def _task(record: Record) -> Record:
    """Label Studio keeps the imported fields under "data"."""
    data = record.fields.get("data")
    if isinstance(data, dict) and "text" not in record.fields:
        return replace(record, fields=data)
    return record


def _is_one_text(source: InputFile) -> bool:
    """A .txt or .xml file is, unless it has a format's signature, or a tag on most lines."""
    if source.suffix == ".xml":
        return source.name.name.lower() != "typesystem.xml" and not readers.is_known_xml(source)
    if source.suffix != ".txt":
        return source.suffix in TEXT_SUFFIXES
    if any(source.beside(suffix) for suffix in brat.SUFFIXES):
        return True
    rows = [line.split() for line in source.head]
    n_tagged = sum(len(row) > 1 and is_tag(row[-1]) and row[-1] not in "BIESbio" for row in rows)
    return 2 * n_tagged <= len(rows) and not readers.has_signature(source)
