"""Rows into model inputs, and model outputs back onto the text's characters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from hf_spans.core.batching import Features, pad_batch
from hf_spans.core.inference import token_outputs
from hf_spans.core.modeling import longest_input
from hf_spans.core.processing import EncodedText, WindowTokenizer
from hf_spans.data.columns import trainer_columns
from hf_spans.data.problems import DataError
from hf_spans.data.rows import Row
from hf_spans.tasks.extraction.configuration import SpanExtractionConfig
from hf_spans.tasks.extraction.loss import ELSEWHERE
from hf_spans.tasks.extraction.roles import ANSWER, QUERY, TEXT
from hf_spans.text.spans import Span, locate


class BoundaryProcessor(ABC):
    """What both stages share. They differ in their tokens: an encoder's, or single characters."""

    config: Any
    pad_id = 0

    @abstractmethod
    def encode(self, rows: Sequence[Row]) -> list[EncodedText]: ...

    def __call__(self, batch: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """Labelled rows into windows, for `dataset.map(processor, batched=True, remove_columns=...)`."""
        columns = trainer_columns(list(batch), (TEXT, QUERY, ANSWER), self.config.columns)
        fields = {**batch, **{role: batch[column] for role, column in columns.items()}}
        rows = [dict(zip(fields, values, strict=True)) for values in zip(*fields.values(), strict=True)]
        rows = [row for row in rows if row["text"] and row["text"].strip()]
        windows = [
            window
            for row, encoded in zip(rows, self.encode(rows), strict=True)
            for window in _with_positions(encoded, _answer_span(row))
        ]
        return {name: [window[name] for window in windows] for name in (windows[0] if windows else ())}

    def collate(self, windows: list[Features]) -> dict[str, Tensor]:
        return pad_batch(windows, {"input_ids": self.pad_id})

    def boundaries(self, model: Any, rows: Sequence[Row], batch_size: int | None = None) -> list[np.ndarray]:
        """For each row, the probability that the answer starts, and ends, on each character: (2, characters)."""

        def logits(**batch: Tensor) -> Tensor:
            output = model(**batch)
            return torch.stack([output.start_logits, output.end_logits], dim=-1)

        encoded = self.encode(rows)
        outputs = token_outputs(logits, encoded, self.collate, model.device, batch_size)
        return [
            _on_characters(output, text.offsets, len(row["text"]))
            for row, text, output in zip(rows, encoded, outputs, strict=True)
        ]


class SpanExtractionProcessor(BoundaryProcessor):
    """Prepares rows for `SpanExtractionModel`.

    A row has a text, a query and the answer's text, and may have its `start` and `end`. Empty rows are left out.

    ```python
    processor = SpanExtractionProcessor(tokenizer, model.config)
    windows = dataset.map(processor, batched=True, remove_columns=dataset.column_names)
    loss = model(**processor.collate(windows.select(range(8)).to_list())).loss
    ```
    """

    def __init__(
        self, tokenizer: Any, config: SpanExtractionConfig, max_length: int | None = None, stride: int | None = None
    ) -> None:
        self.config = config
        self.tokenize = WindowTokenizer(tokenizer, config, max_length, stride)
        self.pad_id = self.tokenize.pad_id
        if self.tokenize.max_length > (longest := longest_input(config.encoder_config, tokenizer)):
            raise ValueError(
                f"max_length={self.tokenize.max_length} is past the {longest} tokens the encoder can read."
            )

    def encode(self, rows: Sequence[Row]) -> list[EncodedText]:
        return self.tokenize([row["text"] for row in rows], [str(row["query"]) for row in rows])


def _answer_span(row: Row) -> Span:
    text, answer = row["text"], row["answer"] or ""
    start, end = row.get("start"), row.get("end")
    if answer.strip() and isinstance(start, int) and isinstance(end, int) and text[start:end] == answer:
        return Span(start, end).trimmed(text)
    if (span := locate(answer, text)) is None:
        raise DataError(
            f"The answer {answer!r} is not in its text {text[:200]!r}. "
            "hf_spans.load_rows lists all such rows of a file, and can skip them."
        )
    return span


def _with_positions(encoded: EncodedText, span: Span) -> list[Features]:
    """Each window with the tokens that hold the span's first and last character."""
    starts, ends = encoded.offsets.T
    covered = np.flatnonzero((starts < span.end) & (ends > span.start) & (starts < ends))
    if not covered.size:  # The tokenizer drops every character of the answer.
        return []
    targets = {"start_positions": int(covered[0]), "end_positions": int(covered[-1])}
    return [
        features
        | {
            name: encoded.lead + token - window.start if window.start <= token < window.end else ELSEWHERE
            for name, token in targets.items()
        }
        for window, features in zip(encoded.windows, encoded.inputs, strict=True)
    ]


def _on_characters(logits: np.ndarray | None, offsets: np.ndarray, length: int) -> np.ndarray:
    """One softmax over the whole text. A token's start lies on its first character, and its end on its last."""
    boundaries = np.zeros((2, length), np.float32)
    if logits is not None:
        is_text = offsets[:, 0] < offsets[:, 1]
        logits, offsets = logits[is_text], offsets[is_text]
        weights = np.exp(logits - logits.max(0))
        weights /= weights.sum(0)
        boundaries[0] = np.bincount(offsets[:, 0], weights[:, 0], length)
        boundaries[1] = np.bincount(offsets[:, 1] - 1, weights[:, 1], length)
    return boundaries
