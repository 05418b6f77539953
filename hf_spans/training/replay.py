"""A training step's forward and backward passes as one CUDA graph.

Clipping, the optimizer and the schedule stay outside it, as the Trainer runs them. They are a few launches, which
the GPU gets while it still works on the graph.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from hf_spans.core.graphs import GraphReplay
from hf_spans.core.internals import zero_all
from hf_spans.core.layers import constant


def recomputes_layers(model: Any, args: Any) -> bool:
    """Whether the backward pass runs layers again, by the arguments or by the model's own switch."""
    switches = ("gradient_checkpointing", "activation_checkpointing")
    return any(getattr(each, name, None) is True for each in (args, *model.modules()) for name in switches)


def can_replay(model: Any, args: Any) -> bool:
    """False where a step has a part that a graph cannot hold."""
    skips_layers = any(getattr(part, "layerdrop", 0) for part in model.modules())
    is_special = args.fp16 or args.torch_compile or args.freeze_encoder or recomputes_layers(model, args)
    return args.cuda_graphs and args.devices == 1 and not (is_special or skips_layers)


class ReplayedSteps:
    """A graph adds into the same gradient tensors each time, so they are kept here when the Trainer drops them."""

    def __init__(self, model: Any, replay: GraphReplay) -> None:
        self.replay = replay
        self.weights = [each for each in model.parameters() if each.requires_grad]
        self.gradients = [torch.zeros_like(each) if each.grad is None else each.grad for each in self.weights]
        self._attach()

    @classmethod
    def of(cls, model: Any, earlier: "ReplayedSteps | None") -> "ReplayedSteps | None":
        """For the model as it is now, which a callback may have changed."""
        replay = GraphReplay.of(model, earlier.replay if earlier else None)
        if earlier and replay is earlier.replay:
            return earlier
        return cls(model, replay) if replay else None

    def hold_gradients(self) -> None:
        """Before every step, replayed or not, since the two kinds may add up to one update."""
        if self.weights[0].grad is None:
            zero_all(self.gradients)
            self._attach()

    def _attach(self) -> None:
        for weights, gradient in zip(self.weights, self.gradients, strict=True):
            weights.grad = gradient

    def step(self, loss_of: Callable[[dict[str, Tensor]], Tensor], batch: dict[str, Tensor], share: float) -> Any:
        """Add the gradients of this share of the batch's loss, and return that share."""

        def both_passes(share: Tensor, **inputs: Tensor) -> tuple[Tensor]:
            loss = loss_of(inputs) * share
            loss.backward()
            return (loss.detach(),)

        return self.replay(both_passes, batch | {"share": constant(share, batch["input_ids"].device)})[0]
