"""From (batch, positions, size) vectors to one for each row. Positions are tokens, or windows."""

import torch
from torch import Tensor, nn

from hf_spans.core.layers import AttentionPooling, masked_max


class Pooling(nn.Module):
    """`backward_size` counts the closing features that were read from the end, and so are last at the start."""

    def __init__(self, kind: str, size: int, kept_maxima: int = 1, backward_size: int = 0) -> None:
        super().__init__()
        self.kind, self.kept_maxima, self.backward_size = kind, kept_maxima, backward_size
        self.attention = AttentionPooling(size) if kind == "attention" else None
        self.size = size * kept_maxima if kind == "kmax" else size

    def forward(self, hidden: Tensor, is_real: Tensor) -> Tensor:
        if self.attention is not None:
            return self.attention.attend(hidden, is_real)[0]
        if self.kind == "first":
            return hidden[:, 0]
        if self.kind == "last":
            last, ahead = (
                hidden[torch.arange(len(hidden), device=hidden.device), is_real.sum(1) - 1],
                self.size - self.backward_size,
            )
            return torch.cat([last[:, :ahead], hidden[:, 0, ahead:]], dim=-1)
        if self.kind == "max":
            return masked_max(hidden, is_real)
        if self.kind == "kmax":
            return self._largest(hidden, is_real)
        return (hidden * is_real[..., None]).sum(1) / is_real.sum(1, keepdim=True)

    def _largest(self, hidden: Tensor, is_real: Tensor) -> Tensor:
        """Each feature's largest values, in the text's order (Kalchbrenner et al. 2014). A short text gets zeros."""
        padded = nn.functional.pad(
            hidden.masked_fill(~is_real[..., None], -torch.inf), (0, 0, 0, self.kept_maxima), value=-torch.inf
        )
        places = padded.argsort(dim=1, descending=True, stable=True)[:, : self.kept_maxima].sort(1).values
        return padded.gather(1, places).nan_to_num(neginf=0).flatten(1)
