"""Rows into model inputs, and model outputs back onto the text's characters."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Any, ClassVar

from torch import Tensor

from hf_spans.core.batching import BY_TOKEN, Features
from hf_spans.core.inference import by_text
from hf_spans.core.losses import IGNORED
from hf_spans.core.processing import EncoderProcessor, Processor
from hf_spans.core.tokenizing import EncodedRow
from hf_spans.data.rows import Row, texts_of
from hf_spans.tasks.extraction.answers import answers_of
from hf_spans.tasks.extraction.boundaries import Boundaries, token_logits
from hf_spans.tasks.extraction.configuration import KEPT_HEAD, SpanExtractionConfig
from hf_spans.tasks.extraction.targets import with_targets


class BoundaryProcessor(Processor):
    """What both stages share. They differ in their tokens: an encoder's, or single characters."""

    padding = MappingProxyType({"start_positions": IGNORED, "end_positions": IGNORED})
    label_names: ClassVar[list[str]] = ["start_positions", "end_positions"]
    by_token = (*BY_TOKEN, "inside_shares")
    marks_pieces = averages_overlaps = False

    def windows(self, rows: Sequence[Row]) -> list[Features]:
        """The windows of rows from `load_rows`, with their targets."""
        return [
            window | self.weight(row)
            for row, encoded in zip(rows, self.encode(rows), strict=True)
            for window in with_targets(encoded, answers_of(row), self.marks_pieces)
        ]

    def weight(self, row: Row) -> Features:
        return {}

    def read(self, model: Any, rows: Sequence[Row], encoded: Any, batch_size: int | None) -> list[list[Boundaries]]:
        """What the model makes of each text of each row."""

        def forward(**batch: Tensor) -> tuple[Tensor]:
            return (token_logits(model(**batch)),)

        outputs = self.run(forward, [features for each in encoded for features in each.inputs], model, batch_size)
        found = iter(
            Boundaries.from_logits(
                list(by_text(encoded, outputs, self.averages_overlaps)),
                [placed.offsets for each in encoded for placed in each.texts],
                [len(text) for row in rows for text in texts_of(row)],
            )
        )
        return [[next(found) for _ in each.texts] for each in encoded]


class SpanExtractionProcessor(BoundaryProcessor, EncoderProcessor):
    """Prepares rows for `SpanExtractionModel`: one input a window."""

    task_name = "span-extraction"

    def __init__(self, tokenizer: Any, config: SpanExtractionConfig, **window_options: int | None) -> None:
        super().__init__(tokenizer, config, **window_options)
        self.marks_pieces = config.pieces
        self.averages_overlaps = config.head == KEPT_HEAD  # A checkpoint answers better from both views.

    def weight(self, row: Row) -> Features:
        weights = self.config.class_weights
        return {"loss_weights": weights[self.config.labels.index(row["query"])]} if weights else {}

    def encode(self, rows: Sequence[Row]) -> list[EncodedRow]:
        if rows and len(texts_of(rows[0])) != self.config.texts:
            raise ValueError(
                f"The model was built with texts={self.config.texts}, and these rows have {len(texts_of(rows[0]))}. "
                f"Build it with SpanExtractionModel.from_encoder(name, texts={len(texts_of(rows[0]))})."
            )
        queries = [row["query"] for row in rows] if rows and "query" in rows[0] else None
        return self.tokenize(list(map(texts_of, rows)), queries)
