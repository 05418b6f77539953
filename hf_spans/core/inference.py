"""Running a model over the windows of many rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar

import numpy as np
import torch
from torch import Tensor

from hf_spans.core.batching import Features, batches_by_length, token_budget
from hf_spans.core.processing import EncodedRow, PlacedText

T = TypeVar("T")
Collate = Callable[[list[Features]], dict[str, Tensor]]


@torch.inference_mode()
def batch_outputs(
    forward: Callable[..., Iterable[T]],
    inputs: Sequence[Features],
    collate: Collate,
    device: Any,
    batch_size: int | None,
) -> list[T]:
    """`forward`'s output for each input, in order, from batches of like length."""
    budget = token_budget(device)
    outputs: dict[int, T] = {}
    for indices in batches_by_length([len(features["input_ids"]) for features in inputs], budget, batch_size):
        batch = {name: tensor.to(device) for name, tensor in collate([inputs[i] for i in indices]).items()}
        outputs.update(zip(indices, forward(**batch), strict=True))
    return [outputs[i] for i in range(len(inputs))]


def window_outputs(forward: Callable[..., Tensor], *batching: Any) -> list[np.ndarray]:
    """As `batch_outputs`, for a `forward` that gives one tensor."""
    return batch_outputs(lambda **batch: forward(**batch).float().cpu().numpy(), *batching)


def token_outputs(
    forward: Callable[..., Tensor],
    rows: Sequence[EncodedRow],
    collate: Collate,
    device: Any,
    batch_size: int | None,
    averages_overlaps: bool = False,
) -> Iterator[list[np.ndarray | None]]:
    """For each text of each row, `forward`'s (tokens, channels) output over all windows; None for no tokens.

    A token's output is that of the window which owns it, or else the mean of all that read it.
    """
    join = _averaged if averages_overlaps else _joined
    inputs = [features for row in rows for features in row.inputs]
    outputs = iter(window_outputs(forward, inputs, collate, device, batch_size))
    for row in rows:
        own = [next(outputs) for _ in row.inputs]
        yield [join(text, own) if len(text.offsets) and own else None for text in row.texts]


def _joined(text: PlacedText, outputs: list[np.ndarray]) -> np.ndarray:
    return np.concatenate(
        [
            output[lead + window.own_start - window.start : lead + window.own_end - window.start]
            for window, lead, output in zip(text.windows, text.leads, outputs, strict=True)
        ]
    )


def _averaged(text: PlacedText, outputs: list[np.ndarray]) -> np.ndarray:
    total = np.zeros((len(text.offsets), outputs[0].shape[1]), np.float32)
    readings = np.zeros((len(total), 1), np.float32)
    for (start, end, *_), lead, output in zip(text.windows, text.leads, outputs, strict=True):
        total[start:end] += output[lead : lead + end - start]
        readings[start:end] += 1
    return total / readings
