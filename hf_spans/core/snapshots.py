"""What a CUDA graph takes for granted about a model. A replay runs no Python, so it would miss any change to it."""

from itertools import chain
from operator import attrgetter
from typing import Any

from torch import Tensor, nn

from hf_spans.core.internals import hooks_of, members_by_name


class Snapshot:
    """Notices other layers, settings, hooks or memory. Weights that change in place reach a graph by themselves."""

    def __init__(self, model: nn.Module) -> None:
        parts = list(model.modules())
        hooks = [own for part in parts for own in hooks_of(part)]
        self._tables: list[Any] = [*map(vars, parts), *chain.from_iterable(map(members_by_name, parts)), *hooks]
        self._tensors = [*model.parameters(), *model.buffers()]
        self._values = self._all_values()  # Kept, so that no new object gets the id of one of them.
        self._state = self._state_now()
        # transformers gathers hidden states by hooks. Anyone else's must see every call.
        sources = (getattr(hook, "__module__", "") for own in hooks for hook in own.values())
        has_hooks = not all(source.startswith("transformers.") for source in sources)
        self.is_plain = not has_hooks and len({each.device for each in self._tensors}) == 1

    def is_current(self) -> bool:
        return self._state_now() == self._state

    def _all_values(self) -> list[Any]:
        return list(chain.from_iterable(map(dict.values, self._tables)))

    def _state_now(self) -> list[int]:
        places, trained = map(Tensor.data_ptr, self._tensors), map(attrgetter("requires_grad"), self._tensors)
        return [*map(id, self._all_values()), *places, *trained]
