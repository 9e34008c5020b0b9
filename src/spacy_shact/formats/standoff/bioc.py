"""BioC, as XML or JSON. A document is its passages, each at its offset, with spaces between.

The standard counts bytes and PubTator counts characters. The quoted texts show which.
"""

import io
import re
from bisect import bisect_right
from collections.abc import Iterator
from typing import Any

from ..base.document import Authorship, Document, check_size, padding
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import Details, RawMention, relate
from ..base.offset_units import count_units, n_matching_quotes, resolve_offsets
from ..base.options import Options
from ..records.record import Record, each

_LABEL_INFONS = ["type", "Type", "entity_type", "label"]
_LAYER = re.compile(r"(de\.tudarmstadt|org\.dkpro|webanno|custom)\..*|NamedEntity")
# What PubTator and TeamTat write beside each annotation.
_BOOKKEEPING = re.compile(
    r"annotator|updated_at|valid|normalized(_id)?|database|biotype|name|accession|seen_by"
    r"|ncbi[ _]homologene|subtype|hgvs|rsids?|originalidentifier|gene_ids?"
    r"|compositerole|score",
    re.IGNORECASE,
)
_OPTIONAL: dict[str, object] = {"id": "", "infons": {}, "text": None}
_LISTS = ("passages", "sentences", "annotations", "relations", "locations", "nodes")


def recognises(source: InputFile) -> bool:
    start = source.data[:4000].replace(b"\0", b"")
    return bool(re.match(rb"(?s)[^<]{0,10}(<[?!].*)?<collection[\s>]", start))


def signature(fields: dict[str, Any]) -> str | None:
    for key in ("documents", "PubTator3", "passages"):
        first = fields[key][0] if isinstance(fields.get(key), list) and fields[key] else None
        if isinstance(first, dict) and first.keys() & {"passages", "offset"}:
            return key
    return None


def read_xml(source: InputFile, options: Options) -> list[Document]:
    library, data = source.library("bioc.biocxml", "bioc", "BioC"), source.xml()
    try:
        collection = library.load(io.BytesIO(data))
    except (SyntaxError, KeyError, TypeError, ValueError, AttributeError) as error:
        raise BrokenFile(source.place, f"this is not valid BioC XML ({error}).") from None
    return [d for given in collection.documents for d in _read(given, source, options)]


def read_json(records: list[Record], options: Options) -> list[Document]:
    source = records[0].source
    library = source.library("bioc.biocjson", "bioc", "BioC")

    def read_record(record: Record) -> Iterator[Document]:
        fields = record.fields
        record.taken |= {*_OPTIONAL, *_LISTS, "source", "date", "key", "version", "bioctype"}
        for given in record.take("documents", "PubTator3") or [fields]:
            yield from _read(library.fromJSON(_complete(given), "BioCDocument"), source, options)

    return each(records, read_record)


def _complete(part: dict[str, Any]) -> dict[str, Any]:
    """The library wants every key, and many writers leave the empty ones out."""
    return {**_OPTIONAL, **part, **{key: [*map(_complete, part.get(key) or [])] for key in _LISTS}}


def _read(given: Any, source: InputFile, options: Options) -> Iterator[Document]:
    place = f"{source.place} (document {given.id})"
    options.log.not_read("infon of a document", filter(given.infons.get, given.infons), place)
    parts = [given, *given.passages, *(s for p in given.passages for s in p.sentences)]
    pieces = [piece for p in given.passages for piece in ([p] if p.text else p.sentences)]
    pieces = [piece for piece in pieces if piece.text]
    starts = [_number(piece.offset, place) for piece in pieces]

    # The unit shows only within a passage, so each is read alone.
    passages = [Document(piece.text, [], place, given.id) for piece in pieces]
    owners = {id(piece): i for i, piece in enumerate(pieces)}
    named: dict[Any, Details] = {}
    for part in parts if pieces else []:
        for annotation in part.annotations:
            if mention := _mention(annotation, place, options):
                nearest = max(bisect_right(starts, min(mention.fragments)[0]) - 1, 0)
                passages[owners.get(id(part), nearest)].mentions.append(mention)
                named[annotation.id] = mention.details
        _relate(part.relations if part is not given else [], named, place, options)
    _relate(given.relations, named, place, options)
    for i, passage in enumerate(passages):
        check_size(passage.text, passage.mentions, place)
        follows = starts[i - 1] + len(passages[i - 1].text) + 1 if i else 0
        starts[i] = origin = _origin(passage, [starts[i], follows, 0])
        passage.mentions = [mention.moved(-origin) for mention in passage.mentions]
    resolve_offsets(passages, options)

    texts: list[str] = []
    mentions, length = [], 0
    for i, passage in enumerate(passages):
        gap = _gap(passages[i - 1].text, starts[i] - starts[i - 1]) if i else starts[0]
        texts += [padding(gap, place), passage.text]
        mentions += [mention.moved(length + gap) for mention in passage.mentions]
        length += gap + len(passage.text)
    text, name = "".join(texts), given.id or str(source.name)
    work = Authorship((given.id, text), source.place)
    yield Document(text, mentions, place, name, provenance=work, is_confirmed=False)


