"""Writing a prediction to its Doc."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc, Span, SpanGroup

from ..spans.candidates import FORMAT_VERSION
from ..spans.deferred_group import DeferredGroup
from ..spans.details import RelationKey, write_details
from ..spans.discontinuous import MentionKey, pairs
from ..spans.groups import fragments_id
from ..spans.keys import ENTS, candidates_key, fragments_key
from ..spans.provenance import (
    OTHERS,
    Claim,
    is_predicted,
    mark_entities_as_predicted,
    read_provenance,
    write_sole_claims,
)
from ..spans.results import copy_ids_to_entities, span_key
from .decode import Prediction, Verdicts, without_overlaps
from .earlier_spans import put_back, read_earlier


def annotate(
    doc: Doc, spans_key: str, name: str, found: Prediction, *, overwrite: bool, set_ents: bool
) -> None:
    """Write the results of the component `name`, beside what others have written."""
    earlier = read_earlier(doc, spans_key, name, overwrite=overwrite)
    has_tags = doc.has_annotation(ENT_IOB)
    were_predicted = has_tags and is_predicted(doc, ENTS)
    if set_ents and earlier is not None:
        _remove_entities(doc, earlier.replaced)
    # Entities that the Doc has already may be gold, and stay so if the model adds none.
    n_given = len(doc.ents) if has_tags and not were_predicted else 0
    spans = write_results(doc, spans_key, found, name)
    entities = add_entities(doc, spans, doc.spans[spans_key].attrs["scores"]) if set_ents else []
    if earlier is not None:
        put_back(doc, spans_key, earlier)
        if set_ents:
            copy_ids_to_entities(doc, spans_key)
    if has_tags or earlier is not None:
        entities = list(doc.ents)
    if len(entities) > n_given or (set_ents and not n_given):
        mark_entities_as_predicted(doc, spans_key, entities)


def write_results(
    doc: Doc, spans_key: str, found: Prediction, name: str = "shact_spans"
) -> list[Span]:
    """Replace the Doc's groups. RETURNS the continuous spans."""
    starts, ends, add = found.words.tokens.item, found.words.ends.item, doc.vocab.strings.add
    spans, scores, fragments, fragment_scores = [], [], [], []
    in_chars: dict[MentionKey, MentionKey] = {}
    claims = {}
    for key, score in found.accepted.items():
        (cuts, label), kb_id = key, found.kb_ids.get(key, "")
        if len(cuts) == 2:
            span = Span(doc, starts(cuts[0]), ends(cuts[1] - 1), label, kb_id=kb_id or 0)
            in_chars[key] = MentionKey((span.start_char, span.end_char), label)
            spans.append(span)
            scores.append(score)
        else:
            parts = [Span(doc, starts(a), ends(b - 1), label, kb_id=kb_id) for a, b in pairs(cuts)]
            chars = tuple(cut for part in parts for cut in (part.start_char, part.end_char))
            in_chars[key] = MentionKey(chars, label)
            for part in parts:
                part.id = add(fragments_id(in_chars[key]))
            fragments += parts
            fragment_scores += [score] * len(parts)
        claims[in_chars[key]] = Claim(score, kb_id, found.kb_scores.get(key))

    doc.spans[spans_key] = SpanGroup(doc, name=spans_key, attrs={"scores": scores}, spans=spans)
    doc.spans.data.pop(group := fragments_key(spans_key), None)
    if found.paths is not None or fragments:
        attrs = {"scores": fragment_scores}
        doc.spans[group] = SpanGroup(doc, name=group, attrs=attrs, spans=fragments)
    attributes = found.attributes and {in_chars[key]: x for key, x in found.attributes.items()}
    relations = found.relations and {
        RelationKey(in_chars[head], in_chars[tail], label): score
        for (head, tail, label), score in found.relations.items()
    }
    write_details(doc, spans_key, attributes, relations)
    write_sole_claims(doc, spans_key, name, claims, attributes, relations)
    return spans


def _remove_entities(doc: Doc, mentions: set[MentionKey]) -> None:
    """Or they would keep the new ones out, and pass their ids on to the new mentions."""
    if stale := [entity for entity in doc.ents if span_key(entity) in mentions]:
        doc.set_ents([], outside=stale, default="unmodified")


def add_entities(doc: Doc, spans: list[Span], scores: list[float]) -> list[Span]:
    """Add a non-overlapping subset to `doc.ents`, beside those that are there. RETURNS it."""
    taken = set((doc.to_array(ENT_IOB) % 2).nonzero()[0].tolist())  # I is 1, B is 3
    default = "unmodified" if taken else "outside"
    by_key = {MentionKey((span.start, span.end), span.label_): span for span in spans}
    chosen = without_overlaps(dict(zip(by_key, scores, strict=True)), taken)
    entities = [by_key[key] for key in sorted(chosen)]
    doc.set_ents(entities, default=default)
    return entities


def drop_stale_candidates(doc: Doc, spans_key: str, name: str) -> None:
    """For a component that writes none: they are another run's, unless another model's too."""
    if not read_provenance(doc, spans_key).claims.keys() - {name, OTHERS}:
        doc.spans.pop(candidates_key(spans_key), None)


def write_candidates(
    doc: Doc, spans_key: str, found: Prediction, thresholds: Mapping[str, float], recall: float
) -> None:
    """In the format that `spans/candidates.py` describes.

    thresholds: of every label. recall: the one for redaction.
    """
    words, (firsts, lasts) = found.words, (found.spans - [0, 1]).T
    offsets = numpy.empty((len(firsts), 4), numpy.int32)
    offsets[:, 0], offsets[:, 1] = words.tokens[firsts], words.ends[lasts]
    offsets[:, 2], offsets[:, 3] = words.chars[firsts, 0], words.chars[lasts, 1]
    attrs: dict[str, Any] = {
        "format_version": FORMAT_VERSION,
        "labels": list(thresholds),
        "thresholds": list(thresholds.values()),
        "recall": recall,
        "alone": list(map(list, found.alone)),
    }
    if found.paths is not None:
        attrs["trails"] = _trails(found, attrs["labels"])
    # Copies, as a view would keep the arrays of the whole batch alive.
    distances = None if found.distances is None else found.distances.copy()
    columns = offsets[:, 2:], distances, ~found.pruned, found.verdicts
    DeferredGroup(doc, candidates_key(spans_key), offsets, partial(_with_lists, attrs, *columns))


def _trails(found: Prediction, labels: list[str]) -> list[list[Any]]:
    chars = found.words.chars
    return [
        [
            [chars.item(cut - i % 2, i % 2) for i, cut in enumerate(cuts)],
            [[labels.index(x), p, MentionKey(cuts, x) in found.accepted] for x, p in own.items()],
        ]
        for cuts, own in (found.paths or {}).items()
    ]


def _with_lists(
    attrs: dict[str, Any],
    chars: numpy.ndarray,
    distances: numpy.ndarray | None,
    is_scored: numpy.ndarray,
    verdicts: Verdicts,
) -> dict[str, Any]:
    return attrs | {
        "start_chars": chars[:, 0].tolist(),
        "end_chars": chars[:, 1].tolist(),
        "distances": None if distances is None else distances.tolist(),
        "scored": numpy.flatnonzero(is_scored).tolist(),
        "label_scores": list(map(list, zip(*(x.tolist() for x in verdicts), strict=True))),
    }
