"""Writing a prediction to its Doc."""

from collections.abc import Mapping
from typing import Any

import numpy
from spacy.attrs import ENT_IOB, IDX, LENGTH
from spacy.tokens import Doc, Span, SpanGroup

from ..spans.candidates import FORMAT_VERSION
from ..spans.discontinuous import Cuts, MentionKey, pairs
from ..spans.keys import ENTS, candidates_key
from ..spans.mentions import Mention, Relation, mention_key, write_mentions
from ..spans.provenance import (
    OTHERS,
    Claim,
    is_predicted,
    mark_entities_as_predicted,
    read_provenance,
    write_claims,
)
from ..spans.results import copy_ids_to_entities, span_key
from .decode import without_overlaps
from .earlier_spans import put_back, read_earlier
from .predict import Prediction


def annotate(
    doc: Doc, spans_key: str, name: str, found: Prediction, *, overwrite: bool, set_ents: bool
) -> None:
    """Write the results of the component `name`, beside what others have written."""
    earlier = read_earlier(doc, spans_key, name, overwrite=overwrite)
    were_predicted = is_predicted(doc, ENTS)
    if set_ents and earlier is not None:
        _remove_entities(doc, earlier.replaced)
    # Entities that the Doc has already may be gold, and stay so if the model adds none.
    n_given = 0 if were_predicted else len(doc.ents)
    write_results(doc, spans_key, found, name)
    if set_ents:
        add_entities(doc, doc.spans[spans_key])
    if earlier is not None:
        put_back(doc, spans_key, earlier)
        if set_ents:
            copy_ids_to_entities(doc, spans_key)
    if len(doc.ents) > n_given or (set_ents and not n_given):
        mark_entities_as_predicted(doc, spans_key)


def write_results(doc: Doc, spans_key: str, found: Prediction, name: str = "shact_spans") -> None:
    starts, ends = found.words.tokens, found.words.ends
    mentions = {
        key: Mention(
            key.label,
            score,
            [Span(doc, starts[start], ends[end - 1]) for start, end in pairs(key.cuts)],
            kb_id=found.kb_ids.get(key),
            attributes=(found.attributes or {}).get(key, {}),
            kb_score=found.kb_scores.get(key),
        )
        for key, score in found.accepted.items()
    }
    links = [
        Relation(mentions[head], mentions[tail], label, score)
        for (head, tail, label), score in (found.relations or {}).items()
    ]
    write_mentions(
        doc,
        spans_key,
        list(mentions.values()),
        None if found.relations is None else links,
        has_fragments=found.paths is not None,
        has_attributes=found.attributes is not None,
        attrs={"scores": []},
    )
    claims = {
        mention_key(mention): Claim(mention.score, mention.kb_id or "", mention.kb_score)
        for mention in mentions.values()
    }
    write_claims(doc, spans_key, {name: claims})


def _remove_entities(doc: Doc, mentions: set[MentionKey]) -> None:
    """Or they would keep the new ones out, and pass their ids on to the new mentions."""
    if stale := [entity for entity in doc.ents if span_key(entity) in mentions]:
        doc.set_ents([], outside=stale, default="unmodified")


def add_entities(doc: Doc, group: SpanGroup) -> None:
    """Add a non-overlapping subset to `doc.ents`, beside the entities that are there."""
    taken = set(numpy.flatnonzero(doc.to_array(ENT_IOB) % 2 == 1).tolist())  # I is 1, B is 3
    default = "unmodified" if taken else "outside"
    spans = {MentionKey((span.start, span.end), span.label_): span for span in group}
    scores = dict(zip(spans, group.attrs["scores"], strict=True))
    doc.set_ents([spans[key] for key in without_overlaps(scores, taken)], default=default)


def drop_stale_candidates(doc: Doc, spans_key: str, name: str) -> None:
    """For a component that writes none: they are another run's, unless another model's too."""
    if not read_provenance(doc, spans_key).claims.keys() - {name, OTHERS}:
        doc.spans.pop(candidates_key(spans_key), None)


def write_candidates(
    doc: Doc, spans_key: str, found: Prediction, thresholds: Mapping[str, float]
) -> None:
    """In the format that `spans/candidates.py` describes. thresholds: of every label."""
    labels = {label: number for number, label in enumerate(thresholds)}
    starts, lengths = doc.to_array([IDX, LENGTH]).reshape(-1, 2).T
    edges = starts[found.words.tokens], (starts + lengths)[found.words.ends - 1]  # by word
    rows = {(start, end): row for row, (start, end) in enumerate(found.spans.tolist())}
    label_scores = []
    by_path: dict[Cuts, list[list[Any]]] = {cuts: [] for cuts in found.paths or []}
    for mention, score in found.scores.items():
        verdict = [labels[mention.label], score, mention in found.accepted]
        if mention.is_continuous:
            label_scores.append([rows[mention.start, mention.end], *verdict])
        else:
            by_path[mention.cuts].append(verdict)
    group = SpanGroup(doc, name=candidates_key(spans_key))
    group.attrs = {
        "format_version": FORMAT_VERSION,
        "start_chars": edges[0][found.spans[:, 0]].tolist(),
        "end_chars": edges[1][found.spans[:, 1] - 1].tolist(),
        "distances": None if found.distances is None else found.distances.tolist(),
        "scored": numpy.flatnonzero(~found.pruned).tolist(),
        "labels": list(labels),
        "thresholds": list(thresholds.values()),
        "label_scores": label_scores,
        "alone": [[rows[m.start, m.end], labels[m.label], x] for m, x in found.alone.items()],
    }
    if found.paths is not None:
        group.attrs["trails"] = [
            [[int(edges[i % 2][cut - i % 2]) for i, cut in enumerate(cuts)], verdicts]
            for cuts, verdicts in by_path.items()
        ]
    for start, end in found.words.token_spans(found.spans).tolist():
        group.append(Span(doc, start, end))
    doc.spans[group.name] = group
