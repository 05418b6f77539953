"""Windows into padded batches."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor

Features = dict[str, Any]
BY_TOKEN = ("input_ids", "attention_mask", "token_type_ids", "text_mask")
DRAW_WEIGHT = "draw_weight"  # A training window that has it is drawn in proportion to it.


def token_budget(device: torch.device) -> int:
    """Padded tokens in a batch. A CPU is fastest on batches that stay in its cache; a GPU needs large ones."""
    return 1024 if device.type == "cpu" else 16384


def pad_batch(windows: Sequence[Features], padding: Mapping[str, int]) -> dict[str, Tensor]:
    """Stack windows, filling sequences on the right with `padding[name]`, or zero, and add their attention mask."""
    is_real = _is_filled([window["input_ids"] for window in windows])
    batch = {"attention_mask": is_real.astype(np.int64)}
    for name, values in as_columns(windows).items():
        if np.isscalar(values[0]):
            batch[name] = np.array(values)
        else:
            mask = is_real if name in BY_TOKEN else _is_filled(values)
            dtype = np.float32 if isinstance(values[0][0], float | np.floating) else np.int64
            batch[name] = np.full(mask.shape, padding.get(name, 0), dtype)
            batch[name][mask] = np.fromiter(chain.from_iterable(values), dtype)
    return {name: torch.from_numpy(array) for name, array in batch.items()}


def teacher_input(probabilities: Sequence[float] | None) -> Features:
    return {} if probabilities is None else {"teacher_probabilities": [float(each) for each in probabilities] or [0.0]}


def as_columns(windows: Sequence[Features]) -> dict[str, list[Any]]:
    return {name: [window[name] for window in windows] for name in (windows[0] if windows else ())}


def as_pairs(offsets: Iterable[Iterable[tuple[int, int]]]) -> np.ndarray:
    """The offsets in many texts, end to end: (pairs, 2)."""
    return np.fromiter(chain.from_iterable(chain.from_iterable(offsets)), np.int64).reshape(-1, 2)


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
        {name: each[rows, : lengths[rows[0]]] if name in BY_TOKEN else each[rows] for name, each in batch.items()}
        for rows in batches_by_length(lengths, budget)
    ]
