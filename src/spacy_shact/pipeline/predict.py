"""Running a model over Docs of any length."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from heapq import nlargest
from itertools import groupby, pairwise
from typing import Any

import numpy
from spacy.tokens import Doc

from ..batching.arrays import Candidates, Trails
from ..batching.collate import make_batch, segment_lengths, word_shifts
from ..batching.preprocess import PreparedDoc, prepare
from ..batching.protocol import Predictor, Traits
from ..batching.segments import inference_segments
from ..batching.windows import Window, group_windows, make_windows
from ..spans.annotation import Annotation
from ..spans.details import Attributes, RelationKey
from ..spans.discontinuous import Cuts, MentionKey
from ..text.plain_text import PlainText
from ..text.words import Words
from .decode import Decoder
from .terms.lexicon import Lexicon

_PROBE_PIECES = 192
# Pairs grow with the square of a segment's mentions, of which a threshold of 0 gives thousands.
_MOST_DESCRIBED = 256


@dataclass
class Prediction:
    """All that a model says of one Doc, in its `words`."""

    words: Words
    # The candidates: parents before their children, in reading order.
    spans: numpy.ndarray  # (n_spans, 2)
    pruned: numpy.ndarray  # (n_spans,)
    distances: numpy.ndarray | None  # (n_spans,), if the spans are the nodes of trees
    trails: list[Cuts] | None = None  # sorted, if the model has learned discontinuous mentions
    scores: dict[MentionKey, float] = field(default_factory=dict)  # all that are worth keeping
    accepted: dict[MentionKey, float] = field(default_factory=dict)  # in reading order
    kb_ids: dict[MentionKey, str] = field(default_factory=dict)
    # Each of these two is None unless the model has learned its kind.
    attributes: dict[MentionKey, Attributes] | None = None
    relations: dict[RelationKey, float] | None = None


def predict(
    docs: list[Doc],
    model: Predictor,
    decoder: Decoder,
    *,
    precision: str = "fp32",
    cross_paragraphs: bool = False,
    also_describe: Sequence[Annotation] = (),
    lexicon: Lexicon | None = None,
) -> list[Prediction]:
    """Windows never mix Docs, so no Doc affects another.

    also_describe: for each Doc, more mentions that are to get attributes and relations.
    """
    traits, schema = model.traits(), decoder.schema
    has_details = traits.has_details and bool(schema.attribute_types or schema.relation_types)
    with prepare(docs, model, (), cross_paragraphs) as (prepared, shared_states):
        run = _Run(model, traits, docs, shared_states, precision)
        windows = []
        for doc, gold in zip(prepared, also_describe, strict=False):
            doc.gold = gold
        for doc in prepared:
            boundaries = inference_segments(doc, traits.capacity, partial(run.probe, doc))
            windows += make_windows(doc, boundaries, traits.capacity, traits.context)
        parts: dict[PreparedDoc, dict[int, Prediction]] = {doc: {} for doc in prepared}
        plains = {doc: PlainText(doc.words) for doc in prepared} if lexicon else {}
        hints = {doc: lexicon.hints(plains[doc], schema.labels) for doc in plains if lexicon}
        for group, found in run.batches(windows):
            by_window = list(zip(group, _split(group, found), strict=True))
            for window, candidates in by_window if hints else []:
                hints[window.doc].apply(candidates, window.words)
            decoded = [_decode(window, candidates, decoder) for window, candidates in by_window]
            if has_details:
                _describe(group, decoded, found.word_states, model, decoder)
            for window, part in zip(group, decoded, strict=True):
                parts[window.doc][window.boundaries[0]] = part
    results = [
        _join(doc.words, [own[first] for first in sorted(own)], traits, decoder)
        for doc, own in parts.items()
    ]
    if lexicon:
        for result, plain in zip(results, plains.values(), strict=True):
            result.kb_ids = lexicon.link(plain, result.accepted)
    return results


@dataclass
class _Run:
    model: Predictor
    traits: Traits
    docs: list[Doc]
    shared_states: Any
    precision: str

    def batches(self, windows: list[Window]) -> Iterator[tuple[list[Window], Candidates]]:
        groups = list(group_windows(windows, self.traits))
        batches = (
            make_batch(group, self.traits, self.docs[0].vocab, self.shared_states)
            for group in groups
        )
        return zip(groups, self.model.find(batches, self.precision), strict=True)

    def probe(self, doc: PreparedDoc, start: int, end: int) -> tuple[numpy.ndarray, numpy.ndarray]:
        """Read a long stretch in overlapping windows, to learn where it can be cut."""
        offsets = doc.pieces.offsets
        size = min(_PROBE_PIECES, self.traits.capacity)
        windows, first, last = [], start, start
        while last < end:
            reach = int(offsets.searchsorted(offsets[first] + size, side="right")) - 1
            last = min(max(reach, first + 1), end)
            windows.append(Window(doc, [first, last], int(offsets[first]), int(offsets[last])))
            first = max(first + 1, last - (last - first) // 4)
        widths, covered = numpy.zeros((2, end + 1 - start))
        margins = numpy.zeros(end + 1 - start)  # a gap's width is read where it is most central
        for group, whole in self.batches(windows):
            for window, found in zip(group, _split(group, whole), strict=True):
                spans, scores = found.spans - start, found.scores.max(axis=1)
                for row in numpy.flatnonzero(scores > 0.05):
                    inner = covered[spans[row, 0] + 1 : spans[row, 1]]
                    numpy.maximum(inner, scores[row], out=inner)
                if found.distances is not None:
                    # A merge is followed by its left child, which ends at the gap that it closes.
                    merges = numpy.flatnonzero(spans[:, 1] - spans[:, 0] > 1)
                    gaps = spans[merges + 1, 1]
                    margin = numpy.abs(gaps[:, None] + start - window.boundaries).min(axis=1)
                    better = margin > margins[gaps]
                    margins[gaps[better]] = margin[better]
                    widths[gaps[better]] = found.distances[merges[better]]
        return widths, covered


def _split(windows: list[Window], found: Candidates) -> Iterator[Candidates]:
    """Yield each window's candidates in reading order, in the words of its Doc."""
    order = numpy.lexsort((-found.spans[:, 1], found.spans[:, 0]))
    starts = found.spans[order, 0]
    for window, shift in zip(windows, word_shifts(windows), strict=True):
        first, last = window.boundaries[0] + shift, window.boundaries[-1] + shift
        rows = order[slice(*starts.searchsorted([first, last]))]
        distances = None if found.distances is None else found.distances[rows]
        own = Candidates(
            found.spans[rows] - shift, found.scores[rows], found.pruned[rows], distances
        )
        if found.trails is not None:
            is_own = (first <= found.trails.cuts[:, 0]) & (found.trails.cuts[:, 0] < last)
            cuts, scores = found.trails.cuts[is_own], found.trails.scores[is_own]
            own.trails = Trails(numpy.where(cuts < 0, -1, cuts - shift), scores)
        yield own


