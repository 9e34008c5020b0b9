"""Windows as the arrays that a model takes."""

from itertools import accumulate, pairwise

import numpy
from spacy.vocab import Vocab
from thinc.api import to_numpy

from ..errors import ShactError
from .arrays import BatchArrays
from .protocol import Traits
from .windows import Window


def word_shifts(windows: list[Window]) -> list[int]:
    """RETURNS for each window what turns the word numbers of its Doc into the batch's."""
    firsts = accumulate((w.boundaries[-1] - w.boundaries[0] for w in windows), initial=0)
    return [first - window.boundaries[0] for window, first in zip(windows, firsts, strict=False)]


def segment_lengths(windows: list[Window]) -> numpy.ndarray:
    lengths = [end - start for window in windows for start, end in pairwise(window.boundaries)]
    return numpy.array(lengths, dtype=numpy.int64)


def make_batch(windows: list[Window], traits: Traits, vocab: Vocab) -> BatchArrays:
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
