"""Windows as the arrays that a model takes."""

from itertools import accumulate, chain, pairwise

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
    prefix_cases, suffix_cases = 0 * prefix, 0 * suffix
    ids, cases, firsts, ends, texts = [], [], [], [], []
    for doc, boundaries, first_piece, end_piece in windows:
        pieces, start, end = doc.pieces, boundaries[0], boundaries[-1]
        ids += [prefix, pieces.ids[first_piece:end_piece], suffix]
        cases += [prefix_cases, pieces.cases[first_piece:end_piece], suffix_cases]
        firsts.append(pieces.offsets[start:end])
        ends.append(pieces.offsets[start + 1 : end + 1])
        texts.append(doc.words.texts[start:end])
    lengths = numpy.array([window.n_pieces for window in windows]) + len(prefix) + len(suffix)
    # What turns the piece numbers of each word's Doc into the batch's.
    shifts = lengths.cumsum() - lengths + len(prefix) - [window.first_piece for window in windows]
    shifts = shifts.repeat(list(map(len, texts)))
    words = list(chain.from_iterable(texts))
    return BatchArrays(
        piece_ids=numpy.concatenate(ids),
        piece_cases=numpy.concatenate(cases),
        window_lengths=lengths,
        segment_lengths=segment_lengths(windows),
        first_pieces=numpy.concatenate(firsts) + shifts,
        last_pieces=numpy.concatenate(ends) + shifts - 1,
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
