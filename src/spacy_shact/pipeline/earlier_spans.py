"""Keeping what others have put under our key: a ruler, a custom component, another model.

Only what the Doc records as gold, or as an earlier run of this same component, is replaced.
"""

from dataclasses import dataclass
from typing import Any

from spacy.strings import StringStore
from spacy.tokens import Doc

from ..spans.candidates import accepted_scores
from ..spans.char_spans import TokenOffsets
from ..spans.details import Attributes, RelationKey, read_attributes, read_relations, write_details
from ..spans.discontinuous import MentionKey
from ..spans.groups import Chain, chain_key, changed, read_all_chains, write_chains
from ..spans.keys import fragments_key
from ..spans.provenance import OTHERS, Claim, Claims, Provenance, read_provenance, write_claims
from ..spans.results import distinct


@dataclass
class Earlier:
    """The part of a Doc's annotations that outlasts the writing of new results."""

    chains: dict[MentionKey, Chain]
    claims: dict[str, Claims]
    replaced: set[MentionKey]  # the mentions that go
    attrs: dict[str, Any]  # of the span group
    attributes: dict[MentionKey, Attributes] | None = None
    relations: dict[RelationKey, float | None] | None = None
    has_fragments: bool = False


def read_earlier(doc: Doc, spans_key: str, name: str, *, overwrite: bool) -> Earlier | None:
    """name: of the component that is about to write. RETURNS None if the Doc has no spans."""
    if spans_key not in doc.spans and fragments_key(spans_key) not in doc.spans:
        return None
    provenance = read_provenance(doc, spans_key)
    gold, claims = provenance.gold, provenance.claims
    if gold is None and not claims and (accepted := accepted_scores(doc, spans_key)):
        claims[name] = {key: Claim(score) for key, score in accepted.items()}  # an older Doc
    replaced: Claims = {}
    if overwrite:
        replaced = dict.fromkeys(gold or (), Claim(None)) | claims.pop(name, {})

    chains = _without(replaced, read_all_chains(doc, spans_key), claims, doc.vocab.strings)
    claims = {writer: _among(own, chains) for writer, own in claims.items()}
    earlier = Earlier(chains, claims, set(replaced), {})
    if not replaced and spans_key in doc.spans:
        earlier.attrs = doc.spans[spans_key].attrs
    # Rules write no attributes or relations, so those go with the gold or the run that had them.
    if claims.keys() - {OTHERS} or (chains and not replaced):
        attributes, relations = read_attributes(doc, spans_key), read_relations(doc, spans_key)
        earlier.attributes = attributes and _among(attributes, chains)
        earlier.relations = relations and {
            key: score
            for key, score in relations.items()
            if key.head in chains and key.tail in chains
        }
        earlier.has_fragments = fragments_key(spans_key) in doc.spans
    return earlier


def _among(table: dict[MentionKey, Any], chains: dict[MentionKey, Chain]) -> dict[MentionKey, Any]:
    return {key: value for key, value in table.items() if key in chains}


def _without(
    replaced: Claims, chains: list[Chain], claims: dict[str, Claims], strings: StringStore
) -> dict[MentionKey, Chain]:
    """RETURNS the mentions that stay. Those that nobody has claimed are added to `claims`."""
    kept, unclaimed, seen = [], [], set()
    for chain in chains:
        key = chain_key(chain, strings)
        theirs = [own[key] for own in claims.values() if key in own]
        if key in seen or not (theirs or key in replaced):  # a second copy was appended since
            unclaimed.append(chain)
        elif theirs:
            if key in replaced and replaced[key].kb_id == strings[chain[0].kb_id]:
                kb_id = strings.add(next((claim.kb_id for claim in theirs if claim.kb_id), ""))
                chain = changed(chain, kb_id=kb_id)
            kept.append(chain)
        seen.add(key)
    for key, chain in distinct(unclaimed, strings, with_pattern_ids=True).items():
        claims.setdefault(OTHERS, {})[key] = Claim(chain[0].score, strings[chain[0].kb_id])
    return distinct(kept + unclaimed, strings, with_pattern_ids=True)


def put_back(doc: Doc, spans_key: str, earlier: Earlier) -> None:
    """Join the earlier annotations with the new results. Where they differ, the earlier stay."""
    joined = Provenance(claims=dict(earlier.claims))
    for writer, new in read_provenance(doc, spans_key).claims.items():
        joined.claims[writer] = new | joined.claims.get(writer, {})

    chains = {chain_key(new, doc.vocab.strings): new for new in read_all_chains(doc, spans_key)}
    for key, chain in earlier.chains.items():
        if key not in chains or chain[0].kb_id:
            chains[key] = chain
    scored = [changed(chain, score=joined.score_of(key)) for key, chain in chains.items()]
    doc.spans[spans_key].attrs = earlier.attrs | doc.spans[spans_key].attrs
    if earlier.has_fragments:
        doc.spans.setdefault(fragments_key(spans_key))
    write_chains(spans_key, scored, TokenOffsets(doc))

    attributes, relations = read_attributes(doc, spans_key), read_relations(doc, spans_key)
    if earlier.attributes is not None:
        attributes = attributes or {}
        for key, values in earlier.attributes.items():
            attributes[key] = attributes.get(key, {}) | values
    if earlier.relations is not None:
        relations = (relations or {}) | earlier.relations
    write_details(doc, spans_key, attributes, relations)
    write_claims(doc, spans_key, joined.claims)
