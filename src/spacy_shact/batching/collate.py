"""Windows and their gold, as the arrays that a model takes."""

from itertools import accumulate, pairwise
from typing import Any

import numpy
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..constants import MAX_FRAGMENTS
from ..errors import ShactError
from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey, is_within_reach
from .arrays import BatchArrays, TargetArrays
from .details import make_detail_targets
from .protocol import Traits
from .schema import Schema
from .windows import Window


def word_shifts(windows: list[Window]) -> list[int]:
    """RETURNS for each window what turns the word numbers of its Doc into the batch's."""
    firsts = accumulate((w.boundaries[-1] - w.boundaries[0] for w in windows), initial=0)
    return [first - window.boundaries[0] for window, first in zip(windows, firsts, strict=False)]


def segment_lengths(windows: list[Window]) -> numpy.ndarray:
    lengths = [end - start for window in windows for start, end in pairwise(window.boundaries)]
    return numpy.array(lengths, dtype=numpy.int64)


def make_batch(
    windows: list[Window], traits: Traits, vocab: Vocab, shared_states: Any = None
) -> BatchArrays:
    prefix, suffix = (numpy.array(ids, dtype=numpy.int64) for ids in (traits.prefix, traits.suffix))
    ids, cases, firsts, ends, window_lengths = [], [], [], [], []
    words: list[str] = []
    n_pieces = 0
    for window in windows:
        pieces, part = window.doc.pieces, slice(window.first_piece, window.end_piece)
        ids += [prefix, pieces.ids[part], suffix]
        cases += [0 * prefix, pieces.cases[part], 0 * suffix]
        offsets = pieces.offsets[window.boundaries[0] : window.boundaries[-1] + 1]
        offsets = offsets + (n_pieces + len(prefix) - window.first_piece)
        firsts.append(offsets[:-1])
        ends.append(offsets[1:])
        window_lengths.append(len(prefix) + window.n_pieces + len(suffix))
        n_pieces += window_lengths[-1]
        words += window.doc.words.texts[window.words]
    return BatchArrays(
        piece_ids=numpy.concatenate(ids),
        piece_cases=numpy.concatenate(cases),
        window_lengths=numpy.array(window_lengths, dtype=numpy.int64),
        segment_lengths=segment_lengths(windows),
        first_pieces=numpy.concatenate(firsts),
        last_pieces=numpy.concatenate(ends) - 1,
        words=words,
        word_vectors=_static_vectors(words, vocab, traits.vector_width),
        shared_states=shared_states,
    )


def _static_vectors(words: list[str], vocab: Vocab, width: int) -> numpy.ndarray | None:
    if not width:
        return None
    if vocab.vectors_length != width:
        raise ShactError(
            f"The model was trained with static vectors of width {width}, but this pipeline's "
            f"have width {vocab.vectors_length}. Give the pipeline the vectors of training, "
            "with initialize.vectors or spacy.blank(lang, vocab=trained.vocab)."
        )
    rows = (vocab.get_vector(word if vocab.has_vector(word) else word.lower()) for word in words)
    return numpy.stack([to_numpy(row) for row in rows])


def make_targets(windows: list[Window], schema: Schema, traits: Traits) -> TargetArrays:
    """Gold that is out of reach is left out; `initialize` has counted it."""
    spans, scores, trails, annotated, known, unknown = [], [], [], [], [], []
    described: list[tuple[MentionKey, int, Annotation]] = []
    for window, shift in zip(windows, word_shifts(windows), strict=True):
        gold = window.doc.gold
        assert gold is not None
        unknown.append(gold.unknown[window.words])
        for first, last in pairwise(window.boundaries):
            annotated.append([gold.looked_for(label) for label in schema.labels])
            known.append(gold.knows_discontinuous)
            described += [(mention, shift, gold) for mention in gold.within(first, last)]
            for mention, score in gold.targets_within(first, last).items():
                if mention.label not in schema.label_ids:
                    continue  # a teacher's near miss, with a label that it never gave
                row = [schema.label_ids[mention.label], *mention.moved(shift).cuts]
                if mention.is_continuous:
                    spans.append(row)
                    scores.append(score)
                elif is_within_reach(mention.cuts, window.boundaries):
                    trails.append(row + [-1] * (1 + 2 * MAX_FRAGMENTS - len(row)))
    span_table = numpy.array(spans, dtype=numpy.int64).reshape(-1, 3)
    trail_table = numpy.array(trails, dtype=numpy.int64).reshape(-1, 1 + 2 * MAX_FRAGMENTS)
    targets = TargetArrays(
        spans=span_table[:, 1:],
        labels=span_table[:, 0],
        scores=numpy.array(scores, dtype=numpy.float32),
        annotated=numpy.array(annotated),
        unknown=numpy.concatenate(unknown),
        discontinuous_cuts=trail_table[:, 1:],
        discontinuous_labels=trail_table[:, 0],
        knows_discontinuous=numpy.array(known),
        retention=gold.retention if gold else None,
    )
    if traits.has_details and described:
        targets.details = make_detail_targets(described, segment_lengths(windows), schema)
    return targets
