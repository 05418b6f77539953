"""A recorder with the rules of a CUDA graph, for a CPU: it keeps the operators that ran, and none of the Python."""

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

aten = torch.ops.aten
WAITS_FOR_THE_DEVICE = {aten._local_scalar_dense, aten.nonzero, aten.masked_select, aten.lift_fresh}


class Recorder(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.is_recording, self.replays = False, 0

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        by_mask = operator.overloadpacket is aten.index and any(
            each.dtype == torch.bool for each in tree_leaves(args[1]) if each is not None
        )
        is_copied_over = operator.overloadpacket is not aten.lift_fresh or args[0].ndim
        if by_mask or (operator.overloadpacket in WAITS_FOR_THE_DEVICE and is_copied_over):
            raise RuntimeError(f"{operator} is not permitted while a stream is capturing")
        if operator._schema.is_mutable:
            self.overwritten += [(each, each.clone()) for each in tree_leaves(args[0])]
        outputs = operator(*args, **kwargs or {})
        self.steps.append((operator, args, kwargs or {}, outputs))
        return outputs

    def is_usable(self):
        return True

    def warm_up(self, work):
        return work()

    def record(self, work):
        steps = self.steps = []
        self.overwritten, self.is_recording = [], True
        try:
            with self:
                outputs = work()
        finally:  # Recording computes nothing.
            self.is_recording = False
            for tensor, before in reversed(self.overwritten):
                tensor.data.copy_(before)

        @torch.no_grad()
        def replay():
            self.replays += 1
            for operator, args, kwargs, kept in steps:
                fresh = operator(*args, **kwargs)
                if not operator.is_view and not operator._schema.is_mutable:
                    for own, new in zip(tree_leaves(kept), tree_leaves(fresh), strict=True):
                        if own is not None:
                            own.data.copy_(new)

        return replay, outputs
