"""Layers that heads share."""

from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

_ATTENTION_SIZE = 128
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

    def __init__(self, in_size: int, size: int, cell: str = "lstm", both_ways: bool = True) -> None:
        super().__init__()
        if cell not in _CELLS:
            raise ValueError(f"There is no cell {cell!r}. Choose from {', '.join(_CELLS)}.")
        self.ahead = _CELLS[cell](in_size, size, batch_first=True)
        self.back = _CELLS[cell](in_size, size, batch_first=True) if both_ways else None

    def forward(self, hidden: Tensor, attention_mask: Tensor) -> Tensor:
        if self.back is None:
            return self.ahead(hidden)[0]
        positions = torch.arange(hidden.shape[1], device=hidden.device)
        lengths = attention_mask.sum(1, keepdim=True)
        mirrored = torch.where(positions < lengths, lengths - 1 - positions, positions)

        def reverse(states: Tensor) -> Tensor:
            return states.gather(1, mirrored[..., None].expand(-1, -1, states.shape[-1]))

        return torch.cat([self.ahead(hidden)[0], reverse(self.back(reverse(hidden))[0])], dim=-1)


class AttentionPooling(nn.Module):
    """A weighted mean, whose weights come from a small network (Yang et al. 2016)."""

    def __init__(self, size: int) -> None:
        super().__init__()
        self.score = nn.Sequential(
            nn.Linear(size, _ATTENTION_SIZE), nn.Tanh(), nn.Linear(_ATTENTION_SIZE, 1, bias=False)
        )

    def attend(self, hidden: Tensor, is_real: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, size), and the (batch, positions) weights."""
        weights = self.score(hidden)[..., 0].float().masked_fill(~is_real, -1e4).softmax(-1)
        return (weights[:, None].to(hidden.dtype) @ hidden)[:, 0], weights


def masked_max(hidden: Tensor, is_real: Tensor) -> Tensor:
    return hidden.masked_fill(~is_real[..., None], -torch.inf).max(1).values


def unpacked(items: Tensor, lengths: Tensor, padding: int = 0) -> tuple[Tensor, Tensor]:
    """Items that stand end to end, as padded rows of these lengths; and which places are real."""
    is_real = torch.arange(int(lengths.max()), device=lengths.device) < lengths[:, None]
    return items.new_full((*is_real.shape, *items.shape[1:]), padding).index_put((is_real,), items), is_real


def by_row(of_windows: Tensor, window_lengths: Tensor | None) -> tuple[Tensor, Tensor]:
    """As `unpacked`, for a vector from each window. Where rows have one each, a GPU need not be waited for."""
    if window_lengths is None or window_lengths.shape[1] == 1:
        return of_windows[:, None], of_windows.new_ones((len(of_windows), 1), dtype=torch.bool)
    return unpacked(of_windows, (window_lengths > 0).sum(1))


def constant(values: Any, device: torch.device) -> Tensor:
    """Numbers from a config. They are kept on the device, since a CUDA graph cannot hold a copy from the host."""
    array = np.asarray(values, np.float32)
    return _kept_on(device, array.tobytes()).view(array.shape)


@cache
@torch.inference_mode(False)
def _kept_on(device: torch.device, numbers: bytes) -> Tensor:
    return torch.tensor(np.frombuffer(numbers, np.float32), device=device)
