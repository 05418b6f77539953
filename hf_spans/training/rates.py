"""A learning rate for the head, and one for each of the encoder's layers."""

from collections import defaultdict
from typing import Any

from torch import nn


def set_rates(optimizer: Any, encoder: Any, head_rate: float | None, layer_decay: float | None) -> None:
    """Split the optimizer's groups. The top layer keeps its rate, and each below gets `layer_decay` of the next's."""
    in_encoder = set(encoder.parameters())
    factors = {} if layer_decay is None else _factors(encoder, layer_decay)
    groups, optimizer.param_groups = optimizer.param_groups, []
    for group in groups:
        by_rate = defaultdict(list)
        for each in group["params"]:
            by_rate[group["lr"] * factors.get(each, 1) if each in in_encoder else head_rate or group["lr"]].append(each)
        optimizer.param_groups += [group | {"params": own, "lr": rate} for rate, own in by_rate.items()]


def _factors(encoder: Any, decay: float) -> dict[nn.Parameter, float]:
    """What is listed before the stack of layers, such as embeddings, counts as one more below them."""
    if not 0 < decay <= 1:
        raise ValueError(f"layer_decay must be above 0 and up to 1, such as 0.95, not {decay}.")
    depth = getattr(encoder.config, "num_hidden_layers", None)
    stack = next((each for each in encoder.modules() if isinstance(each, nn.ModuleList) and len(each) == depth), None)
    if stack is None:
        raise ValueError(
            f"layer_decay needs a transformer's stack of layers, and {encoder.config.model_type} has none."
        )
    factors = {each: decay ** (len(stack) - 1 - i) for i, layer in enumerate(stack) for each in layer.parameters()}
    for each in encoder.parameters():
        if each in factors:
            break
        factors[each] = decay ** len(stack)
    return factors
