"""Running a model over Docs of any length."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from heapq import nlargest
from itertools import pairwise
from operator import attrgetter
from typing import Any

import numpy
from spacy.tokens import Doc
from spacy.training import minibatch_by_words

from ..batching.arrays import Candidates, SearchPaths
from ..batching.collate import make_batch, segment_lengths, word_shifts
from ..batching.preprocess import PreparedDoc, open_docs
from ..batching.protocol import Predictor, Traits
from ..batching.schema import Schema
from ..batching.segments import inference_segments
from ..batching.windows import Window, group_windows, make_windows
from ..constants import MAX_FRAGMENTS
from ..spans.annotation import Annotation
from ..spans.details import Attributes, RelationKey
from ..spans.discontinuous import Cuts, MentionKey
from ..text.plain_text import PlainText
from ..text.words import Words
from .decode import Decoder, label_thresholds
from .terms.lexicon import Lexicon

_PROBE_PIECES = 192
_HELD_PASSES = 32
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
    paths: list[Cuts] | None = None  # sorted, if the model has learned discontinuous mentions
    scores: dict[MentionKey, float] = field(default_factory=dict)  # all that are worth keeping
    accepted: dict[MentionKey, float] = field(default_factory=dict)  # in reading order
    # For those that the rest of the Doc moved across their threshold: the score before.
    alone: dict[MentionKey, float] = field(default_factory=dict)
    kb_ids: dict[MentionKey, str] = field(default_factory=dict)
    kb_scores: dict[MentionKey, float] = field(default_factory=dict)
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
    traits = model.traits()
    with open_docs(docs, model, cross_paragraphs=cross_paragraphs) as prepared:
        run = _Run(model, traits, docs, precision)
        for doc, gold in zip(prepared, also_describe, strict=False):
            doc.gold = gold
        results: dict[PreparedDoc, Prediction] = {}
        for group in _groups(prepared, traits):
            results |= _predict_group(group, run, decoder, lexicon)
    return [results[doc] for doc in prepared]


def predict_without_labels(model: Predictor, docs: list[Doc]) -> list[Prediction]:
    """For Thinc's tools, which call a model by itself. Its labels are their numbers."""
    labels = tuple(map(str, range(model.traits().n_known_labels)))
    return predict(docs, model, Decoder(Schema(labels), label_thresholds({}, labels)))


def find_candidates(
    docs: list[Doc],
    model: Predictor,
    schema: Schema,
    *,
    precision: str = "fp32",
    cross_paragraphs: bool = False,
) -> list[tuple[Words, Candidates]]:
    """RETURNS the network's own scores, before the term list, the rules and the calibration."""
    with open_docs(docs, model, cross_paragraphs=cross_paragraphs) as prepared:
        run = _Run(model, model.traits(), docs, precision)
        found: dict[PreparedDoc, Candidates] = {}
        for group in _groups(prepared, run.traits):
            found |= run.read(group, schema)[0]
    return [(doc.words, found[doc]) for doc in prepared]


def _groups(docs: list[PreparedDoc], traits: Traits) -> Iterable[list[PreparedDoc]]:
    """A Doc is decoded once all its windows are read, so only so many are read together."""
    size = _HELD_PASSES * traits.pass_pieces
    return minibatch_by_words(docs, size, get_length=lambda doc: len(doc.words))


def _predict_group(
    docs: list[PreparedDoc], run: "_Run", decoder: Decoder, lexicon: Lexicon | None
) -> dict[PreparedDoc, Prediction]:
    traits, schema = run.traits, decoder.schema
    candidates, word_states = run.read(docs, schema)
    plains = {doc: PlainText(doc.words) for doc in docs if lexicon or decoder.rules}
    results = {}
    for doc in docs:
        found = candidates.pop(doc)
        if lexicon:
            lexicon.raise_scores(plains[doc], found, schema.labels)
        alone = decoder.follow_rules(plains[doc], found) if decoder.rules else {}
        results[doc] = result = decode(doc.words, found, decoder)
        result.alone = alone
        if lexicon:
            links = lexicon.link(plains[doc], result.accepted, decoder.link_threshold)
            for mention, link in links.items():
                result.kb_ids[mention], result.kb_scores[mention] = link
        result.attributes = {} if traits.has_details and schema.attribute_types else None
        result.relations = {} if traits.has_details and schema.relation_types else None
    if traits.has_details and (schema.attribute_types or schema.relation_types):
        _describe(word_states, results, run.model, decoder)
    return results


