"""Running a model over the windows of many rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_spans.core.batching import Features, batches_by_length, token_budget
from hf_spans.core.graphs import Outputs
from hf_spans.core.products import fast_products
from hf_spans.core.tokenizing import EncodedRow, PlacedText

Collate = Callable[[list[Features]], dict[str, Tensor]]


@torch.inference_mode()
def batch_outputs(
    forward: Callable[..., Outputs], inputs: Sequence[Features], collate: Collate, device: Any, batch_size: int | None
) -> list[tuple[Any, ...]]:
    """For each input, its row of each of `forward`'s tensors. Batches are of like length, and shrink to fit a GPU."""
    lengths = [len(features["input_ids"]) for features in inputs]
    budget, done = token_budget(device), []
    waiting = list(batches_by_length(lengths, budget, batch_size))[::-1]
    while waiting:
        indices = waiting.pop()
        try:
            batch = collate([inputs[i] for i in indices])
            batch = {name: each.to(device, non_blocking=True) for name, each in batch.items()}
            with fast_products(device):
                done.append((indices, forward(**batch)))
        except torch.OutOfMemoryError as error:
            if len(indices) == 1:
                raise MemoryError(
                    f"{device} has no memory for one text of {lengths[indices[0]]:,} tokens. Lower max_length, "
                    f"use bfloat16, or run on the CPU. {error}"
                ) from error
            budget, left = len(indices) * lengths[indices[0]] // 2, [*indices, *(i for own in waiting for i in own)]
            smaller = batches_by_length([lengths[i] for i in left], budget, batch_size)
            waiting = [[left[i] for i in own] for own in smaller][::-1]
    outputs: dict[int, tuple[Any, ...]] = {}
    for indices, tensors in done:  # Only now, so that a GPU works on one batch while the next is made.
        if tensors[0] is not None and tensors[0].isnan().any():
            raise ValueError("The model gives NaN. Its weights are damaged, or too large for float16.")
        arrays: Iterable[Any] = (repeat(None) if each is None else each.float().cpu().numpy() for each in tensors)
        outputs.update(zip(indices, zip(*arrays, strict=False), strict=True))
    return [outputs[i] for i in range(len(inputs))]


def by_text(
    rows: Sequence[EncodedRow], outputs: Iterable[tuple[np.ndarray]], averages_overlaps: bool = False
) -> Iterator[np.ndarray | None]:
    """From each window's (tokens, channels) output, those of every text of the rows in turn; None for no tokens.

    A token's output is that of the window which owns it, or else the mean of all that read it.
    """
    remaining = iter(outputs)
    for row in rows:
        own = [next(remaining)[0] for _ in row.inputs]
        for text in row.texts:
            if not own or not len(text.offsets):
                yield None
            elif len(own) == 1:
                yield own[0][text.leads[0] : text.leads[0] + len(text.offsets)]
            else:
                yield _averaged(text, own) if averages_overlaps else _joined(text, own)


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
