"""Rows into model inputs, and model outputs onto the text's clauses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from hf_spans.core.batching import Features
from hf_spans.core.inference import window_outputs
from hf_spans.core.losses import IGNORED
from hf_spans.core.processing import EncodedRow, end_to_end
from hf_spans.core.processor import EncoderProcessor
from hf_spans.data.rows import Row
from hf_spans.text.clauses import clause_spans
from hf_spans.text.spans import Span


class Reading(NamedTuple):
    """What one model makes of one text."""

    probabilities: np.ndarray  # (aspects, labels)
    clauses: list[Span]
    support: np.ndarray  # (aspects, clauses)


def label_numbers(row: Row, config: Any) -> list[int]:
    """Each aspect's label by its place in the config. An empty cell is `IGNORED`."""
    numbers = {label: i for i, label in enumerate(config.labels)}
    return [numbers.get(row["aspects"][name], IGNORED) for name in config.targets]


class AspectSentimentProcessor(EncoderProcessor):
    """Prepares rows for `AspectSentimentModel`: one input a row, however many windows it takes."""

    task_name = "aspect-sentiment"

    def windows(self, rows: Sequence[Row]) -> list[Features]:
        return [
            end_to_end(encoded) | {"labels": label_numbers(row, self.config)}
            for row, encoded in zip(rows, self._encode(rows), strict=True)
            if encoded.inputs
        ]

    def readings(self, model: Any, rows: Sequence[Row], batch_size: int | None = None) -> list[Reading | None]:
        """None for a text without tokens."""

        def side_by_side(**batch: Tensor) -> Tensor:
            output = model(**batch)
            return torch.cat([output.logits.softmax(-1), output.token_weights], dim=-1)

        encoded = self._encode(rows)
        inputs = [end_to_end(each) for each in encoded if each.inputs]
        outputs = zip(inputs, window_outputs(side_by_side, inputs, self.collate, model.device, batch_size), strict=True)
        return [
            self._reading(row["text"], each.texts[0].offsets, *next(outputs)) if each.inputs else None
            for row, each in zip(rows, encoded, strict=True)
        ]

    def _encode(self, rows: Sequence[Row]) -> list[EncodedRow]:
        return self.tokenize([[row["text"]] for row in rows])

    def _reading(self, text: str, offsets: np.ndarray, features: Features, output: np.ndarray) -> Reading:
        probabilities, weights = np.split(output, [len(self.config.labels)], axis=1)
        weights = weights[:, np.flatnonzero(features["text_mask"])]
        clauses = clause_spans(text)
        # A clause takes in the marks that close it, where an encoder often gathers what it said.
        token_starts = offsets[offsets[:, 0] < offsets[:, 1], 0]
        borders = [0, *token_starts.searchsorted([clause.start for clause in clauses[1:]]), len(token_starts)]
        support = np.diff(np.pad(weights.cumsum(1, dtype=np.float64), ((0, 0), (1, 0)))[:, borders], axis=1)
        support /= np.abs(support).sum(1, keepdims=True).clip(min=1e-30)  # So that members with any head can meet.
        return Reading(probabilities.copy(), clauses, support)
