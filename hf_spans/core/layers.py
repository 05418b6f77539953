"""Layers that heads share."""

import torch
from torch import Tensor, nn


class SequenceConvolution(nn.Linear):
    """A one-dimensional convolution on (batch, positions, channels) that keeps the length.

    Written as one matrix product over neighbouring positions: `nn.Conv1d` plans anew for each batch shape, and
    batches here change shape at every step. An even width looks ahead.
    """

    def __init__(self, in_channels: int, out_channels: int, width: int, bias: bool = True) -> None:
        super().__init__(in_channels * width, out_channels, bias)
        self.width = width

    def forward(self, input: Tensor) -> Tensor:
        length = input.shape[1]
        padded = nn.functional.pad(input, (0, 0, (self.width - 1) // 2, self.width // 2))
        return super().forward(torch.cat([padded[:, i : i + length] for i in range(self.width)], dim=-1))
