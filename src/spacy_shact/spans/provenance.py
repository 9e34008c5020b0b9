"""The record of who wrote a Doc's mentions: a person, one of our components, or anyone else.

It lies in the span group's `attrs["provenance"]`, so it survives `DocBin`, and goes when the
group is replaced. A mention is [label, start_char, end_char, ...], as in the group's tables.

    gold       [mention, ...] for a person's annotations
    claims     {writer: [[mention, score, kb_id, kb_score], ...]} for a pipeline's results. The
               writer is our component's name, or `OTHERS`. This is the truth about scores:
               attrs["scores"] is a copy for spaCy's tools, which goes by position.
    digest     of all annotations as the pipeline left them, so that any correction shows
    ents       the same of `doc.ents`, if the model wrote there

Docs of earlier releases have no record, and their candidates tell what the model accepted.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any, NamedTuple

from spacy.tokens import Doc, Span

from .candidates import accepted_scores
from .details import Attributes, RelationKey, read_attributes, read_relations
from .discontinuous import MentionKey
from .groups import chain_key, read_all_chains
from .keys import ENTS, candidates_key

PROVENANCE = "provenance"
OTHERS = ""  # writes the spans that our component found on a Doc and kept, such as a ruler's
RULE_SCORE = 1.0  # of a span or an id that a component without scores has added
_ENCODER = json.JSONEncoder(default=int, check_circular=False)


class Claim(NamedTuple):
    """What one writer says of a mention."""

    score: float | None
    kb_id: str = ""
    kb_score: float | None = None


Claims = dict[MentionKey, Claim]


@dataclass
class Provenance:
    gold: set[MentionKey] | None = None
    claims: dict[str, Claims] = field(default_factory=dict)  # by writer, in the order of writing

    def claims_on(self, mention: MentionKey) -> list[Claim]:
        return [claims[mention] for claims in self.claims.values() if mention in claims]

    def score_of(self, mention: MentionKey) -> float:
        """The highest that any model gives it."""
        scores = (claim.score for claim in self.claims_on(mention))
        return max((score for score in scores if score is not None), default=RULE_SCORE)


def read_provenance(doc: Doc, spans_key: str) -> Provenance:
    record = _record(doc, spans_key)
    gold = {MentionKey.from_row(row) for row in record["gold"]} if "gold" in record else None
    claims = {
        writer: {MentionKey.from_row(mention): Claim(*values) for mention, *values in rows}
        for writer, rows in record.get("claims", {}).items()
    }
    return Provenance(gold, claims)


def write_claims(doc: Doc, spans_key: str, claims: dict[str, Claims]) -> None:
    """Record the Doc's annotations as a pipeline's results, with their writers."""
    _write(doc, spans_key, claims, _digest(doc, spans_key))


def write_sole_claims(
    doc: Doc,
    spans_key: str,
    writer: str,
    claims: Claims,
    attributes: Mapping[MentionKey, Attributes] | None,
    relations: Iterable[RelationKey] | None,
) -> None:
    """The same for a Doc that has nothing but these, and so need not be read."""
    add = doc.vocab.strings.add
    mentions = [(key, add(claim.kb_id) if claim.kb_id else 0) for key, claim in claims.items()]
    _write(doc, spans_key, {writer: claims}, _digest_of(mentions, attributes, relations))


def _write(doc: Doc, spans_key: str, claims: dict[str, Claims], digest: str) -> None:
    rows = {
        writer: [[mention.to_row(), *claim] for mention, claim in own.items()]
        for writer, own in claims.items()
    }
    doc.spans[spans_key].attrs[PROVENANCE] = {"claims": rows, "digest": digest}


def mark_entities_as_predicted(doc: Doc, spans_key: str, entities: Iterable[Span]) -> None:
    """entities: all of `doc.ents`. Call it after `write_claims`."""
    _record(doc, spans_key)[ENTS] = _entities_digest(entities)


def mark_as_predicted(doc: Doc, spans_key: str) -> None:
    """Record that all which the Doc has now is a pipeline's work, that of rules too."""
    if spans_key in doc.spans:
        has_entities = ENTS in _record(doc, spans_key)
        write_claims(doc, spans_key, read_provenance(doc, spans_key).claims)
        if has_entities:
            mark_entities_as_predicted(doc, spans_key, doc.ents)


def mark_as_gold(doc: Doc, spans_key: str) -> None:
    """Record that the Doc's mentions are a person's annotations."""
    if spans_key in doc.spans:
        doc.spans[spans_key].attrs.pop("scores", None)
        keys = _mentions_on(doc, spans_key)
        doc.spans[spans_key].attrs[PROVENANCE] = {"gold": [key.to_row() for key in keys]}


def is_predicted(doc: Doc, spans_key: str) -> bool:
    """Whether a pipeline wrote the Doc's annotations, and nobody has changed them since.

    spans_key: or `ENTS`, for `doc.ents`.
    """
    if spans_key == ENTS and ENTS not in doc.spans:
        if digests := {_record(doc, key).get(ENTS) for key in doc.spans} - {None}:
            return _entities_digest(doc.ents) in digests
        return any(_has_lost_its_record(doc, key) for key in doc.spans)
    if record := _record(doc, spans_key):
        return "digest" in record and record["digest"] == _digest(doc, spans_key)
    if _has_lost_its_record(doc, spans_key):
        return True
    # Only a model writes a score for each span: spancat does, and so did our earlier releases.
    group = doc.spans.get(spans_key)
    if group is None or "scores" not in group.attrs or len(group.attrs["scores"]) != len(group):
        return False
    return set(_mentions_on(doc, spans_key)) >= (accepted_scores(doc, spans_key) or {}).keys()


def _mentions_on(doc: Doc, spans_key: str) -> list[MentionKey]:
    return [chain_key(chain, doc.vocab.strings) for chain in read_all_chains(doc, spans_key)]


def _has_lost_its_record(doc: Doc, spans_key: str) -> bool:
    """`Doc.from_docs` and `Doc.from_json` drop all attrs. But only a model writes candidates."""
    candidates = doc.spans.get(candidates_key(spans_key))
    return candidates is not None and not candidates.attrs and not _record(doc, spans_key)


def _record(doc: Doc, spans_key: str) -> dict[str, Any]:
    return doc.spans[spans_key].attrs.get(PROVENANCE, {}) if spans_key in doc.spans else {}


def _digest(doc: Doc, spans_key: str) -> str:
    """Order and repeats do not count, and neither do tokens or scores."""
    strings = doc.vocab.strings
    chains = read_all_chains(doc, spans_key)
    mentions = {(chain_key(chain, strings), chain[0].kb_id) for chain in chains}
    return _digest_of(mentions, read_attributes(doc, spans_key), read_relations(doc, spans_key))


def _digest_of(
    mentions: Iterable[tuple[MentionKey, int]],
    attributes: Mapping[MentionKey, Attributes] | None,
    relations: Iterable[RelationKey] | None,
) -> str:
    """mentions: each with the hash of its concept id."""
    values = {
        (mention, name, str(value))
        for mention, own in (attributes or {}).items()
        for name, value in own.items()
    }
    return _hashed([sorted(mentions), sorted(values), sorted(relations or ())])


def _entities_digest(entities: Iterable[Span]) -> str:
    return _hashed([(e.start_char, e.end_char, e.label_, e.kb_id_) for e in entities])


def _hashed(facts: list) -> str:
    return blake2b(_ENCODER.encode(facts).encode(), digest_size=8).hexdigest()
