"""Windows into padded batches."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

Features = dict[str, Any]
_BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "text_mask")
DRAW_WEIGHT = "draw_weight"  # A training window that has it is drawn in proportion to it.


def token_budget(device: torch.device) -> int:
    """Padded tokens in a batch. A CPU is fastest on batches that stay in its cache; a GPU needs large ones."""
    return 1024 if device.type == "cpu" else 16384


def pad_batch(windows: Sequence[Features], padding: Mapping[str, int]) -> dict[str, Tensor]:
    """Stack windows, filling sequences on the right with `padding[name]`, or zero, and add their attention mask."""
    batch = {"attention_mask": _is_filled([window["input_ids"] for window in windows]).astype(np.int64)}
    for name, values in as_columns(windows).items():
        if np.ndim(values[0]) == 0:
            batch[name] = np.array(values)
        else:
            flat, mask = np.concatenate(values), _is_filled(values)
            batch[name] = np.full(mask.shape, padding.get(name, 0), np.float32 if flat.dtype.kind == "f" else np.int64)
            batch[name][mask] = flat
    return {name: torch.from_numpy(array) for name, array in batch.items()}


def as_columns(windows: Sequence[Features]) -> dict[str, list[Any]]:
    return {name: [window[name] for window in windows] for name in (windows[0] if windows else ())}


def _is_filled(sequences: Sequence[Sequence[Any]]) -> np.ndarray:
    lengths = np.array(list(map(len, sequences)))
    return np.arange(lengths.max()) < lengths[:, None]


def batches_by_length(lengths: Sequence[int], budget: int, most_rows: int | None = None) -> Iterator[list[int]]:
    """Indices in batches of like length, longest first, each within `budget` tokens once padded."""
    if most_rows is not None and most_rows < 1:
        raise ValueError(f"batch_size must be 1 or more, not {most_rows}.")
    order = sorted(range(len(lengths)), key=lambda i: -lengths[i])
    start = 0
    while start < len(order):
        size = min(max(1, budget // lengths[order[start]]), most_rows or len(order))
        yield order[start : start + size]
        start += size


def in_parts(batch: Mapping[str, Tensor], budget: int) -> list[dict[str, Tensor]]:
    """A batch of rows that hold windows end to end, in parts that keep to `budget` padded tokens, or are one row."""
    if "window_lengths" not in batch or batch["input_ids"].numel() <= budget:
        return [dict(batch)]
    lengths = batch["attention_mask"].sum(1).tolist()
    return [
        {name: each[rows, : lengths[rows[0]]] if name in _BY_TOKEN else each[rows] for name, each in batch.items()}
        for rows in batches_by_length(lengths, budget)
    ]