def _decode(window: Window, found: Candidates, decoder: Decoder) -> Prediction:
    labels, floor = decoder.schema.labels, decoder.floor

    def kept(cuts: numpy.ndarray, raw: numpy.ndarray) -> dict[MentionKey, float]:
        rows, columns = raw.nonzero()
        scores = decoder.adjust(raw[rows, columns])
        is_kept = (scores >= floor) & (scores > 0)
        table = (part[is_kept].tolist() for part in (cuts[rows], columns, scores))
        return {
            MentionKey(tuple(cut for cut in row if cut >= 0), labels[label]): score
            for row, label, score in zip(*table, strict=True)
        }

    part = Prediction(window.doc.words, found.spans, found.pruned, found.distances)
    part.scores = kept(found.spans, found.scores)
    if found.trails is not None:
        scores = dict(sorted(kept(found.trails.cuts, found.trails.scores).items()))
        walked = {tuple(cut for cut in row if cut >= 0) for row in found.trails.cuts.tolist()}
        # Those that led nowhere are kept too: they explain a miss.
        part.trails = sorted(walked - {cuts[:-1] for cuts in walked} | {m.cuts for m in scores})
        part.scores |= scores
    part.accepted = decoder.accept(part.scores)
    return part


def _describe(
    windows: list[Window], parts: list[Prediction], states: Any, model: Predictor, decoder: Decoder
) -> None:
    """Give the parts of one batch their attributes and relations."""
    owners: dict[MentionKey, tuple[Prediction, MentionKey]] = {}  # by the batch's words
    for window, part, shift in zip(windows, parts, word_shifts(windows), strict=True):
        part.attributes, part.relations, scores = {}, {}, dict(part.accepted)
        if gold := window.doc.gold:
            given = (m for bounds in pairwise(window.boundaries) for m in gold.within(*bounds))
            scores |= {mention: 1.0 for mention in given if mention.label in decoder.thresholds}
        segment_of = partial(bisect_right, window.boundaries)
        for _, in_segment in groupby(sorted(scores), key=lambda m: segment_of(m.start)):
            for mention in nlargest(_MOST_DESCRIBED, in_segment, key=scores.__getitem__):
                owners[mention.moved(shift)] = part, mention
    if not owners:
        return
    attributes, relations = decoder.describe(
        model, states, sorted(owners), segment_lengths(windows)
    )
    for key, values in attributes.items():
        part, mention = owners[key]
        part.attributes[mention] = values  # type: ignore[index]
    for (head, tail, label), score in relations.items():
        part, mention = owners[head]
        part.relations[RelationKey(mention, owners[tail][1], label)] = score  # type: ignore[index]


def _join(words: Words, parts: list[Prediction], traits: Traits, decoder: Decoder) -> Prediction:
    def joined(name: str, dtype: type) -> numpy.ndarray:
        arrays = [getattr(part, name) for part in parts]
        return numpy.concatenate(arrays) if arrays else numpy.zeros(0, dtype)

    def merged(name: str) -> dict:
        return {key: value for part in parts for key, value in getattr(part, name).items()}

    schema = decoder.schema
    return Prediction(
        words,
        spans=joined("spans", int).reshape(-1, 2),
        pruned=joined("pruned", bool),
        distances=joined("distances", float) if traits.has_tree else None,
        trails=[t for p in parts for t in p.trails or []] if traits.has_discontinuous else None,
        scores=merged("scores"),
        accepted=merged("accepted"),
        attributes=merged("attributes") if traits.has_details and schema.attribute_types else None,
        relations=merged("relations") if traits.has_details and schema.relation_types else None,
    )
