"""Rows into model inputs, and model outputs back onto the text's characters."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any

from torch import Tensor

from hf_spans.core.batching import Features, as_columns, pad_batch
from hf_spans.core.examples import load_rows
from hf_spans.core.inference import token_outputs
from hf_spans.core.modeling import longest_input
from hf_spans.core.processing import EncodedRow, WindowTokenizer
from hf_spans.data.rows import Row, texts_of
from hf_spans.tasks.extraction.answers import answers_of
from hf_spans.tasks.extraction.boundaries import Boundaries, token_logits
from hf_spans.tasks.extraction.configuration import SpanExtractionConfig
from hf_spans.tasks.extraction.loss import IGNORED
from hf_spans.tasks.extraction.targets import with_targets


class BoundaryProcessor(ABC):
    """What both stages share. They differ in their tokens: an encoder's, or single characters."""

    pad_id = 0
    marks_pieces = False

    @abstractmethod
    def encode(self, rows: Sequence[Row]) -> list[EncodedRow]: ...

    def windows(self, rows: Sequence[Row]) -> list[Features]:
        """The windows of rows from `load_rows`, with their targets."""
        return [
            window
            for row, encoded in zip(rows, self.encode(rows), strict=True)
            for window in with_targets(encoded, answers_of(row), self.marks_pieces)
        ]

    def collate(self, windows: list[Features]) -> dict[str, Tensor]:
        return pad_batch(windows, {"input_ids": self.pad_id, "start_positions": IGNORED, "end_positions": IGNORED})

    def boundaries(self, model: Any, rows: Sequence[Row], batch_size: int | None = None) -> list[list[Boundaries]]:
        """What the model makes of each text of each row."""
        encoded = self.encode(rows)
        outputs = token_outputs(
            lambda **batch: token_logits(model(**batch)), encoded, self.collate, model.device, batch_size
        )
        return [
            [
                Boundaries.from_logits(output, placed.offsets, len(text))
                for text, placed, output in zip(texts_of(row), each.texts, row_outputs, strict=True)
            ]
            for row, each, row_outputs in zip(rows, encoded, outputs, strict=True)
        ]


class SpanExtractionProcessor(BoundaryProcessor):
    """Prepares rows for `SpanExtractionModel`. It takes any columns that `load_rows` takes.

    ```python
    processor = SpanExtractionProcessor(tokenizer, model.config)
    windows = dataset.map(processor, batched=True, remove_columns=dataset.column_names)
    loss = model(**processor.collate(windows.select(range(8)).to_list())).loss
    ```
    """

    def __init__(self, tokenizer: Any, config: SpanExtractionConfig, **window_options: int | None) -> None:
        self.config = config
        self.tokenize = WindowTokenizer(tokenizer, config, **window_options)
        self.pad_id = self.tokenize.pad_id
        self.marks_pieces = config.pieces
        if self.tokenize.max_length > (longest := longest_input(config.encoder_config, tokenizer)):
            raise ValueError(
                f"max_length={self.tokenize.max_length} is past the {longest} tokens the encoder can read."
            )

    def __call__(self, batch: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        """Labelled rows into windows, for `dataset.map(processor, batched=True, remove_columns=...)`."""
        given = [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]
        return as_columns(self.windows(load_rows("span-extraction", given, like=self.config).rows))

    def encode(self, rows: Sequence[Row]) -> list[EncodedRow]:
        if rows and len(texts_of(rows[0])) != self.config.texts:
            raise ValueError(
                f"The model was built with texts={self.config.texts}, and these rows have {len(texts_of(rows[0]))}. "
                f"Build it with SpanExtractionModel.from_encoder(name, texts={len(texts_of(rows[0]))})."
            )
        queries = [row["query"] for row in rows] if rows and "query" in rows[0] else None
        return self.tokenize(list(map(texts_of, rows)), queries)