def _relate(relations: list[Any], named: dict[Any, Details], place: str, options: Options) -> None:
    for relation in relations:
        nodes = sorted(relation.nodes, key=lambda node: node.role in ("target", "Arg2", "object"))
        if len(nodes) == 2:
            key, label = _infon(relation.infons, ["relation type", "relation"])
            unread = (
                x
                for x in relation.infons
                if x not in (key, "type") and not _BOOKKEEPING.fullmatch(x)
            )
            options.log.not_read("infon of a relation", unread, place)
            relate(named, nodes[0].refid, nodes[1].refid, label, place, options.log)
        else:
            options.log.skip("relation that is not between two mentions", place)


def _infon(infons: dict[str, Any], names: list[str]) -> tuple[str, Any]:
    """RETURNS the infon with the label. INCEpTION has its layer in "type"."""
    is_layer = _LAYER.fullmatch(str(infons.get("type")))
    names = [*names, *(["value", "label"] if is_layer else _LABEL_INFONS)]
    return next(((name, infons[name]) for name in names if infons.get(name)), (names[0], None))


def _origin(passage: Document, offsets: list[int]) -> int:
    """The first of `offsets` from which most quotes match.

    A passage's own offset can be wrong: BC5CDR's count `&apos;` as six characters. Other
    writers count the annotations from the start of their passage.
    """
    quoted = [mention for mention in passage.mentions if mention.quote]

    def n_matches(offset: int) -> int:
        moved = (mention.moved(-offset) for mention in quoted if mention.start >= offset)
        return n_matching_quotes(moved, passage.text)

    best = max(offsets, key=n_matches)
    return best if n_matches(best) == len(quoted) else offsets[0]


def _gap(text: str, distance: int) -> int:
    """distance: from the start of `text` to the next passage, in bytes or in characters."""
    after_bytes = distance - int(count_units(text, "bytes")[-1])
    return max(after_bytes if after_bytes in (0, 1) else distance - len(text), 1)


def _number(value: Any, place: str) -> int:
    if not re.fullmatch("[0-9]{1,12}", str(value)):
        raise BrokenFile(place, f"{value!r:.40} is no offset or length. Write a number from 0.")
    return int(value)


def _mention(annotation: Any, place: str, options: Options) -> RawMention | None:
    place = f"{place[:-1]}, annotation {annotation.id})"
    key, label = _infon(annotation.infons, options.source_keys)
    if not label or (options.source_keys and key not in options.source_keys):
        key = [*options.source_keys, key][0]
        reason = f"annotation without the infon {key!r} (--source-key names another)"
        options.log.lose(reason, place, str(list(annotation.infons)[:10]))
    elif not annotation.locations:
        options.log.lose("annotation without a location", place)
    else:
        pairs = [[_number(n, place) for n in (at.offset, at.length)] for at in annotation.locations]
        extents = [(offset, offset + length) for offset, length in pairs]
        mention = RawMention(label.strip(), tuple(extents), place, annotation.text or None)
        for name, value in annotation.infons.items():
            if name == "note":  # TeamTat's, in free text
                options.log.not_read("infon of an annotation", [name] if value else [], place)
            elif name not in (key, "type") and not _BOOKKEEPING.fullmatch(name):
                mention.details.set_field(name, value)
        return mention
    return None
