"""Rows into model inputs, and model outputs onto the text's clauses."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from torch import Tensor

from hf_spans.core.batching import Features, teacher_input
from hf_spans.core.losses import IGNORED
from hf_spans.core.processing import EncoderProcessor
from hf_spans.core.tokenizing import EncodedRow, end_to_end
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
            end_to_end(encoded) | {"labels": label_numbers(row, self.config)} | teacher_input(row.get("teacher"))
            for row, encoded in zip(rows, self.encode(rows), strict=True)
            if encoded.inputs
        ]

    def read(self, model: Any, rows: Sequence[Row], encoded: Any, batch_size: int | None) -> list[Reading | None]:
        """None for a text without tokens."""

        def forward(**batch: Tensor) -> tuple[Tensor, Tensor]:
            output = model(**batch)
            sums = (output.token_weights * batch["text_mask"][:, None]).cumsum(-1)
            return output.logits.softmax(-1), sums

        inputs = [end_to_end(each) for each in encoded if each.inputs]
        outputs = zip(inputs, self.run(forward, inputs, model, batch_size), strict=True)
        return [
            self._reading(row["text"], each.texts[0].offsets, *next(outputs)) if each.inputs else None
            for row, each in zip(rows, encoded, strict=True)
        ]

    def encode(self, rows: Sequence[Row]) -> list[EncodedRow]:
        return self.tokenize([[row["text"]] for row in rows])

    def _reading(self, text: str, offsets: np.ndarray, features: Features, output: Any) -> Reading:
        probabilities, sums = output  # `sums` runs over the tokens' weights.
        clauses, places = clause_spans(text), np.flatnonzero(features["text_mask"])
        # A clause takes in the marks that close it, where an encoder often gathers what it said.
        token_starts = offsets[offsets[:, 0] < offsets[:, 1], 0]
        ends = token_starts.searchsorted([*(clause.start for clause in clauses[1:]), len(text)])
        support = sums[:, places[ends - 1]] * (ends > 0)
        support[:, 1:] -= support[:, :-1].copy()
        support /= np.abs(support).sum(1, keepdims=True) + 1e-30  # So that members with any head can meet.
        return Reading(probabilities, clauses, support)
