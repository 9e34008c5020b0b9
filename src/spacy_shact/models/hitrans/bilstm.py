"""A bidirectional LSTM over rows of unequal length."""

import torch
from torch import Tensor, nn

from ..base.ragged import Ragged

_N_BUCKETS = 4


class BiLstm(nn.Module):
    """Two plain LSTMs on padded rows, one of them reversed: on CPU, torch has a fused
    kernel for those and none for packed sequences."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.forwards = nn.LSTM(input_width, width // 2, batch_first=True)
        self.backwards = nn.LSTM(input_width, width - width // 2, batch_first=True)

    def forward(self, flat: Tensor, lengths: Tensor) -> Tensor:
        """flat (n_items, input_width), lengths (n_rows,) -> (n_items, width)."""
        offsets = lengths.cumsum(0) - lengths
        by_length = lengths.argsort(stable=True)
        outputs, places = [], []
        for rows in by_length[lengths[by_length] > 0].chunk(_N_BUCKETS):  # for less padding
            grid = Ragged(lengths[rows])
            items = offsets[rows][grid.row] + grid.column
            mirror = (grid.offsets + grid.lengths - 1)[grid.row] - grid.column
            with torch.autocast("cpu", enabled=False):  # few CPUs have that kernel in bf16
                ahead, _ = self.forwards(grid.pad(flat.index_select(0, items)).float())
                back, _ = self.backwards(grid.pad(flat.index_select(0, items[mirror])).float())
            outputs.append(
                torch.cat([grid.unpad(ahead), grid.unpad(back).index_select(0, mirror)], 1)
            )
            places.append(items)
        return torch.cat(outputs).index_select(0, torch.cat(places).argsort())
