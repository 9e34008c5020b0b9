"""Discontinuous mentions, found by a beam search over the cuts between words.

    | renal | or hepatic | failure |        the path (0, 1, 3, 4), then a label
    0       1            3         4

A path starts at any word. Each step looks at the next `REACH` cuts, and scores each on its
own, so paths branch, and mentions share words freely. Only likely paths go on, and at most
one for each word of the segment: the cost is linear in the segment's length. No fragment has
to be a candidate of the architecture that finds the continuous spans.

All index arithmetic is here. A model gives the scores, and keeps its states to itself.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

import numpy
from numpy import ndarray

from ..constants import MAX_FRAGMENTS, REACH
from .arrays import SearchPaths
from .layout import Rows

GOES_ON = 0.06  # the score that a path needs
STEP_KINDS = GAP, FIRST_FRAGMENT, LATER_FRAGMENT = range(3)  # what a step passes over

_State = TypeVar("_State")


@dataclass
class Steps:
    """Each takes a path from its last cut to a new one. All are (n_steps,)."""

    parents: ndarray  # the path's row in the level before
    old_cuts: ndarray
    new_cuts: ndarray
    words: ndarray  # the fragment's word at the new cut

    def rows_of(self, parents: ndarray, new_cuts: ndarray) -> ndarray:
        """RETURNS the steps that take these paths to these cuts."""
        nearest = self.parents.searchsorted(parents)  # a path's others follow, cut by cut
        return nearest + (new_cuts - self.new_cuts[nearest])


def walk(
    segments: Rows,
    state: _State,
    logits: ndarray,
    step: Callable[[int, _State, Steps], tuple[_State, ndarray]],
    name: Callable[[_State, ndarray], ndarray],
    n_labels: int,
) -> SearchPaths:
    """Go level by level. The paths of a level have the same number of cuts.

    state, logits (n_words,): of the first level, in which each word opens a path.
    step: from a kind of step, a level and the steps, to the next level and its logits.
    name: from a level and some of its rows, to their scores (n_rows, n_labels).
    """
    cuts = numpy.arange(len(logits))[:, None]
    table, scores = [numpy.zeros((0, 2 * MAX_FRAGMENTS), int)], [numpy.zeros((0, n_labels), "f")]
    while len(rows := numpy.flatnonzero(likely(segments, cuts, logits, GOES_ON))):
        n_cuts = cuts.shape[1]
        table.append(numpy.full((len(rows), 2 * MAX_FRAGMENTS), -1))
        table[-1][:, :n_cuts] = cuts[rows]
        unnamed = numpy.zeros((len(rows), n_labels), "f")
        scores.append(name(state, rows) if is_whole(n_cuts) else unnamed)
        cuts, steps = extend(segments, cuts, rows)
        if not len(cuts):
            break
        state, logits = step(step_kind(n_cuts), state, steps)
    return SearchPaths(numpy.concatenate(table), numpy.concatenate(scores))


def likely(segments: Rows, cuts: ndarray, logits: ndarray, floor: float) -> ndarray:
    """RETURNS (n_paths,): True for those that reach the floor, up to a segment's length."""
    segment = segments.row[cuts[:, 0]]  # ascending
    place = numpy.lexsort((-logits, segment)).argsort()  # by segment, and then the best first
    rank_in_segment = place - segment.searchsorted(segment)
    return (logits >= math.log(floor / (1 - floor))) & (rank_in_segment < segments.lengths[segment])


def extend(segments: Rows, cuts: ndarray, rows: ndarray) -> tuple[ndarray, Steps]:
    """RETURNS the continuations of these rows of a level, each one's nearest first."""
    ends_fragment = step_kind(cuts.shape[1]) != GAP
    segment_end = (segments.offsets + segments.lengths)[segments.row[cuts[rows, 0]]]
    last_cut = segment_end if ends_fragment else segment_end - 1  # a fragment needs a word
    reach = REACH if cuts.shape[1] < 2 * MAX_FRAGMENTS else 0
    onward = Rows.of((last_cut - cuts[rows, -1]).clip(0, reach))
    parents = rows[onward.row]
    old = cuts[parents, -1]
    new = old + onward.column + 1
    words = new - 1 if ends_fragment else new
    return numpy.column_stack([cuts[parents], new]), Steps(parents, old, new, words)


def step_kind(n_cuts: int) -> int:
    """RETURNS the kind of the step that follows this many cuts."""
    if n_cuts % 2 == 0:  # the last one has ended a fragment
        return GAP
    return FIRST_FRAGMENT if n_cuts == 1 else LATER_FRAGMENT


def is_whole(n_cuts: int) -> bool:
    """Whether so many cuts make two or more whole fragments."""
    return n_cuts >= 4 and n_cuts % 2 == 0
