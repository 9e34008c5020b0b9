""".spacy files. All that is on their Docs stays, and the gold is copied to the spans key."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from spacy.tokens import Doc, DocBin, Span
from spacy.vocab import Vocab

from ..base import limits
from ..base.document import Document, Extent, RawMention
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options

_NOT_DOCBIN = "this is not a .spacy file. Write it with spaCy's DocBin."


def load_docbin(path: Path) -> DocBin:
    return from_bytes(path.read_bytes(), path)


def from_bytes(data: bytes, place: object) -> DocBin:
    try:
        return DocBin(store_user_data=True).from_bytes(data)
    except (ValueError, KeyError, TypeError, zlib.error):
        raise BrokenFile(place, _NOT_DOCBIN) from None


def recognises(source: InputFile) -> bool:
    return source.suffix == ".spacy"


def read(source: InputFile, options: Options) -> Iterator[Document]:
    _check_size(source)
    docs = list(from_bytes(source.data, source.place).get_docs(Vocab()))
    groups = {key for doc in docs for key in doc.spans}
    has_ents = any(doc.has_annotation("ENT_IOB") and len(doc) for doc in docs)
    key = choose_group(groups, has_ents, source.place, options)
    for number, doc in enumerate(docs, start=1):
        place = f"{source.place} (Doc {number})"
        id = doc.user_data.get("id", f"{source.name}:{number}")
        given = doc.ents if key not in groups and doc.has_annotation("ENT_IOB") else None
        given = doc.spans.get(key, given)
        document = Document(doc.text, [], place, id, doc=doc, has_gold=given is not None)
        if given is None:
            options.log.note("Doc without gold, which will add no loss", place)
        else:
            document.mentions = list(_mentions(doc, given, key, place, options))
            attrs = {k: v for k, v in getattr(given, "attrs", {}).items() if k != "scores"}
            document.annotated_labels = attrs.pop("annotated_labels", None)
            document.attrs = attrs
        yield document


def choose_group(groups: Collection[str], has_ents: bool, place: str, options: Options) -> str:
    """RETURNS the key of a span group, or "ents"."""
    keys = sorted(
        key
        for key in groups
        if not key.endswith("_candidates")
        and not (key.endswith("_fragments") and key.removesuffix("_fragments") in groups)
    )
    choices = keys + ["ents"] * has_ents
    usable = [options.spans_key] if options.spans_key in keys else keys or choices
    key = options.source_key or (usable[0] if len(usable) == 1 else "")
    if key not in choices:
        cure = f"Choose one of {choices} with --source-key." if choices else "It has no spans."
        raise BrokenFile(place, f"cannot tell which spans are the gold. {cure}")
    return key


def _mentions(
    doc: Doc, given: Iterable[Span], key: str, place: str, options: Options
) -> Iterator[RawMention]:
    parts: dict[object, list[Extent]] = {}
    labels = {}
    spans = [((i,), span) for i, span in enumerate(given)]
    for name, span in spans + [(span.id, span) for span in doc.spans.get(f"{key}_fragments", [])]:
        if not span.label_:
            raise BrokenFile(place, f"a span under {key!r} has no label. Give it one.")
        if name == 0:
            raise BrokenFile(place, "a fragment has no id. Give those of a mention one span.id.")
        if len(span):
            parts.setdefault(name, []).append((span.start_char, span.end_char))
            labels[name] = span.label_
        else:
            options.log.lose("empty span", place, span.label_)
    return (RawMention(labels[name], tuple(sorted(part)), place) for name, part in parts.items())


def _check_size(source: InputFile) -> None:
    stream, size, step = zlib.decompressobj(), 0, 1 << 16
    try:
        for start in range(0, len(source.data), step):
            size += len(stream.decompress(source.data[start : start + step]))
            if size > limits.UNPACKED_BYTES:
                raise BrokenFile(source.place, limits.TOO_LARGE)
    except zlib.error:
        raise BrokenFile(source.place, _NOT_DOCBIN) from None
