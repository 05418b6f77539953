"""Windows into padded batches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Features = dict[str, Any]


def pad_batch(windows: Sequence[Features], padding: Mapping[str, int]) -> dict[str, Tensor]:
    """Stack windows, filling sequences on the right with `padding[name]`, or zero, and add their attention mask."""
    lengths = np.array([len(window["input_ids"]) for window in windows])
    mask = np.arange(lengths.max()) < lengths[:, None]
    batch = {"attention_mask": mask.astype(np.int64)}
    for name, first in windows[0].items():
        values = [window[name] for window in windows]
        if np.ndim(first) == 0:
            batch[name] = np.array(values)
        else:
            flat = np.concatenate(values)
            batch[name] = np.full(mask.shape, padding.get(name, 0), np.float32 if flat.dtype.kind == "f" else np.int64)
            batch[name][mask] = flat
    return {name: torch.from_numpy(array) for name, array in batch.items()}


def batches_by_length(lengths: Sequence[int], token_budget: int, most_rows: int | None = None) -> Iterator[list[int]]:
    """Indices in batches of like length, longest first, each within `token_budget` once padded."""
    if most_rows is not None and most_rows < 1:
        raise ValueError(f"batch_size must be 1 or more, not {most_rows}.")
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    start = 0
    while start < len(order):
        size = min(max(1, token_budget // lengths[order[start]]), most_rows or len(order))
        yield order[start : start + size]
        start += size
