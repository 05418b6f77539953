"""Rows into model inputs, and model outputs into probabilities and evidence."""

from collections.abc import Sequence
from functools import partial
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np
import torch

from hf_spans.core.batching import DRAW_WEIGHT, Features, teacher_input
from hf_spans.core.losses import IGNORED
from hf_spans.core.modeling import has_token_vectors
from hf_spans.core.processing import EncoderProcessor
from hf_spans.core.tokenizing import EncodedRow, end_to_end
from hf_spans.data.rows import Row
from hf_spans.tasks.classification.configuration import CUTS
from hf_spans.tasks.classification.evidence import heaviest_sentences
from hf_spans.tasks.classification.skew import rarity

_TO_PROBABILITIES: Any = {
    "softmax": partial(torch.softmax, dim=-1),
    "sigmoid": torch.sigmoid,
    "hierarchical": torch.exp,
}
_HEAD_SHARE = {"head": 1.0, "tail": 0.0, "head_tail": 128 / 510}  # Sun et al. (2019) keep 128 and 382 tokens.


class Reading(NamedTuple):
    """What one model makes of one text."""

    probabilities: np.ndarray
    features: np.ndarray | None
    evidence: list[dict[str, Any]] | None


class DocumentClassificationProcessor(EncoderProcessor):
    """Prepares rows for `DocumentClassificationModel`: one input a row, however many windows it takes."""

    task_name = "document-classification"
    padding = MappingProxyType({"labels": IGNORED})
    looping_heads = ("hierarchical",)

    def __init__(self, tokenizer: Any, config: Any, **window_options: int | None) -> None:
        super().__init__(tokenizer, config, **window_options)
        reads_whole = not has_token_vectors(config.encoder_config) and config.long_text not in CUTS
        if reads_whole and self.tokenize.max_length < tokenizer.model_max_length:
            raise ValueError("This encoder reads a text whole, so max_length goes only with a long_text that cuts it.")

    def collate(self, windows: list[Features]) -> dict[str, torch.Tensor]:
        return {name: each for name, each in super().collate(windows).items() if name != DRAW_WEIGHT}

    def windows(self, rows: Sequence[Row]) -> list[Features]:
        numbers = {label: i for i, label in enumerate(self.config.labels)}
        counts = dict(zip(self.config.labels, self.config.label_counts, strict=False))
        windows = []
        for row, encoded in zip(rows, self.encode(rows), strict=True):
            if encoded.inputs:
                windows.append(
                    _one_input(encoded)
                    | {"labels": [numbers[label] for label in row["label"]] or [IGNORED]}
                    | teacher_input(row.get("teacher"))
                )
                if self.config.sampling == "balanced":
                    windows[-1][DRAW_WEIGHT] = rarity(row, counts)
        return windows

    def read(
        self, model: Any, rows: Sequence[Row], encoded: Any, batch_size: int | None, top_k: int | None = None
    ) -> list[Reading | None]:
        """None for a text without tokens."""

        def forward(**batch: Any) -> tuple[Any, ...]:
            output = model(**batch, top_k=top_k)
            probabilities = _TO_PROBABILITIES[self.config.head](output.logits)
            return probabilities, output.features, output.token_weights, output.sentence_numbers

        outputs = iter(self.run(forward, [_one_input(each) for each in encoded if each.inputs], model, batch_size))
        return [
            self._reading(row, each, *next(outputs)) if each.inputs else None
            for row, each in zip(rows, encoded, strict=True)
        ]

    def encode(self, rows: Sequence[Row]) -> list[EncodedRow]:
        head_share = _HEAD_SHARE[self.config.long_text] if self.config.long_text in CUTS else None
        return self.tokenize([[row["text"]] for row in rows], head_share=head_share)

    def _reading(
        self, row: Row, encoded: EncodedRow, probabilities: Any, features: Any, weights: Any, numbers: Any
    ) -> Reading:
        if weights is None:
            return Reading(probabilities, features, None)
        (text,) = encoded.texts
        own = slice(text.leads[0], text.leads[0] + len(text.offsets))
        return Reading(
            probabilities, features, heaviest_sentences(row["text"], text.offsets, weights[own], numbers[own])
        )


def _one_input(encoded: EncodedRow) -> Features:
    return {name: values for name, values in end_to_end(encoded).items() if name != "text_mask"}
