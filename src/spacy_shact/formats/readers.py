"""Every format, and which of them a file is. A new one is one module and one line here."""

import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from .base.document import DISPUTED, Document
from .base.export import PLACE_FIELDS, WHY
from .base.input_file import BrokenFile, InputFile
from .base.options import Format, Options
from .base.suggestions import MARK
from .conll import columns, conll2012, conllu
from .records import corpus_layouts as layouts
from .records import (
    csv_reader,
    frames,
    json_reader,
    langextract,
    stream,
    text_and_offsets,
    tokens_and_tags,
)
from .records.record import TEXT_KEYS, Record, look_up, name_unread
from .records.span_fields import SCORE_KEYS, SPAN_KEYS, as_rows
from .spacy_files import doc_json, docbin, iob
from .standoff import bioc, brat, i2b2, pubtator
from .tools import doccano, inception_tsv, inception_uima, label_studio, label_studio_conll, prodigy


class FileFormat(NamedTuple):
    name: Format
    recognises: Callable[[InputFile], bool]
    read: Callable[[InputFile, Options], Iterable[Document]]


class RecordFormat(NamedTuple):
    """A layout of the records of a JSON file, a Parquet file or a table."""

    name: str
    signature: Callable[[dict[str, Any]], Any]  # a tool's RETURNS the key that gives it away
    read: Callable[[list[Record], Options], Iterable[Document]]
    bookkeeping: tuple[str, ...] = ()  # the fields that its tool writes for its own use


# In each list, the first that fits is taken.
_BY_NAME_OR_BYTES = [
    FileFormat("spacy", docbin.recognises, docbin.read),
    FileFormat("brat", brat.recognises, brat.read),
    FileFormat("bionlp", brat.recognises_bionlp, brat.read_bionlp),
    FileFormat("uima", inception_uima.recognises, inception_uima.read),
    FileFormat("bioc", bioc.recognises, bioc.read_xml),
    FileFormat("i2b2", i2b2.recognises, i2b2.read),
]
_BY_TEXT = [
    FileFormat("webanno", inception_tsv.recognises, inception_tsv.read),
    FileFormat("pubtator", pubtator.recognises, pubtator.read),
    FileFormat("label-studio", label_studio_conll.recognises, label_studio_conll.read),
    FileFormat("conll2012", conll2012.recognises, conll2012.read),
    FileFormat("conllu", conllu.recognises, conllu.read),
    FileFormat("iob", iob.recognises, iob.read),
]
_TOOLS = [
    RecordFormat(
        "label-studio", label_studio.signature, label_studio.read, label_studio.BOOKKEEPING
    ),
    RecordFormat("prodigy", prodigy.signature, prodigy.read, prodigy.BOOKKEEPING),
    RecordFormat("doccano", doccano.signature, doccano.read, doccano.BOOKKEEPING),
]
_LAYOUTS = [
    RecordFormat("bioc", bioc.signature, bioc.read_json),
    RecordFormat("langextract", langextract.signature, langextract.read, langextract.BOOKKEEPING),
    RecordFormat("ubiai", layouts.is_ubiai, layouts.read_ubiai),
    RecordFormat("docred", layouts.is_docred, layouts.read_docred),
    RecordFormat("tacred", layouts.is_tacred, layouts.refuse_tacred),
    RecordFormat("spacy-json", doc_json.signature, doc_json.read),
    RecordFormat("gliner", layouts.is_gliner, layouts.read_gliner),
    RecordFormat("dygie", layouts.is_dygie, layouts.read_dygie),
    RecordFormat("tokens", tokens_and_tags.signature, tokens_and_tags.read),
]
_UNSIGNED = RecordFormat("", lambda fields: None, text_and_offsets.read)
_RECORD_FORMATS = {entry.name: entry for entry in _TOOLS + _LAYOUTS}
_LIST_KEYS = {*SPAN_KEYS, *tokens_and_tags.TAG_KEYS, "tokens", "words", "relations"}
_APPLYS_HEADERS = [
    {"mention", "label", "score", "start", "end", "fragments", "parent"},
    {"entity", "n_mentions", "offsets"},
]
# What `apply`, `suggest` and --disputed write beside the annotations, and tools give back.
_OUR_MARKS = [f"{place}{name}" for place in ("", "meta.", "data.") for name in (MARK, DISPUTED)]
_OUR_FIELDS = [*_OUR_MARKS, "offsets", "score", "kb_score"]
_OUR_FIELDS += [f"{at}{name}" for at in ("", "meta.", "data.") for name in (WHY, *PLACE_FIELDS)]


def read_source(source: InputFile, options: Options) -> Iterator[Document]:
    asked = options.format
    if (records := find_records(source, options)) is not None:
        return read_records(records, options)
    entry = _file_format(source, asked, _BY_NAME_OR_BYTES) or _file_format(source, asked, _BY_TEXT)
    header = set(re.findall(r"\w+", "".join(source.head[:1]))) if entry is None else set()
    if any(header >= columns for columns in _APPLYS_HEADERS):
        cause = "this is a table from apply: a model's results, with no texts."
        raise BrokenFile(source.place, f"{cause} To correct them, apply with a tool's --format.")
    if entry is None and asked in (None, "columns", *_RECORD_FORMATS):
        if csv_reader.recognises(source):
            return read_records(*csv_reader.read_records(source, options))
        if asked in _RECORD_FORMATS:
            return read_records(stream.read_records(source, options), options)
    name, read = (entry.name, entry.read) if entry else ("columns", columns.read)
    return _signed(read(source, options), name, source)


