"""HiTRANS's word representation: characters, word vectors and language model (its section 3.1)."""

from zlib import crc32

import numpy
import torch
from torch import Tensor, nn

from ..base.batch import Batch, Ragged
from ..base.device import in_fp32, upload
from ..encoders.base import Encoded, Encoder

_CHARACTER_WIDTH = 30
_MAX_WORD_BYTES = 48
_WORD_WIDTH = 100
_N_BUCKETS = 4
_WORD_ROWS = 20_000  # words are hashed, so there is no vocabulary to fix at initialize


class Fusion(nn.Module):
    def __init__(
        self,
        encoder: Encoder,
        vector_width: int,
        width: int,
        *,
        characters: bool,
        word_vectors: bool,
        language_model: bool,
    ) -> None:
        """vector_width: of the static vectors; zero to learn word vectors instead."""
        super().__init__()
        self.language_model = language_model
        self.letters = nn.Embedding(256, _CHARACTER_WIDTH) if characters else None
        self.spelling = BiLstm(_CHARACTER_WIDTH, _CHARACTER_WIDTH) if characters else None
        self.words = None
        if word_vectors and not vector_width:
            self.words = nn.Embedding(_WORD_ROWS, _WORD_WIDTH)
            nn.init.normal_(self.words.weight, std=0.02)
        input_width = (
            _CHARACTER_WIDTH * characters
            + (vector_width or _WORD_WIDTH) * word_vectors
            + encoder.width * language_model
        )
        self.dropout = nn.Dropout()
        self.dense = nn.Linear(input_width, width)

    def forward(self, encoded: Encoded, batch: Batch) -> Tensor:
        """RETURNS (n_words, width)."""
        words, levels = batch.arrays.words, []
        if self.letters is not None and self.spelling is not None:
            spelt = [word.encode()[-_MAX_WORD_BYTES:] for word in words]
            lengths = numpy.array([len(word) for word in spelt])
            letters = self.letters(batch.upload(numpy.array([*b"".join(spelt)])))
            ahead, back = self.spelling(letters, lengths).chunk(2, dim=1)
            ends = lengths.cumsum()  # each direction's last state
            levels.append(ahead.index_select(0, batch.upload(ends - 1)))
            levels.append(back.index_select(0, batch.upload(ends - lengths)))
        if self.words is not None:
            rows = [crc32(word.lower().encode()) % _WORD_ROWS for word in words]
            levels.append(self.words(batch.upload(numpy.array(rows))))
        if batch.arrays.word_vectors is not None:
            levels.append(batch.upload(batch.arrays.word_vectors))
        if self.language_model:
            levels.append(batch.word_ends(encoded.layers[-1]) / 2)
        return self.dense(self.dropout(torch.cat(levels, dim=1)))


class BiLstm(nn.Module):
    """Over rows of unequal length. Two plain LSTMs on padded rows, one of them reversed: on
    CPU, torch has a fused kernel for those and none for packed sequences."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(input_width, width // 2, batch_first=True)
        self.backwards = nn.LSTM(input_width, width - width // 2, batch_first=True)

    def forward(self, flat: Tensor, lengths: numpy.ndarray) -> Tensor:
        """flat (n_items, input_width), lengths (n_rows,) -> (n_items, width)."""
        offsets, device = lengths.cumsum() - lengths, flat.device
        by_length = lengths.argsort(kind="stable")[(lengths == 0).sum() :]
        outputs, places = [], []
        for rows in numpy.array_split(by_length, min(_N_BUCKETS, len(by_length))):  # less padding
            grid = Ragged.of(lengths[rows], device)
            row, column = grid.host.row, grid.host.column
            places.append(offsets[rows][row] + column)
            inputs = flat.index_select(0, upload(places[-1], device)).float()
            mirror = upload((grid.host.offsets + grid.host.lengths - 1)[row] - column, device)
            # Few CPUs have the kernel in bf16, and CUDA would run it in fp16, with no scaler.
            with in_fp32(device):
                ahead, _ = self.forwards(grid.pad(inputs))
                back, _ = self.backwards(grid.pad(inputs.index_select(0, mirror)))
            outputs.append(
                torch.cat([grid.unpad(ahead), grid.unpad(back).index_select(0, mirror)], 1)
            )
        order = upload(numpy.concatenate(places).argsort(), device)
        return torch.cat(outputs).index_select(0, order)