@dataclass
class _Run:
    model: Predictor
    traits: Traits
    docs: list[Doc]
    precision: str

    def read(
        self, docs: list[PreparedDoc], schema: Schema
    ) -> tuple[dict[PreparedDoc, Candidates], list[tuple[list[Window], Any]]]:
        """RETURNS each Doc's candidates, and each batch of windows with its words' states."""
        traits, windows = self.traits, []
        for doc in docs:
            boundaries = inference_segments(doc, traits.capacity, partial(self.probe, doc))
            windows += make_windows(doc, boundaries, traits.capacity, traits.context)
        parts: dict[PreparedDoc, dict[int, Candidates]] = {doc: {} for doc in docs}
        word_states = []
        for group, found in self.batches(windows):
            word_states.append((group, found.word_states))
            for window, own in zip(group, _split(group, found), strict=True):
                parts[window.doc][window.boundaries[0]] = own
        joined = {
            doc: _join([own for _, own in sorted(parts.pop(doc).items())], traits, schema)
            for doc in docs
        }
        return joined, word_states

    def batches(self, windows: list[Window]) -> Iterator[tuple[list[Window], Candidates]]:
        groups = list(group_windows(windows, self.traits))
        batches = (make_batch(group, self.traits, self.docs[0].vocab) for group in groups)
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
        if found.paths is not None:
            is_own = (first <= found.paths.cuts[:, 0]) & (found.paths.cuts[:, 0] < last)
            cuts, scores = found.paths.cuts[is_own], found.paths.scores[is_own]
            own.paths = SearchPaths(numpy.where(cuts < 0, -1, cuts - shift), scores)
        yield own


def decode(words: Words, found: Candidates, decoder: Decoder) -> Prediction:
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

    part = Prediction(words, found.spans, found.pruned, found.distances)
    part.scores = kept(found.spans, found.scores)
    if found.paths is not None:
        scores = dict(sorted(kept(found.paths.cuts, found.paths.scores).items()))
        walked = {tuple(cut for cut in row if cut >= 0) for row in found.paths.cuts.tolist()}
        # Those that led nowhere are kept too: they explain a miss.
        part.paths = sorted(walked - {cuts[:-1] for cuts in walked} | {m.cuts for m in scores})
        part.scores |= scores
    part.accepted = decoder.accept(part.scores)
    return part


def _describe(
    batches: list[tuple[list[Window], Any]],
    results: dict[PreparedDoc, Prediction],
    model: Predictor,
    decoder: Decoder,
) -> None:
    """Add attributes and relations to the results. batches: each with its words' states."""
    ordered = {doc: sorted(result.accepted) for doc, result in results.items()}
    for windows, states in batches:
        owners: dict[MentionKey, tuple[Prediction, MentionKey]] = {}  # by the batch's words
        described = {}
        for window, shift in zip(windows, word_shifts(windows), strict=True):
            result, mentions, gold = results[window.doc], ordered[window.doc], window.doc.gold
            for bounds in pairwise(window.boundaries):
                first, last = (bisect_left(mentions, i, key=lambda m: m.start) for i in bounds)
                scores = {mention: result.accepted[mention] for mention in mentions[first:last]}
                given = gold.within(*bounds) if gold else []
                scores |= {mention: 1.0 for mention in given if mention.label in decoder.thresholds}
                for mention in nlargest(_MOST_DESCRIBED, scores, key=scores.__getitem__):
                    owners[key := mention.moved(shift)] = result, mention
                    described[key] = scores[mention]
        if not owners:
            continue
        attributes, relations = decoder.describe(model, states, described, segment_lengths(windows))
        for key, values in attributes.items():
            result, mention = owners[key]
            result.attributes[mention] = values  # type: ignore[index]
        for (head, tail, label), score in relations.items():
            result, mention = owners[head]
            result.relations[RelationKey(mention, owners[tail][1], label)] = score  # type: ignore[index]


def _join(parts: list[Candidates], traits: Traits, schema: Schema) -> Candidates:
    """parts: of one Doc's windows, in reading order. An empty Doc has none."""

    def joined(owners: list, name: str, dtype: type, *shape: int) -> numpy.ndarray:
        return numpy.concatenate([numpy.zeros((0, *shape), dtype), *map(attrgetter(name), owners)])

    n_labels, paths = len(schema.labels), [part.paths for part in parts]
    found = Candidates(
        joined(parts, "spans", int, 2),
        joined(parts, "scores", numpy.float32, n_labels),
        joined(parts, "pruned", bool),
        joined(parts, "distances", numpy.float32) if traits.has_tree else None,
    )
    if traits.has_discontinuous:
        cuts = joined(paths, "cuts", int, 2 * MAX_FRAGMENTS)
        found.paths = SearchPaths(cuts, joined(paths, "scores", numpy.float32, n_labels))
    return found
