"""The numpy arrays that pass between the component and any model.

Pieces and words are each numbered in one run through a batch. Spans are `(start, end)` in
those word numbers, end exclusive.
"""

from dataclasses import dataclass
from typing import Any

from numpy import ndarray


@dataclass
class MentionArrays:
    """Mentions, to be given their attributes and relations. -1 stands for no word."""

    labels: ndarray  # (n_mentions,)
    words: ndarray  # (n_mentions, N_BEFORE + N_OWN + N_AFTER): see `batching/mention_arrays.py`
    pairs: ndarray  # (n_pairs, 2): head and tail, as rows of the mentions
    between: ndarray  # (n_pairs, N_BETWEEN): words
    layouts: ndarray  # (n_pairs, N_LAYOUTS): how the two lie to each other, each below N_BINS


@dataclass
class DetailTargets:
    mentions: MentionArrays
    # (n_mentions, n_attribute_values) and (n_pairs, n_relation_labels): 1 where the gold has
    # it, 0 where it does not, and -1 where it does not say or the labels do not allow it.
    attributes: ndarray
    relations: ndarray
    attribute_names: ndarray  # (n_attribute_values,): values with one number exclude each other


@dataclass
class TargetArrays:
    spans: ndarray  # (n_gold, 2); a span with two labels has two rows
    labels: ndarray  # (n_gold,)
    scores: ndarray  # (n_gold,): 1 for gold, or a teacher's score
    annotated: ndarray  # (n_segments, n_labels): False where a label was not looked for
    unknown: ndarray  # (n_words,): True for a word that has no annotation
    is_noisy: ndarray  # (n_segments,): see `Annotation.is_noisy`
    # Of discontinuous mentions. The cuts are (n_discontinuous, 2 * MAX_FRAGMENTS), padded with -1.
    discontinuous_cuts: ndarray
    discontinuous_labels: ndarray
    knows_discontinuous: ndarray  # (n_segments,): False where nobody looked for them
    details: DetailTargets | None = None


@dataclass
class BatchArrays:
    piece_ids: ndarray  # (n_pieces,), special and context pieces included
    piece_cases: ndarray  # (n_pieces,): see `wordpieces.N_CASES`
    window_lengths: ndarray  # (n_windows,): in pieces, longest first
    segment_lengths: ndarray  # (n_segments,): in words
    first_pieces: ndarray  # (n_words,)
    last_pieces: ndarray  # (n_words,)
    words: list[str]
    word_vectors: ndarray | None = None  # (n_words, vector_width): spaCy's static vectors
    targets: TargetArrays | None = None


@dataclass
class SearchPaths:
    """The discontinuous mentions that a model considered, and their beginnings."""

    cuts: ndarray  # (n_paths, 2 * MAX_FRAGMENTS), padded with -1
    scores: ndarray  # (n_paths, n_labels): zero for a mere beginning


@dataclass
class Candidates:
    """The spans that a model considered."""

    spans: ndarray  # (n_spans, 2)
    scores: ndarray  # (n_spans, n_labels): zero for a pruned span
    pruned: ndarray  # (n_spans,)
    distances: ndarray | None  # (n_spans,), if the spans are the nodes of trees
    paths: SearchPaths | None = None  # if the model has learned discontinuous mentions
    word_states: Any = None  # for the model's own `describe`, if it has learned any details
