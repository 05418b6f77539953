"""Less work in a transformer's training step on a CPU, for the same mathematics."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.overrides import TorchFunctionMode

_LEVELS = 2**16


class UsedEmbeddings:
    """Stands in for an embedding table with the rows that the training texts use, often a small part of it.

    The gradient, its clipping and the optimizer then pass over those alone. The table is written after every step,
    so that the model is always whole. Its other rows miss only their weight decay.
    """

    def __init__(self, table: nn.Parameter, ids: Tensor) -> None:
        self.table, self.ids = table, ids.unique()
        self.places = torch.full((len(table),), -1).index_put((self.ids,), torch.arange(len(self.ids)))
        self.rows = nn.Parameter(table.detach()[self.ids])

    def stand_in(self, optimizer: torch.optim.Optimizer) -> None:
        for group in optimizer.param_groups:
            group["params"] = [self.rows if each is self.table else each for each in group["params"]]
        optimizer.register_step_post_hook(self._write)
        optimizer.register_load_state_dict_post_hook(self._check_state)

    def read(self) -> None:
        """Take the table's values, as a checkpoint may have changed them."""
        self.rows.data.copy_(self.table.detach()[self.ids])

    def look_up(self, ids: Tensor, padding: int | None) -> Tensor:
        return functional.embedding(self.places[ids], self.rows, None if padding is None else int(self.places[padding]))

    def _write(self, *_: Any) -> None:
        self.table.data.index_copy_(0, self.ids, self.rows.data)
        self.rows.grad = None

    def _check_state(self, optimizer: torch.optim.Optimizer) -> None:
        """A checkpoint from a GPU, or from several processes, has a state for the whole table."""
        state = optimizer.state[self.rows]
        state |= {name: own[self.ids] for name, own in state.items() if getattr(own, "shape", 0) == self.table.shape}


class CpuShortcuts(TorchFunctionMode):
    """torch draws a random number for each element that it may drop, on one core. Here one draw serves four."""

    def __init__(self, embeddings: UsedEmbeddings | None) -> None:
        super().__init__()
        self.embeddings = embeddings

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if function is functional.dropout and kwargs["training"] and 0 < kwargs["p"] < 1:
            return _dropout(args[0], kwargs["p"])
        if function is functional.scaled_dot_product_attention and _is_plain_attention(*args, **kwargs):
            return _attention(*args, **kwargs)
        if function is functional.embedding and self.embeddings and args[1] is self.embeddings.table:
            return self.embeddings.look_up(args[0], kwargs["padding_idx"])
        return function(*args, **kwargs)


def _dropout(values: Tensor, share: float) -> Tensor:
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = torch.ge(draws[: values.numel()], int(share * _LEVELS) - _LEVELS // 2, out=values.new_empty(values.numel()))
    return values * kept.mul_(1 / (1 - share)).view(values.shape)


def _is_plain_attention(*tensors: Tensor, dropout_p: float = 0.0, **options: Any) -> bool:
    """Without dropout, torch has a fused kernel that is faster still."""
    return len(tensors) == 3 and 0 < dropout_p < 1 and not options.get("is_causal") and not options.get("enable_gqa")


def _attention(
    query: Tensor, key: Tensor, value: Tensor, dropout_p: float, attn_mask: Any = None, scale: Any = None, **_: Any
) -> Tensor:
    scores = (query * (scale or query.shape[-1] ** -0.5)) @ key.mT
    if attn_mask is not None:
        scores += (
            torch.where(attn_mask, 0, torch.finfo(scores.dtype).min) if attn_mask.dtype == torch.bool else attn_mask
        )
    return _dropout(scores.softmax(-1), dropout_p) @ value
