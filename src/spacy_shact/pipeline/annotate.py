"""From scores to the spans that users see."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc, Span, SpanGroup

from ..errors import ShactError, check_range
from ..spans.char_spans import TokenOffsets
from ..spans.discontinuous import pairs
from ..spans.groups import (
    RULE_SCORE,
    distinct,
    distinct_chains,
    fragments_key,
    read_entries,
    write_entries,
)
from .predict import Found

DEFAULT_THRESHOLD = 0.5
Threshold = float | dict[str, float]


def check_threshold(threshold: Threshold) -> None:
    if isinstance(threshold, Mapping):
        for label, value in threshold.items():
            check_range(f"threshold.{label}", value, 0, 1)
    else:
        check_range("threshold", threshold, 0, 1)


def label_thresholds(threshold: Threshold, labels: tuple[str, ...]) -> numpy.ndarray:
    """RETURNS (n_labels,). A label that a dict leaves out gets the default."""
    if not isinstance(threshold, Mapping):
        return numpy.full(len(labels), float(threshold))
    if unknown := sorted(set(threshold) - set(labels)):
        raise ShactError(
            f"The setting 'threshold' names {unknown}, which the model has no label for. "
            f"Use its labels: {list(labels)}."
        )
    return numpy.array([threshold.get(label, DEFAULT_THRESHOLD) for label in labels], dtype=float)


def write_spans(
    doc: Doc, spans_key: str, found: Found, labels: tuple[str, ...], thresholds: numpy.ndarray
) -> None:
    """thresholds (n_labels,)."""
    accepted = found.accepted(thresholds)
    offsets = found.spans[found.score_spans[accepted]].tolist()
    spans = [
        Span(doc, start, end, labels[label])
        for (start, end), label in zip(offsets, found.score_labels[accepted].tolist(), strict=True)
    ]
    scores = found.scores[accepted].tolist()
    doc.spans[spans_key] = SpanGroup(doc, name=spans_key, spans=spans, attrs={"scores": scores})


def write_fragments(
    doc: Doc, spans_key: str, found: Found, labels: tuple[str, ...], thresholds: numpy.ndarray
) -> None:
    """A mention's id is made of its characters, so that ids stay apart when Docs are joined."""
    key = fragments_key(spans_key)
    if found.trails is None:
        doc.spans.pop(key, None)  # gold, or another run's results
        return
    spans, scores = [], []
    for cuts, by_label in found.trails:
        for label, score in by_label.items():
            if score >= thresholds[label]:
                parts = [doc[start:end] for start, end in pairs(cuts)]
                name = f"{labels[label]} " + ";".join(f"{p.start_char} {p.end_char}" for p in parts)
                spans += [Span(doc, p.start, p.end, labels[label], span_id=name) for p in parts]
                scores += [score] * len(parts)
    doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs={"scores": scores})


@contextmanager
def keeping_earlier_spans(doc: Doc, spans_key: str) -> Iterator[None]:
    """Put back what the groups held before the results were written, each mention once."""
    keys = [key for key in (spans_key, fragments_key(spans_key)) if key in doc.spans]
    earlier = {key: doc.spans[key] for key in keys}
    yield
    for key, group in earlier.items():
        ours = doc.spans.setdefault(key)
        entries = read_entries(ours) + read_entries(group)
        ours.attrs = {**group.attrs, **ours.attrs}
        if key == spans_key:
            entries = distinct(entries, RULE_SCORE)
        else:
            entries = distinct_chains(entries, RULE_SCORE)
        write_entries(ours, entries, TokenOffsets(doc))


def add_entities(doc: Doc, group: SpanGroup) -> None:
    """Add the flat choice, higher score first and then the longer span, to `doc.ents`."""
    taken = bytearray((doc.to_array(ENT_IOB) % 2 == 1).tobytes())  # I is 1; B and blocked are 3
    default = "unmodified" if any(taken) else "outside"
    chosen = []
    ranked = zip(group.attrs["scores"], group, strict=True)
    for _, span in sorted(ranked, key=lambda pair: (-pair[0], -len(pair[1]))):
        if not any(taken[span.start : span.end]):
            taken[span.start : span.end] = b"\1" * len(span)
            chosen.append(span)
    doc.set_ents(chosen, default=default)
