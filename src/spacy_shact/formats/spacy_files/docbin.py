""".spacy files. All that is on their Docs stays, and the gold is copied to the spans key."""

import zlib
from collections.abc import Iterator

from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ...spans.details import read_attributes, read_relations
from ...spans.discontinuous import MentionKey
from ...spans.groups import read_chains
from ...spans.keys import ENTS, choose_span_key
from ..base import limits
from ..base.details import Details, relate
from ..base.document import Document, RawMention
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..base.skip_log import SkipLog
from ..base.suggestions import MARK

_NOT_DOCBIN = "this is not a .spacy file. Write it with spaCy's DocBin."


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
    return read_docs(docs, source.place, str(source.name), options)


def read_docs(docs: list[Doc], origin: str, name: str, options: Options) -> Iterator[Document]:
    """origin: what the Docs are, for messages. name: the same, for ids."""
    key = choose_key(docs, origin, options)
    for number, doc in enumerate(docs, start=1):
        place = f"{origin} (Doc {number})"
        id = doc.user_data.get("id", f"{name}:{number}")
        document = Document(doc.text, [], place, id, doc=doc, was_in_tool=False)
        document.origin, document.spans_key = origin, key
        document.mark = doc.user_data.pop(MARK, None)
        document.is_confirmed = document.mark is None
        document.has_gold = key in doc.spans or (key == ENTS and doc.has_annotation("ENT_IOB"))
        if document.has_gold:
            _read_gold(doc, key, document, options.log)
        else:
            options.log.note("Doc without gold, which will add no loss", place)
        yield document


def choose_key(docs: list[Doc], place: str, options: Options) -> str:
    """Where only the texts matter, any group will do that shows which of them are annotated."""
    wanted, keys = options.source_key, sorted({key for doc in docs for key in doc.spans})
    if options.reads_only_texts and keys and options.spans_key not in keys:
        wanted = keys[0]
    key = choose_span_key(docs, wanted, place=place, flag="--source-key", prefer=options.spans_key)
    if key not in (*keys, ENTS):  # no Doc has a span
        if not keys and not any(doc.has_annotation("ENT_IOB") and len(doc) for doc in docs):
            raise BrokenFile(place, "its Docs have neither span groups nor entities.")
        return keys[0] if keys else ENTS
    return key


def _read_gold(doc: Doc, key: str, document: Document, log: SkipLog) -> None:
    place, strings = document.place, doc.vocab.strings
    group = doc.spans.get(key, doc.ents)
    document.attrs = {k: v for k, v in getattr(group, "attrs", {}).items() if k != "scores"}
    document.annotated_labels = document.attrs.pop("annotated_labels", None)
    targets = document.attrs.get("targets", [None] * len(group))
    if len(targets) != len(group):
        raise BrokenFile(place, "attrs['targets'] does not have one score for each span.")
    given = [
        ([(span.start_char, span.end_char)] * bool(len(span)), span.label_, span.kb_id_, target)
        for span, target in zip(group, targets, strict=True)
    ]
    for chain in read_chains(doc, key):
        first, extents = chain[0].span, [entry.span[:2] for entry in chain]
        given.append((extents, strings[first.label], strings[first.kb_id], None))
    attributes, relations = read_attributes(doc, key), read_relations(doc, key)
    named: dict[MentionKey, Details] = {}
    for extents, label, kb_id, target in given:
        if not label:
            raise BrokenFile(place, f"a span under {key!r} has no label. Give it one.")
        if not extents:
            log.lose("empty span", place, label)
            continue
        name = MentionKey(tuple(cut for extent in extents for cut in extent), label)
        named[name] = Details(attributes=(attributes or {}).get(name, {}), target=target)
        named[name].set_id(kb_id)
        document.mentions.append(RawMention(label, tuple(extents), place, None, named[name]))
    for relation in relations or []:
        relate(named, *relation, place, log)
    tables = {"attributes": attributes, "relations": relations}
    document.kinds = {kind for kind, table in tables.items() if table is not None}


def _check_size(source: InputFile) -> None:
    stream, size, step = zlib.decompressobj(), 0, 1 << 16
    try:
        for start in range(0, len(source.data), step):
            size += len(stream.decompress(source.data[start : start + step]))
            if size > limits.UNPACKED_BYTES:
                raise BrokenFile(source.place, limits.TOO_LARGE)
    except zlib.error:
        raise BrokenFile(source.place, _NOT_DOCBIN) from None
