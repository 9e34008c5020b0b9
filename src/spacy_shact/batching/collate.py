"""Windows and their gold, as the tensors that a model takes."""

from bisect import bisect_left
from itertools import pairwise

import numpy
import torch
from spacy.vocab import Vocab

from ..constants import MAX_FRAGMENTS
from ..errors import ShactError
from ..models.base.batch import Batch, GapTargets, Targets
from ..models.base.ragged import Ragged
from ..spans.discontinuous import is_within_reach
from .protocol import Traits
from .windows import Text, Window


def make_batch(
    windows: list[Window],
    texts: list[Text],
    traits: Traits,
    vocab: Vocab,
    shared_states: torch.Tensor | None = None,
) -> Batch:
    device = traits.device
    prefix, suffix = (numpy.array(ids, dtype=numpy.int64) for ids in (traits.prefix, traits.suffix))
    ids, cases, firsts, ends, window_lengths, segment_lengths = [], [], [], [], [], []
    words: list[str] = []
    n_pieces = 0
    for window in windows:
        text = texts[window.text]
        part = slice(window.first_piece, window.end_piece)
        ids += [prefix, text.pieces.ids[part], suffix]
        cases += [0 * prefix, text.pieces.cases[part], 0 * suffix]
        offsets = text.pieces.offsets[window.boundaries[0] : window.boundaries[-1] + 1]
        offsets = offsets + (n_pieces + len(prefix) - window.first_piece)
        firsts.append(offsets[:-1])
        ends.append(offsets[1:])
        window_lengths.append(len(prefix) + window.n_pieces + len(suffix))
        n_pieces += window_lengths[-1]
        segment_lengths += [end - start for start, end in pairwise(window.boundaries)]
        words += text.words.texts[window.words]

    def joined(arrays: list[numpy.ndarray]) -> torch.Tensor:
        return torch.as_tensor(numpy.concatenate(arrays), device=device)

    return Batch(
        piece_ids=joined(ids),
        piece_cases=joined(cases),
        windows=Ragged(torch.tensor(window_lengths, device=device)),
        segments=Ragged(torch.tensor(segment_lengths, device=device)),
        first_pieces=joined(firsts),
        last_pieces=joined(ends) - 1,
        words=words,
        word_vectors=_static_vectors(words, vocab, traits.vector_width, device),
        shared_states=shared_states,
    )


def _static_vectors(
    words: list[str], vocab: Vocab, width: int, device: torch.device
) -> torch.Tensor | None:
    if not width:
        return None
    if vocab.vectors_length != width:
        raise ShactError(
            f"The model was trained with static vectors of width {width}, but this pipeline's "
            f"have width {vocab.vectors_length}. Give the pipeline the vectors of training, "
            "with initialize.vectors or spacy.blank(lang, vocab=trained.vocab)."
        )
    rows = [vocab.get_vector(word if vocab.has_vector(word) else word.lower()) for word in words]
    return torch.stack([torch.as_tensor(row).to(device) for row in rows])


def make_targets(
    windows: list[Window], texts: list[Text], labels: tuple[str, ...], device: torch.device
) -> Targets:
    """Gold that does not lie within one segment is left out; `initialize` has counted it."""
    label_ids = {label: i for i, label in enumerate(labels)}
    rows, scores, annotated, unknown = [], [], [], []
    n_words = 0
    for window in windows:
        gold = texts[window.text].gold
        assert gold is not None
        shift = n_words - window.boundaries[0]
        looked_for = labels if gold.annotated_labels is None else gold.annotated_labels
        for first, last in pairwise(window.boundaries):
            annotated.append([label in looked_for for label in labels])
            for (start, end, label), score in gold.targets_within(first, last):
                rows.append((start + shift, end + shift, label_ids[label]))
                scores.append(score)
        unknown.append(gold.unknown[window.words])
        n_words += len(unknown[-1])
    table = torch.tensor(rows, dtype=torch.long, device=device).reshape(-1, 3)
    return Targets(
        spans=table[:, :2],
        labels=table[:, 2],
        scores=torch.tensor(scores, dtype=torch.float32, device=device),
        annotated=torch.tensor(annotated, device=device),
        unknown=torch.as_tensor(numpy.concatenate(unknown), device=device),
    )


def make_gap_targets(
    windows: list[Window], texts: list[Text], labels: tuple[str, ...], device: torch.device
) -> GapTargets:
    """Gold that is out of reach is left out; `initialize` has counted it."""
    rows, known = [], []
    n_words = 0
    for window in windows:
        gold, boundaries = texts[window.text].gold, window.boundaries
        assert gold is not None
        shift = n_words - boundaries[0]
        low, high = (bisect_left(gold.gapped, ((boundaries[i],),)) for i in (0, -1))
        for cuts, label in gold.gapped[low:high]:
            if is_within_reach(cuts, boundaries):
                padding = [-1] * (2 * MAX_FRAGMENTS - len(cuts))
                rows.append([labels.index(label), *(cut + shift for cut in cuts), *padding])
        known += [gold.knows_gaps] * (len(boundaries) - 1)
        n_words += boundaries[-1] - boundaries[0]
    table = torch.tensor(rows, dtype=torch.long, device=device).reshape(-1, 1 + 2 * MAX_FRAGMENTS)
    return GapTargets(table[:, 1:], table[:, 0], torch.tensor(known, device=device))
