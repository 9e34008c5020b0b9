"""Reading a Doc's results, which a model, a ruler and a linker may all have written to."""

from collections.abc import Iterable, Sequence
from numbers import Real

from spacy.strings import StringStore
from spacy.tokens import Doc, Span, SpanGroup

from .candidates import accepted_scores
from .char_spans import CharSpan
from .discontinuous import MentionKey
from .groups import Chain, chain_key, changed, read_all_chains
from .keys import ENTS
from .provenance import RULE_SCORE, Provenance, read_provenance


def read_results(doc: Doc, spans_key: str) -> dict[MentionKey, Chain]:
    """RETURNS each mention once, with its score and its concept id, by characters.

    The scores are None in gold, and wherever else no model's are left.
    spans_key: or `ENTS`, for `doc.ents`.
    """
    if spans_key == ENTS and ENTS not in doc.spans:
        return {
            span_key(e): [
                with_pattern_id(CharSpan(e.start_char, e.end_char, e.label, e.kb_id, e.id))
            ]
            for e in doc.ents
        }
    provenance = read_provenance(doc, spans_key)
    # A group that is replaced, as by filtering it, loses its record. The candidates remain.
    accepted = None if provenance.claims else accepted_scores(doc, spans_key)
    has_scores = bool(provenance.claims) or accepted is not None or _has_scores(doc, spans_key)
    is_scored = has_scores and provenance.gold is None
    linked = _linked_entities(doc, provenance)

    def score_of(key: MentionKey, listed: float | None) -> float:
        if provenance.claims:
            return provenance.score_of(key)
        return (accepted or {}).get(key, RULE_SCORE if listed is None else listed)

    results = {}
    chains = read_all_chains(doc, spans_key)
    for key, chain in distinct(chains, doc.vocab.strings, with_pattern_ids=is_scored).items():
        score = score_of(key, chain[0].score) if is_scored else None
        kb_id = linked.get(key) or chain[0].kb_id
        results[key] = changed(chain, kb_id=kb_id, score=score)
    return results


def given_scores(spans: SpanGroup | Sequence[Span]) -> list[float] | None:
    """RETURNS another component's scores: spancat's, or `span._.score` as GLiNER's sets it."""
    scores = getattr(spans, "attrs", {}).get("scores", [])
    if len(scores) != len(spans) and Span.has_extension("score"):
        scores = [span._.score for span in spans]
        if not all(isinstance(score, Real) and 0 < float(score) <= 1 for score in scores):
            return None
    return list(map(float, scores)) if len(scores) == len(spans) > 0 else None


def _has_scores(doc: Doc, spans_key: str) -> bool:
    group = doc.spans.get(spans_key)
    return (
        group is not None and "scores" in group.attrs and len(group.attrs["scores"]) <= len(group)
    )


def _linked_entities(doc: Doc, provenance: Provenance) -> dict[MentionKey, int]:
    """RETURNS the ids that an `entity_linker` or an `entity_ruler` wrote, to `doc.ents` alone."""
    linked = {}
    for entity in doc.ents:
        key = span_key(entity)
        no_news = {"", "NIL", *(claim.kb_id for claim in provenance.claims_on(key))}
        if entity.kb_id_ not in no_news:
            linked[key] = entity.kb_id
        elif entity.id_ not in no_news:
            linked[key] = entity.id
    return linked


def span_key(span: Span) -> MentionKey:
    """In characters."""
    return MentionKey((span.start_char, span.end_char), span.label_)


def distinct(
    chains: Iterable[Chain], strings: StringStore, *, with_pattern_ids: bool
) -> dict[MentionKey, Chain]:
    """Of equal mentions, the first score counts, and the first id unless a ruler has one."""
    merged: dict[MentionKey, Chain] = {}
    for chain in chains:
        key, new = chain_key(chain, strings), chain[0]
        if not key.is_continuous:  # its spans' ids are what holds the fragments together
            merged.setdefault(key, chain)
            continue
        new = with_pattern_id(new) if with_pattern_ids else new
        (span,) = merged.get(key, [new])
        kb_id = new.kb_id if new.kb_id and new.id else span.kb_id or new.kb_id
        score = new.score if span.score is None else span.score
        merged[key] = [span._replace(kb_id=kb_id, id=span.id or new.id, score=score)]
    return merged


def with_pattern_id(span: CharSpan) -> CharSpan:
    """Among results, a ruler's pattern id is a concept id."""
    is_named = span.id >= 2**32  # a string's hash, and not a number
    return span._replace(kb_id=span.kb_id or span.id) if is_named else span


def copy_ids_to_entities(doc: Doc, spans_key: str) -> None:
    """Give `doc.ents` the ids of the group, where a ruler's may have replaced the model's."""
    linked = {span_key(span): span.kb_id for span in doc.spans[spans_key] if span.kb_id}
    relinked = [
        Span(doc, entity.start, entity.end, entity.label, kb_id=kb_id, span_id=entity.id)
        for entity in doc.ents
        if (kb_id := linked.get(span_key(entity), entity.kb_id)) != entity.kb_id
    ]
    if relinked:
        doc.set_ents(relinked, default="unmodified")
