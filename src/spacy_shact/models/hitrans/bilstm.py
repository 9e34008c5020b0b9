"""A bidirectional LSTM over rows of unequal length."""

import numpy
import torch
from torch import Tensor, nn

from ..base.device import in_fp32, upload
from ..base.ragged import Ragged

_N_BUCKETS = 4


class BiLstm(nn.Module):
    """Two plain LSTMs on padded rows, one of them reversed: on CPU, torch has a fused
    kernel for those and none for packed sequences."""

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
