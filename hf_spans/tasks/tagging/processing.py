"""Rows into model inputs, and model outputs onto the text's words."""

from collections.abc import Sequence
from types import MappingProxyType
from typing import Any, NamedTuple
from unicodedata import category

import numpy as np
from scipy.special import softmax
from torch import Tensor

from hf_spans.core.batching import Features
from hf_spans.core.inference import token_outputs
from hf_spans.core.losses import IGNORED
from hf_spans.core.processing import EncodedRow
from hf_spans.core.processor import EncoderProcessor
from hf_spans.data.rows import Row
from hf_spans.tasks.tagging.words import word_tags, words_with_whole_handles
from hf_spans.text.words import word_spans


class Reading(NamedTuple):
    """What one model makes of one text. A word that is invisible, or that its tokenizer drops, is left out."""

    words: np.ndarray  # (words, 2)
    probabilities: np.ndarray  # (words, tags)


class _Encoded(NamedTuple):
    row: EncodedRow
    words: np.ndarray
    first_tokens: np.ndarray


class SpanTaggingProcessor(EncoderProcessor):
    """Prepares rows for `SpanTaggingModel`: one input a window.

    The encoder reads each word after one space, so how a text was spaced or split beforehand changes nothing.
    """

    task_name = "span-tagging"
    padding = MappingProxyType({"labels": IGNORED})

    def windows(self, rows: Sequence[Row]) -> list[Features]:
        numbers = {tag: number for number, tag in enumerate(self.config.tags)}
        windows = []
        for row, (encoded, words, first_tokens) in zip(rows, self._encode(rows), strict=True):
            (text,) = encoded.texts
            by_token = np.full(len(text.offsets), IGNORED)
            by_token[first_tokens] = [numbers[tag] for tag in word_tags(row["spans"], words.tolist())]
            for features, (start, end, *_), lead in zip(encoded.inputs, text.windows, text.leads, strict=True):
                labels = np.full(len(features["input_ids"]), IGNORED)
                labels[lead : lead + end - start] = by_token[start:end]
                windows.append(features | {"labels": labels.tolist()})
        return windows

    def readings(self, model: Any, rows: Sequence[Row], batch_size: int | None = None) -> list[Reading]:
        """`model` is ours, or any token classifier."""

        def forward(**batch: Tensor) -> Tensor:
            return model(**batch).logits

        encoded = self._encode(rows)
        outputs = token_outputs(forward, [each.row for each in encoded], self.collate, model.device, batch_size)
        logits = [
            np.zeros((0, len(self.config.tags))) if output is None else output[each.first_tokens]
            for each, (output,) in zip(encoded, outputs, strict=True)
        ]
        by_row = model.crf.probabilities(logits) if self.config.head == "crf" else [softmax(own, 1) for own in logits]
        return [Reading(each.words, own) for each, own in zip(encoded, by_row, strict=True)]

    def _encode(self, rows: Sequence[Row]) -> list[_Encoded]:
        words = [_visible_words(row["text"], self.config.whole_handles) for row in rows]
        spaced = [
            "".join(" " + row["text"][start:end] for start, end in own) for row, own in zip(rows, words, strict=True)
        ]
        return list(map(_aligned, self.tokenize([[text] for text in spaced]), words))


def _visible_words(text: str, whole_handles: bool) -> list[tuple[int, int]]:
    words = words_with_whole_handles(text) if whole_handles else word_spans(text)
    return words if text.isprintable() else [word for word in words if category(text[word[0]]) not in ("Cc", "Cf")]


def _aligned(encoded: EncodedRow, word_offsets: list[tuple[int, int]]) -> _Encoded:
    for features in encoded.inputs:
        del features["text_mask"]
    words = np.array(word_offsets, np.int64).reshape(-1, 2)
    spaced_ends = np.cumsum(words[:, 1] - words[:, 0] + 1)
    starts, ends = encoded.texts[0].offsets.T
    tokens = np.flatnonzero(starts < ends)
    with_tokens, firsts = np.unique(spaced_ends.searchsorted(starts[tokens], "right"), return_index=True)
    return _Encoded(encoded, words[with_tokens], tokens[firsts])
