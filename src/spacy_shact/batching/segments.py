"""Cutting a Doc into segments, each of which one tree covers.

Segments are given by their boundaries: (n_segments + 1,) word offsets, from 0 to
n_words. Arrays about gaps are (n_words + 1,), entry i for the gap before word i.
"""

from collections.abc import Callable
from itertools import pairwise

import numpy

from ..text.sentencizer import FULL_STOPS
from ..text.words import Words
from .preprocess import PreparedDoc

# Where a span is at least this likely, a cut is a last resort.
_LIKELY = 0.1
# What counts against a gap, whose width in the tree (0 to 2) counts for it.
_COST_OF_SPAN = 4
_COST_OF_SLIVER = 1  # a part of less than an eighth of a window leaves its words without context

# Looks at the words from start to end. Returns, per gap of that stretch, its width in
# the tree (0 to 2) and the highest score of a span that covers it (0 to 1).
Probe = Callable[[int, int], tuple[numpy.ndarray, numpy.ndarray]]


def inference_segments(doc: PreparedDoc, capacity: int, probe: Probe) -> numpy.ndarray:
    return _cut(doc.words.starts_sentence, doc.words, doc.pieces.offsets, capacity, probe)


def training_segments(doc: PreparedDoc, capacity: int) -> numpy.ndarray:
    """The gold stands in for the model's guess, and overrules sentence marks."""
    words, piece_offsets = doc.words, doc.pieces.offsets
    covered = numpy.zeros(len(words) + 1)
    for mention in doc.gold.mentions if doc.gold else []:
        if piece_offsets[mention.end] - piece_offsets[mention.start] <= capacity:
            covered[mention.start + 1 : mention.end] = 1

    def probe(start: int, end: int) -> tuple[numpy.ndarray, numpy.ndarray]:
        return numpy.zeros(end + 1 - start), covered[start : end + 1]

    starts = words.starts_sentence & (covered[:-1] == 0)
    return _cut(starts, words, piece_offsets, capacity, probe)


def _cut(
    starts: numpy.ndarray, words: Words, offsets: numpy.ndarray, capacity: int, probe: Probe
) -> numpy.ndarray:
    boundaries = numpy.concatenate([starts.nonzero()[0], [len(words)]])
    if offsets[-1] - offsets[0] <= capacity:
        return boundaries
    cuts = []
    for segment in numpy.flatnonzero(numpy.diff(offsets[boundaries]) > capacity).tolist():
        start, end = boundaries[segment : segment + 2].tolist()
        texts, pieces = words.texts[start:end], offsets[start : end + 1]
        cuts += [start + cut for cut in _cut_stretch(texts, pieces, capacity, *probe(start, end))]
    return numpy.union1d(boundaries, cuts) if cuts else boundaries


def _cut_stretch(
    texts: list[str],
    offsets: numpy.ndarray,
    capacity: int,
    widths: numpy.ndarray,
    covered: numpy.ndarray,
) -> list[int]:
    """Cut a stretch that is too long for a window, in time linear in its length.

    Full stops outside any span come first: they give the sentence-sized parts that
    models are most accurate on. What is still too long is cut at its widest gaps.
    """
    covered = numpy.where(covered >= _LIKELY, covered, 0)
    stops = [
        gap
        for gap in range(1, len(texts))
        if texts[gap - 1] in FULL_STOPS
        and not covered[gap]
        and not texts[gap][0].islower()
        and texts[gap] not in FULL_STOPS
    ]
    merits = widths - _COST_OF_SPAN * (covered > 0) - covered
    cuts = list(stops)
    for start, end in pairwise([0, *stops, len(texts)]):
        while offsets[end] - offsets[start] > capacity:
            last = int(offsets.searchsorted(offsets[start] + capacity, side="right")) - 1
            options = numpy.arange(last, start, -1)  # of equal gaps, the furthest wins
            shorter_side = numpy.minimum(
                offsets[options] - offsets[start], offsets[end] - offsets[options]
            )
            is_sliver = shorter_side < capacity / 8
            start = int(options[(merits[options] - _COST_OF_SLIVER * is_sliver).argmax()])
            cuts.append(start)
    return cuts
