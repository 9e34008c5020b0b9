"""Running a model over Docs of any length."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy
from spacy.tokens import Doc
from spacy.vocab import Vocab
from torch import Tensor

from ..batching.collate import make_batch
from ..batching.preprocess import read_words
from ..batching.protocol import SpanFinder, Traits
from ..batching.segments import inference_segments
from ..batching.windows import Text, Window, group_windows, make_windows
from ..constants import SCORE_FLOOR
from ..models.base.batch import Candidates, Trails
from ..spans.discontinuous import Cuts
from ..text.words import Words

_PROBE_PIECES = 192

Adjust = Callable[[numpy.ndarray], numpy.ndarray]


@dataclass
class Found:
    """A Doc's candidates, parents before their children, in reading order."""

    spans: numpy.ndarray  # (n_spans, 2): token offsets
    pruned: numpy.ndarray  # (n_spans,)
    distances: numpy.ndarray | None  # (n_spans,), if the spans are the nodes of trees
    # The scores worth keeping, each (n_scores,), by span and then label.
    score_spans: numpy.ndarray
    score_labels: numpy.ndarray
    scores: numpy.ndarray
    # If the model knows gaps: each trail's cuts in tokens, in order, with its scores by label.
    trails: list[tuple[Cuts, dict[int, float]]] | None = None

    def accepted(self, thresholds: numpy.ndarray) -> numpy.ndarray:
        """thresholds (n_labels,). RETURNS (n_scores,): which of the scores pass theirs."""
        return self.scores >= thresholds[self.score_labels]


@dataclass
class _Run:
    model: SpanFinder
    traits: Traits
    vocab: Vocab
    texts: list[Text]
    shared_states: Tensor | None
    precision: str

    def candidates(
        self, windows: list[Window], adjust: Adjust = numpy.asarray
    ) -> Iterator[tuple[Window, Candidates]]:
        """Yield each window's candidates, with spans in the words of its Doc."""
        groups = list(group_windows(windows, self.traits))
        batches = (
            make_batch(group, self.texts, self.traits, self.vocab, self.shared_states)
            for group in groups
        )
        results = self.model.find(batches, self.precision)
        for group, found in zip(groups, results, strict=True):
            scores = adjust(found.scores)
            order = numpy.lexsort((-found.spans[:, 1], found.spans[:, 0]))
            firsts = numpy.cumsum([0, *(w.boundaries[-1] - w.boundaries[0] for w in group)])
            parts = numpy.split(order, found.spans[order, 0].searchsorted(firsts[1:-1]))
            trails = found.trails and Trails(found.trails.cuts, adjust(found.trails.scores))
            for window, first, rows in zip(group, firsts, parts, strict=False):
                spans = found.spans[rows] + (window.boundaries[0] - first)
                distances = None if found.distances is None else found.distances[rows]
                own = trails and _trails_in(window, first, trails)
                yield window, Candidates(spans, scores[rows], found.pruned[rows], distances, own)

    def probe(self, text: int, start: int, end: int) -> tuple[numpy.ndarray, numpy.ndarray]:
        """Read a long stretch in overlapping windows, to learn where it can be cut."""
        offsets = self.texts[text].pieces.offsets
        size = min(_PROBE_PIECES, self.traits.capacity)
        windows, first, last = [], start, start
        while last < end:
            reach = int(offsets.searchsorted(offsets[first] + size, side="right")) - 1
            last = min(max(reach, first + 1), end)
            windows.append(Window(text, [first, last], int(offsets[first]), int(offsets[last])))
            first = max(first + 1, last - (last - first) // 4)

        widths, covered = numpy.zeros((2, end + 1 - start))
        margins = numpy.zeros(end + 1 - start)  # a gap's width is read where it is most central
        for window, found in self.candidates(windows):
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


def _trails_in(window: Window, first: int, trails: Trails) -> Trails:
    """first: the number that the window's first word has in the batch."""
    starts = trails.cuts[:, 0] - first
    rows = (starts >= 0) & (starts < window.boundaries[-1] - window.boundaries[0])
    cuts = trails.cuts[rows]
    return Trails(
        numpy.where(cuts < 0, -1, cuts + window.boundaries[0] - first), trails.scores[rows]
    )


def _keep_trails(trails: Trails, words: Words, floor: float) -> list[tuple[Cuts, dict[int, float]]]:
    """Keep those with a score, and those that led nowhere: they explain a miss."""
    kept = {}
    for cuts, scores in zip(trails.cuts.tolist(), trails.scores, strict=True):
        in_tokens = tuple(
            int(words.ends[cut - 1] if i % 2 else words.tokens[cut])
            for i, cut in enumerate(cuts)
            if cut >= 0
        )
        labels = numpy.flatnonzero((scores >= floor) & (scores > 0)).tolist()
        kept[in_tokens] = {label: float(scores[label]) for label in labels}
    went_on = {cuts[:-1] for cuts in kept}
    return [(cuts, kept[cuts]) for cuts in sorted(kept) if kept[cuts] or cuts not in went_on]


def find_candidates(
    docs: list[Doc],
    model: SpanFinder,
    vocab: Vocab,
    *,
    precision: str = "fp32",
    adjust: Adjust = numpy.asarray,
    floor: float = SCORE_FLOOR,
    cross_paragraphs: bool = False,
) -> list[Found]:
    """Windows never mix Docs, so no Doc affects another.

    adjust: from the model's scores to those that users see. floor: the lowest of those to keep.
    """
    words = [read_words(doc, model, cross_paragraphs=cross_paragraphs) for doc in docs]
    traits = model.traits()
    capacity = traits.capacity
    with model.read(docs, [w.texts for w in words], [w.tokens for w in words], False) as reading:
        texts = [Text(*pair) for pair in zip(words, reading.pieces, strict=True)]
        run = _Run(model, traits, vocab, texts, reading.shared_states, precision)
        windows = []
        for i, text in enumerate(texts):
            offsets = text.pieces.offsets
            boundaries = inference_segments(text.words, offsets, capacity, partial(run.probe, i))
            windows += make_windows(i, boundaries, offsets, capacity, traits.context)
        parts: list[dict[int, Found]] = [{} for _ in docs]
        for window, found in run.candidates(windows, adjust):
            spans = words[window.text].token_spans(found.spans)
            scores = found.scores
            rows, labels = numpy.nonzero((scores >= floor) & (scores > 0))
            trails = None
            if found.trails is not None:
                trails = _keep_trails(found.trails, words[window.text], floor)
            parts[window.text][window.boundaries[0]] = Found(
                spans, found.pruned, found.distances, rows, labels, scores[rows, labels], trails
            )
    return [_join([part[first] for first in sorted(part)], traits) for part in parts]


def _join(parts: list[Found], traits: Traits) -> Found:
    if len(parts) == 1:
        return parts[0]

    def joined(arrays: list, dtype: type) -> numpy.ndarray:
        return numpy.concatenate(arrays) if arrays else numpy.zeros(0, dtype)

    firsts = numpy.cumsum([0, *(len(part.spans) for part in parts)])
    return Found(
        spans=joined([part.spans for part in parts], int).reshape(-1, 2),
        pruned=joined([part.pruned for part in parts], bool),
        distances=joined([part.distances for part in parts], float) if traits.has_tree else None,
        score_spans=joined([p.score_spans + n for p, n in zip(parts, firsts, strict=False)], int),
        score_labels=joined([part.score_labels for part in parts], int),
        scores=joined([part.scores for part in parts], float),
        trails=[t for part in parts for t in part.trails or []] if traits.has_gaps else None,
    )
