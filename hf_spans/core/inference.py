"""Running a model over the windows of many texts."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_spans.core.batching import Features, batches_by_length
from hf_spans.core.processing import EncodedText

# Padded tokens in a batch. A CPU is fastest on batches that stay in its cache; a GPU needs large ones.
_CPU_TOKEN_BUDGET = 1024
_ACCELERATOR_TOKEN_BUDGET = 16384


@torch.inference_mode()
def token_outputs(
    forward: Callable[..., Tensor],
    texts: Sequence[EncodedText],
    collate: Callable[[list[Features]], dict[str, Tensor]],
    device: Any,
    batch_size: int | None = None,
) -> list[np.ndarray | None]:
    """For each text, `forward`'s (tokens, channels) output with its windows joined; None if it has no tokens."""
    inputs = [features for text in texts for features in text.inputs]
    budget = _CPU_TOKEN_BUDGET if device.type == "cpu" else _ACCELERATOR_TOKEN_BUDGET
    outputs: dict[int, np.ndarray] = {}
    for indices in batches_by_length([len(features["input_ids"]) for features in inputs], budget, batch_size):
        batch = {name: tensor.to(device) for name, tensor in collate([inputs[i] for i in indices]).items()}
        outputs.update(zip(indices, forward(**batch).float().cpu().numpy(), strict=True))

    in_order = (outputs[i] for i in range(len(inputs)))
    joined: list[np.ndarray | None] = []
    for text in texts:
        parts = [
            next(in_order)[text.lead + window.own_start - window.start : text.lead + window.own_end - window.start]
            for window in text.windows
        ]
        joined.append(np.concatenate(parts) if parts else None)
    return joined
