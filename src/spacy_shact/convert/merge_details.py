"""One document's concept ids, attributes and relations, from all the versions of its text."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from ..errors import ShactError
from ..formats.base import limits
from ..formats.base.document import Document
from ..formats.base.mention import Details, RawMention
from ..formats.base.skip_log import SkipLog

KINDS = ("ids", "attributes", "relations")
_NOUNS = {"ids": "concept id", "attributes": "attribute", "relations": "relation"}


@dataclass
class Tables:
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
        elif kind == "attributes" and len(values[name]) > limits.ATTRIBUTE_VALUES:
            log.skip(f"attribute with more than {limits.ATTRIBUTE_VALUES} values", place, name)
        else:
            return True
        return False

    kinds: dict[str, set[str]] = defaultdict(set)
    for document in documents:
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


def gather_details(document: Document, log: SkipLog) -> Tables:
    """Each kind comes from the version whose spans were kept, or else the first that has it."""
    versions = document.versions or [[document]]
    kept = set(document.mentions)
    found = [_tables(v, kept, log if v is versions[0] else SkipLog()) for v in versions]
    result = Tables()
    for kind in KINDS:
        tables: list[dict[Any, Any]] = [getattr(version, kind) for version in found]
        is_settled = any(
            d.provenance and d.provenance.is_final and kind in d.kinds for d in versions[0]
        )
        chosen = tables[0] if is_settled else next(filter(None, tables), {})
        if any(table and table != chosen for table in tables):
            log.skip(
                f"version of a text with other {kind} than the one that is kept", document.place
            )
        setattr(result, kind, chosen)
    return result


def _tables(passes: Iterable[Document], kept: set[RawMention], log: SkipLog) -> Tables:
    """passes: of one version. A later one overrides an earlier one."""
    tables = Tables()
    mentions = [mention for document in passes for mention in document.mentions]
    owners: dict[Details, RawMention] = {m.details: m for m in mentions if m in kept}
    for mention in (mention for mention in mentions if mention in kept):
        details = mention.details
        if details.kb_id:
            tables.ids[mention] = details.kb_id
        tables.attributes |= {(mention, name): value for name, value in details.attributes.items()}
        for label, tail, place, _ in details.links if owners[details] is mention else []:
            if tail not in owners:
                log.skip("relation to a span that is left out", place, label)
            elif owners[tail] == mention:
                log.skip("relation of a span with itself", place, label)
            else:
                tables.relations[mention, owners[tail], label] = None
    return tables
