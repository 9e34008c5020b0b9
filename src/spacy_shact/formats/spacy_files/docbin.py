"""Docs and .spacy files. All that is on a Doc stays, and its gold is copied to the spans key."""

import zlib
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy
from spacy import attrs
from spacy.lang.lex_attrs import LEX_ATTRS
from spacy.strings import StringStore
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab

from ...spans.details import read_attributes, read_relations
from ...spans.discontinuous import MentionKey
from ...spans.groups import read_chains
from ...spans.keys import ENTS, choose_span_key, span_keys
from ...spans.provenance import PROVENANCE, is_predicted, read_provenance
from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import Details, RawMention, relate
from ..base.options import Options
from ..base.skip_log import SkipLog
from ..base.suggestions import ANY_SPANS, MARK

_NOT_DOCBIN = "this is not a .spacy file. Write it with spaCy's DocBin."
_EXTENSION = "._."  # starts spaCy's keys in user_data: ("._.", name, start_char, end_char)
_REL = (_EXTENSION, "rel", None, None)
# Older versions of spaCy saved the hashes of these, and not their strings.
_MAY_LACK_STRINGS = (attrs.NORM, attrs.ENT_KB_ID, attrs.ENT_ID)


def recognises(source: InputFile) -> bool:
    return source.suffix == ".spacy"


def load_docs(data: bytes, place: object) -> Iterator[Doc]:
    try:
        docbin = DocBin(store_user_data=True).from_bytes(data)
    except (ValueError, KeyError, TypeError, zlib.error):
        raise BrokenFile(place, _NOT_DOCBIN) from None
    strings: Any = StringStore(docbin.strings)  # whose stub takes no hash
    columns = [i for i, attr in enumerate(docbin.attrs) if attr in _MAY_LACK_STRINGS]
    for i, tokens in enumerate(docbin.tokens):
        hashes = tokens[:, columns]
        if unknown := [key for key in numpy.unique(hashes) if key and int(key) not in strings]:
            docbin.tokens[i] = tokens.copy()
            docbin.tokens[i][:, columns] = numpy.where(numpy.isin(hashes, unknown), 0, hashes)
    # In a bare Vocab, no token would have its `lower_`, or be alphabetic or punctuation.
    return docbin.get_docs(Vocab(lex_attr_getters=dict(LEX_ATTRS)))


def read(source: InputFile, options: Options) -> Iterator[Document]:
    _check_size(source)
    docs = list(load_docs(source.data, source.place))
    return read_docs(docs, source.place, str(source.name), options)


def read_docs(docs: list[Doc], origin: str, name: str, options: Options) -> Iterator[Document]:
    """origin: what the Docs are, for messages. name: the same, for ids."""
    key = choose_key(docs, origin, options)
    for number, doc in enumerate(docs, start=1):
        place = f"{origin} (Doc {number})"
        id = doc.user_data.get("id", f"{name}:{number}")
        document = Document(doc.text, [], place, id, doc=doc, was_in_tool=False)
        document.origin, document.spans_key = origin, key
        is_new = read_provenance(doc, key).gold is None  # or else it was read here before
        is_teachers = is_new and key in doc.spans and "targets" in doc.spans[key].attrs
        is_models = is_teachers or is_predicted(doc, key)
        document.mark = doc.user_data.pop(MARK, None) or (ANY_SPANS if is_models else None)
        document.is_confirmed = document.mark is None
        document.has_gold = key in doc.spans or (key == ENTS and doc.has_annotation("ENT_IOB"))
        if document.has_gold:
            _read_gold(doc, key, document, options.log)
            if is_new:
                _read_the_rest(doc, key, document, options.log)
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
            raise BrokenFile(place, "no Doc has a span group or entities, so there is no gold.")
        return keys[0] if keys else ENTS
    return key


def _read_gold(doc: Doc, key: str, document: Document, log: SkipLog) -> None:
    place, strings = document.place, doc.vocab.strings
    group = doc.spans.get(key, doc.ents)
    given_attrs = getattr(group, "attrs", {})
    document.attrs = {k: v for k, v in given_attrs.items() if k not in ("scores", PROVENANCE)}
    document.annotated_labels = document.attrs.pop("annotated_labels", None)
    targets = document.attrs.get("targets", [None] * len(group))
    if len(targets) != len(group):
        raise BrokenFile(place, "attrs['targets'] does not have one score for each span.")
    given = [
        ([(span.start_char, span.end_char)] if len(span) else [], span.label_, span.kb_id_, target)
        for span, target in zip(group, targets, strict=True)
    ]
    for chain in read_chains(doc, key):
        first, extents = chain[0], [span[:2] for span in chain]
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


def _read_the_rest(doc: Doc, key: str, document: Document, log: SkipLog) -> None:
    """Name the other annotations, which stay on the Doc but are not learned."""
    place = document.place
    extensions: dict[Any, Any] = {
        name: value
        for name, value in doc.user_data.items()
        if isinstance(name, tuple) and name[:1] == (_EXTENSION,)
    }
    if "relations" not in document.kinds and _is_gold_rel(extensions.get(_REL)):
        _read_rel(extensions.pop(_REL), doc, document, log)
    for (_, name, start, end, *_), value in extensions.items():
        if value is not None and not (isinstance(value, str | list | tuple | dict) and not value):
            owner = "doc" if start is None else "token" if end is None else "span"
            log.not_read("extension", [f"{owner}._.{name}"], place)
    groups = {name: doc.spans[name] for name in span_keys([doc])} | {ENTS: doc.ents}
    gold = {(m.start, m.end, m.label) for m in document.mentions}
    for name, spans in groups.items():
        if name != key and any((s.start_char, s.end_char, s.label_) not in gold for s in spans):
            log.not_read("span group", [name], place)
    log.not_read("annotation", ["doc.cats"] if doc.cats else [], place)


def _is_gold_rel(value: Any) -> bool:
    """spaCy's rel_component has {(first token, first token): {label: score}}. Gold has 0 or 1."""
    return isinstance(value, dict) and all(
        isinstance(pair, tuple)
        and len(pair) == 2
        and isinstance(scores, dict)
        and all(score in (0, 1) for score in scores.values())
        for pair, scores in value.items()
    )


def _read_rel(rel: dict, doc: Doc, document: Document, log: SkipLog) -> None:
    tokens = {token.idx: token.i for token in doc}
    starting: dict[int, list[Details]] = defaultdict(list)
    for mention in document.mentions:
        starting[tokens[mention.start]].append(mention.details)
    named = {token: found[0] for token, found in starting.items() if len(found) == 1}
    for (head, tail), scores in rel.items():
        for label in (label for label, score in scores.items() if score):
            relate(named, head, tail, label, document.place, log)
    document.kinds.add("relations")


def _check_size(source: InputFile) -> None:
    stream, step = zlib.decompressobj(), 1 << 16
    try:
        for start in range(0, len(source.data), step):
            unpacked = stream.decompress(source.data[start : start + step])
            source.unpacked.add(len(unpacked), source.place)
    except zlib.error:
        raise BrokenFile(source.place, _NOT_DOCBIN) from None