def find_records(source: InputFile, options: Options) -> Iterable[Record] | None:
    """RETURNS None unless the file is JSON or Parquet."""
    if _file_format(source, options.format, _BY_NAME_OR_BYTES):
        return None
    if frames.is_parquet(source):
        return stream.read_records(source, options)
    if "\0" in source.text[:1000]:
        raise source.wrong_encoding()
    if source.text.lstrip().startswith("<?xml"):
        cause = "this XML is not BioC, UIMA XMI or i2b2's. Export it as one."
        raise BrokenFile(source.place, cause)
    is_json = options.format in (None, *_RECORD_FORMATS) and json_reader.recognises(source)
    return stream.read_records(source, options) if is_json else None


def has_signature(source: InputFile) -> bool:
    """Whether the text itself shows that it is in one of the formats."""
    if json_reader.recognises(source):  # by its start, which prose can share
        with suppress(BrokenFile):
            return any(stream.read_records(source, Options()))
    is_known = any(entry.recognises(source) for entry in _BY_NAME_OR_BYTES + _BY_TEXT)
    return is_known or csv_reader.recognises(source)


def is_known_xml(source: InputFile) -> bool:
    return any(entry.recognises(source) for entry in _BY_NAME_OR_BYTES)


def _file_format(
    source: InputFile, asked: str | None, entries: list[FileFormat]
) -> FileFormat | None:
    # `columns` also stands for the formats that are tables, which it would misread.
    is_open = asked is None or (asked == "columns" and entries is _BY_TEXT)
    for entry in entries:
        if entry.name == asked and asked not in _RECORD_FORMATS:
            return entry
        if (is_open or entry.name == asked) and entry.recognises(source):
            return entry
    return None


def read_records(records: Iterable[Record], options: Options) -> Iterator[Document]:
    groups: dict[RecordFormat, list[Record]] = {}
    unpacked = (_unpacked(record, options) for record in records if _has_text(record, options))
    signed = [(record, _record_format(record, options)) for record in unpacked]
    usual = next((entry for _, entry in signed if entry is not _UNSIGNED), _UNSIGNED)
    for record, entry in signed:
        # A text that nobody has annotated has no tool's marks. Where the tool gives back what was
        # imported, any spans that such a text has are not its annotators' work.
        is_bare = entry is _UNSIGNED and not any(
            isinstance(value, list) for value in map(record.fields.get, SPAN_KEYS)
        )
        joins = is_bare or (entry is _UNSIGNED and usual.name in ("label-studio", "prodigy"))
        groups.setdefault(usual if joins else entry, []).append(record)
    for entry, group in groups.items():
        documents = list(entry.read(group, options))
        if documents:  # or else the records were skipped whole, and the log says why
            is_ours = any(look_up(record.fields, key) for record in group for key in _OUR_MARKS)
            known = _OUR_FIELDS if is_ours else SCORE_KEYS if options.is_taught else ()
            name_unread(group, [*entry.bookkeeping, *known], options.log)
        yield from _signed(documents, entry.name, group[0].source)


def _has_text(record: Record, options: Options) -> bool:
    """A table's row has all the keys, also where the value for its text or words is missing."""
    keys = record.fields.keys() & {options.text_key, *TEXT_KEYS, *tokens_and_tags.WORD_KEYS}
    if options.reads_only_texts or not keys or any(record.fields[k] is not None for k in keys):
        return True
    options.log.skip("record whose text is missing", record.place)
    return False


def _unpacked(record: Record, options: Options) -> Record:
    """A list may come as text, as from `pandas.read_csv`, or as one list for each field."""
    lists, fields = {*_LIST_KEYS, *options.source_keys, *options.columns}, {}
    for key, value in record.fields.items():
        if key in lists and isinstance(value, str) and value.startswith(("[", "{")):
            value = csv_reader.cell_value(value, record.place)
        fields[key] = as_rows(value)
    return replace(record, fields=fields)


def _record_format(record: Record, options: Options) -> RecordFormat:
    fields, asked = record.fields, options.format
    # Whatever else `apply --keep` has put beside its spans, they must be read with their mark.
    is_marked = isinstance(fields.get(MARK), str)
    if is_marked and not any(asked == t.name or t.signature(fields) for t in _TOOLS):
        return _UNSIGNED
    if asked == "tokens" and layouts.is_dygie(fields):
        asked = "dygie"
    if asked:
        if asked not in _RECORD_FORMATS:
            raise BrokenFile(record.place, f"this is not {asked}. Leave --format out.")
        return _RECORD_FORMATS[asked]
    # A tool exports what was imported into it, so a record can have the marks of several.
    # Each adds its own keys at the end.
    names = list(fields)
    tools = {names.index(key): tool for tool in _TOOLS if (key := tool.signature(fields))}
    if len(tools) > 1 and names == sorted(names):
        found = " or ".join(tool.name for tool in tools.values())
        raise BrokenFile(record.place, f"this could be from {found}. Say which with --format.")
    if tools:
        return tools[max(tools)]
    if isinstance(fields.get(options.text_key or ""), list):
        return _RECORD_FORMATS["gliner" if layouts.is_gliner(fields) else "tokens"]
    return next((layout for layout in _LAYOUTS if layout.signature(fields)), _UNSIGNED)


def _signed(documents: Iterable[Document], tool: str, source: InputFile) -> Iterator[Document]:
    for document in documents:
        document.tool, document.origin = tool, document.origin or source.place
        yield document
