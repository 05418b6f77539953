"""Layers that heads share."""

import torch
from torch import Tensor, nn

_CELLS = {"lstm": nn.LSTM, "gru": nn.GRU}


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


class BiLstm(nn.Module):
    """One bidirectional layer whose output does not depend on padding: (batch, positions, 2 * size).

    The backward half reads each row reversed within its own length. Packed sequences would do the same, but they miss
    the CPU's fused kernel.
    """

    def __init__(self, in_size: int, size: int, cell: str = "lstm") -> None:
        super().__init__()
        if cell not in _CELLS:
            raise ValueError(f"There is no cell {cell!r}. Choose from {', '.join(_CELLS)}.")
        self.ahead, self.back = (_CELLS[cell](in_size, size, batch_first=True) for _ in range(2))

    def forward(self, hidden: Tensor, attention_mask: Tensor) -> Tensor:
        positions = torch.arange(hidden.shape[1], device=hidden.device)
        mirrored = (attention_mask.sum(1, keepdim=True) - 1 - positions) % len(positions)

        def reverse(states: Tensor) -> Tensor:
            return states.take_along_dim(mirrored[..., None], dim=1)

        return torch.cat([self.ahead(hidden)[0], reverse(self.back(reverse(hidden))[0])], dim=-1)
