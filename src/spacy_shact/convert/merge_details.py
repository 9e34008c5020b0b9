"""One document's concept ids, attributes and relations, from all the versions of its text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Any

from ..errors import ShactError
from ..formats.base.document import Document
from ..formats.base.mention import Details, RawMention
from ..formats.base.skip_log import SkipLog

MAX_ATTRIBUTE_VALUES = 50  # an attribute with more is taken for free text
KINDS = ("ids", "attributes", "relations")
_NOUNS = {"ids": "concept id", "attributes": "attribute", "relations": "relation"}


@dataclass
class DetailTables:
    ids: dict[RawMention, str] = field(default_factory=dict)
    attributes: dict[tuple[RawMention, str], str | bool] = field(default_factory=dict)
    relations: dict[tuple[RawMention, RawMention, str], None] = field(default_factory=dict)


def choose_details(documents: Sequence[Document], leave_out: Collection[str], log: SkipLog) -> None:
    """Drop what is not to be learned, and note the kinds that each export was annotated for.

    leave_out: kinds, and names of attributes and relations.
    """
    mentions = [mention for document in documents for mention in document.mentions]
    values: dict[str, set[str | bool]] = defaultdict(set)
    for name, value in (item for m in mentions for item in m.details.attributes.items()):
        values[name].add(value)
    names = {*values, *(link.label for mention in mentions for link in mention.details.links)}
    if unknown := [name for name in leave_out if name not in names and name not in KINDS]:
        raise ShactError(
            f"--leave-out names {unknown[0]!r}. Name one of {list(KINDS)}, or one of the input's "
            f"attributes and relations: {sorted(names)[:50]}."
        )

    def is_kept(kind: str, name: str, place: str) -> bool:
        if kind in leave_out or name in leave_out:
            log.skip(f"{_NOUNS[kind]} that --leave-out names", place, name)
        elif kind == "attributes" and len(values[name]) > MAX_ATTRIBUTE_VALUES:
            log.skip(f"attribute with more than {MAX_ATTRIBUTE_VALUES} values", place, name)
        else:
            return True
        return False

    kinds: dict[str, set[str]] = defaultdict(set)
    for document in filter(_has_details, documents):
        for details, place in ((m.details, m.place) for m in document.mentions):
            if details.kb_id and not is_kept("ids", "", place):
                details.kb_id = None
            given = details.attributes.items()
            details.attributes = {k: v for k, v in given if is_kept("attributes", k, place)}
            details.links = [x for x in details.links if is_kept("relations", x.label, x.place)]
            found = zip(KINDS, (details.kb_id, details.attributes, details.links), strict=True)
            kinds[document.origin].update(kind for kind, value in found if value)
    for document in documents:
        own = kinds[document.origin] if document.doc is None else document.kinds
        document.kinds = own - set(leave_out)


def gather_details(document: Document, log: SkipLog) -> DetailTables:
    """Each kind comes from the version whose spans were kept, or else the first that has it.

    Whatever another version says besides is named in the log.
    """
    chosen, *others = document.versions or [[document]]
    if not any(map(_has_details, chain(chosen, *others, document.corrected))):
        return DetailTables()
    kept = set(document.mentions)
    found = [_tables(chosen, kept, log), *(_tables(other, kept, SkipLog()) for other in others)]
    corrected = _tables(document.corrected, kept, SkipLog())
    result = DetailTables()
    for kind in KINDS:
        own = [d for d in chosen if kind in d.kinds]  # from exports that can hold this kind
        is_reviewed = any(d.provenance and d.provenance.is_final for d in own)
        # A reviewer's "none" is final. A correction in a tool without this kind says nothing of it.
        sources = found[:1] if is_reviewed else found if own else [*found, corrected]
        table: dict = next(filter(None, (getattr(tables, kind) for tables in sources)), {})
        setattr(result, kind, table)
        given = {entry for tables in [*found, corrected] for entry in getattr(tables, kind).items()}
        lacking = given - table.items()
        for entry in sorted(_describe(key, value, document.text) for key, value in lacking):
            log.skip(f"{_NOUNS[kind]} that the version which is kept lacks", document.place, entry)
    return result


def _has_details(document: Document) -> bool:
    return any(
        m.details.kb_id or m.details.attributes or m.details.links for m in document.mentions
    )


def _describe(key: Any, value: object, text: str) -> str:
    parts = [*(key if isinstance(key, tuple) else [key]), value]
    return " ".join(p.describe(text) if isinstance(p, RawMention) else str(p) for p in parts if p)


def _tables(passes: Iterable[Document], kept: set[RawMention], log: SkipLog) -> DetailTables:
    """passes: of one version. A later one overrides an earlier one."""
    tables = DetailTables()
    mentions = [mention for document in passes for mention in document.mentions if mention in kept]
    owners: dict[Details, RawMention] = {mention.details: mention for mention in mentions}

    def put(kind: str, key: Any, value: object, place: str) -> None:
        table = getattr(tables, kind)
        if (earlier := table.get(key, value)) != value:
            log.skip(f"{_NOUNS[kind]} that a later one replaces", place, f"{earlier} by {value}")
        table[key] = value

    for mention in mentions:
        details = mention.details
        if details.kb_id:
            put("ids", mention, details.kb_id, mention.place)
        for name, value in details.attributes.items():
            put("attributes", (mention, name), value, mention.place)
        for label, tail, place, _ in details.links if owners[details] is mention else []:
            if tail not in owners:
                log.skip("relation to a span that is left out", place, label)
            elif owners[tail] == mention:
                log.skip("relation of a span with itself", place, label)
            else:
                tables.relations[mention, owners[tail], label] = None
    return tables
