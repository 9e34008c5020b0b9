"""A batch and its gold as tensors.

Pieces and words are each numbered in one run through the batch. Spans are
`(start, end)` in those word numbers, end exclusive.
"""

from dataclasses import dataclass, replace

import numpy
import torch
from torch import Tensor

from ...batching.arrays import BatchArrays, Candidates, DetailTargets
from ...constants import SURE
from .ragged import Ragged


@dataclass
class DiscontinuousTargets:
    # (n_gold, 2 * MAX_FRAGMENTS): the start and the end of each fragment, padded with -1.
    cuts: Tensor
    labels: Tensor  # (n_gold,)
    known: Tensor  # (n_segments,): False where nobody looked for discontinuous mentions


@dataclass
class Targets:
    spans: Tensor  # (n_gold, 2); a span with two labels has two rows
    labels: Tensor  # (n_gold,)
    scores: Tensor  # (n_gold,): 1 for gold, or a teacher's score
    annotated: Tensor  # (n_segments, n_labels): False where a label was not looked for
    unknown: Tensor  # (n_words,): True for a word that has no annotation
    discontinuous: DiscontinuousTargets
    details: DetailTargets | None = None

    def sure(self) -> "Targets":
        rows = self.scores >= SURE
        return replace(
            self, spans=self.spans[rows], labels=self.labels[rows], scores=self.scores[rows]
        )


@dataclass
class Batch:
    piece_ids: Tensor  # (n_pieces,), special and context pieces included
    piece_cases: Tensor  # (n_pieces,): see `pieces.N_CASES`
    windows: Ragged  # of pieces
    segments: Ragged  # of words
    first_pieces: Tensor  # (n_words,)
    last_pieces: Tensor  # (n_words,)
    words: list[str]
    word_vectors: Tensor | None = None  # (n_words, vector_width): spaCy's static vectors
    shared_states: Tensor | None = None  # a listener's table, which `piece_ids` index
    targets: Targets | None = None

    @classmethod
    def from_arrays(cls, arrays: BatchArrays, device: torch.device) -> "Batch":
        def tensor(array: numpy.ndarray) -> Tensor:
            return torch.as_tensor(array, device=device)

        batch = cls(
            piece_ids=tensor(arrays.piece_ids),
            piece_cases=tensor(arrays.piece_cases),
            windows=Ragged(tensor(arrays.window_lengths)),
            segments=Ragged(tensor(arrays.segment_lengths)),
            first_pieces=tensor(arrays.first_pieces),
            last_pieces=tensor(arrays.last_pieces),
            words=arrays.words,
            word_vectors=None if arrays.word_vectors is None else tensor(arrays.word_vectors),
            shared_states=arrays.shared_states,
        )
        if gold := arrays.targets:
            trails = gold.discontinuous_cuts, gold.discontinuous_labels, gold.knows_discontinuous
            batch.targets = Targets(
                *map(tensor, (gold.spans, gold.labels, gold.scores, gold.annotated, gold.unknown)),
                discontinuous=DiscontinuousTargets(*map(tensor, trails)),
                details=gold.details,
            )
        return batch

    def span_keys(self, spans: Tensor) -> Tensor:
        """spans (n_spans, 2) -> (n_spans,): one sortable number per span."""
        return spans[:, 0] * (len(self.words) + 1) + spans[:, 1]

    def distinct(self, spans: Tensor) -> Tensor:
        """spans (n_spans, 2) -> the distinct ones, by start and then end."""
        keys, base = self.span_keys(spans).unique(), len(self.words) + 1
        return torch.stack([keys // base, keys % base], dim=1)

    def edge_pieces(self, spans: Tensor) -> tuple[Tensor, Tensor]:
        """spans (n_spans, 2) -> the first and the last piece of each, (n_spans,)."""
        return self.first_pieces[spans[:, 0]], self.last_pieces[spans[:, 1] - 1]

    def truth(self, spans: Tensor, gold: Targets | None = None) -> tuple[Tensor, Tensor]:
        """Look up distinct spans (n_spans, 2) in the gold: the batch's own, by default.

        RETURNS (n_spans, n_labels) twice: its target where the span has the label, and
            True where the gold says either way.
        """
        gold = gold or self.targets
        assert gold is not None
        known = gold.annotated[self.segments.row[spans[:, 0]]]
        truth = torch.zeros_like(known, dtype=torch.float32)
        keys, order = self.span_keys(spans).sort()
        gold_keys = self.span_keys(gold.spans)
        place = torch.searchsorted(keys, gold_keys).clamp(max=len(keys) - 1)
        found = keys[place] == gold_keys
        truth[order[place[found]], gold.labels[found]] = gold.scores[found]
        n_unknown = torch.nn.functional.pad(gold.unknown.cumsum(0), (1, 0))[spans]
        return truth, known & (n_unknown[:, :1] == n_unknown[:, 1:])


def fetch_candidates(
    spans: Tensor, scores: Tensor, pruned: Tensor, distances: Tensor | None
) -> Candidates:
    """In one copy to the host. A batch's word numbers are exact in float32."""
    heights = pruned if distances is None else distances
    columns = [spans, pruned[:, None], heights[:, None], scores]
    table = torch.cat([column.float() for column in columns], dim=1).cpu().numpy()
    return Candidates(
        spans=table[:, :2].astype(numpy.int64),
        scores=table[:, 4:],
        pruned=table[:, 2] > 0,
        distances=None if distances is None else table[:, 3],
    )
