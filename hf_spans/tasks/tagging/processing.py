"""Rows into model inputs, and model outputs onto the text's words."""

from collections.abc import Sequence
from itertools import chain, pairwise
from types import MappingProxyType
from typing import Any, NamedTuple
from unicodedata import category

import numpy as np
from torch import Tensor
from torch.nn.functional import pad

from hf_spans.core.batching import BY_TOKEN, Features, teacher_input
from hf_spans.core.inference import by_text
from hf_spans.core.losses import IGNORED
from hf_spans.core.processing import EncoderProcessor
from hf_spans.core.tokenizing import EncodedRow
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
    by_token = (*BY_TOKEN, "labels")
    looping_heads = ("crf",)

    def windows(self, rows: Sequence[Row]) -> list[Features]:
        numbers = {tag: number for number, tag in enumerate(self.config.tags)}
        windows = []
        for row, (encoded, words, first_tokens) in zip(rows, self.encode(rows), strict=True):
            (text,) = encoded.texts
            by_token = np.full(len(text.offsets), IGNORED)
            by_token[first_tokens] = [numbers[tag] for tag in word_tags(row["spans"], words.tolist())]
            taught = np.zeros((len(by_token), len(numbers) if "teacher" in row else 0))
            for token, start in zip(first_tokens, words[:, 0].tolist(), strict=True) if "teacher" in row else ():
                taught[token] = row["teacher"].get(start, 0)
            for features, (start, end, *_), lead in zip(encoded.inputs, text.windows, text.leads, strict=True):
                labels = np.full(len(features["input_ids"]), IGNORED)
                labels[lead : lead + end - start] = by_token[start:end]
                flat = [0.0] * (lead * len(numbers)) + taught[start:end].ravel().tolist() if taught.size else None
                windows.append(features | {"labels": labels.tolist()} | teacher_input(flat))
        return windows

    def for_replay(self, batch: Any, most_tokens: int) -> dict[str, Tensor] | None:
        padded = super().for_replay(batch, most_tokens)
        if padded and (flat := padded.get("teacher_probabilities")) is not None:
            width = padded["input_ids"].shape[1] * len(self.config.tags)
            padded["teacher_probabilities"] = pad(flat, (0, width - flat.shape[1]))
        return padded

    def read(self, model: Any, rows: Sequence[Row], encoded: Any, batch_size: int | None) -> list[Reading]:
        """`model` is ours, or any token classifier."""
        has_crf = self.config.head == "crf"

        def forward(**batch: Tensor) -> tuple[Tensor]:
            logits = model(**batch).logits.float()
            return (logits if has_crf else logits.softmax(-1),)

        outputs = self.run(forward, [features for each in encoded for features in each.row.inputs], model, batch_size)
        by_word = [
            np.zeros((0, len(self.config.tags))) if output is None else output[each.first_tokens]
            for each, output in zip(encoded, by_text([each.row for each in encoded], outputs), strict=True)
        ]
        return list(
            map(Reading, (each.words for each in encoded), model.crf.probabilities(by_word) if has_crf else by_word)
        )

    def encode(self, rows: Sequence[Row]) -> list[_Encoded]:
        words = [_visible_words(row["text"], self.config.whole_handles) for row in rows]
        spaced = [
            "".join(" " + row["text"][start:end] for start, end in own) for row, own in zip(rows, words, strict=True)
        ]
        return _aligned(self.tokenize([[text] for text in spaced]), words) if rows else []


def _visible_words(text: str, whole_handles: bool) -> list[tuple[int, int]]:
    words = words_with_whole_handles(text) if whole_handles else word_spans(text)
    return words if text.isprintable() else [word for word in words if category(text[word[0]]) not in ("Cc", "Cf")]


def _aligned(rows: list[EncodedRow], word_offsets: list[list[tuple[int, int]]]) -> list[_Encoded]:
    """Each word's first token, found with all the spaced texts end to end."""
    for features in chain.from_iterable(row.inputs for row in rows):
        del features["text_mask"]
    words = np.fromiter(chain.from_iterable(chain.from_iterable(word_offsets)), np.int64).reshape(-1, 2)
    spaced = np.concatenate([[0], np.cumsum(words[:, 1] - words[:, 0] + 1)])
    first_words, counts = np.cumsum([0, *map(len, word_offsets)]), [len(row.texts[0].offsets) for row in rows]
    starts, ends = (
        np.concatenate([row.texts[0].offsets for row in rows]) + spaced[first_words[:-1]].repeat(counts)[:, None]
    ).T
    tokens = np.flatnonzero(starts < ends)
    with_tokens, firsts = np.unique(spaced[1:].searchsorted(starts[tokens], "right"), return_index=True)
    first_tokens = (tokens - (np.cumsum(counts) - counts).repeat(counts)[tokens])[firsts]
    words, borders = words[with_tokens], pairwise(with_tokens.searchsorted(first_words).tolist())
    return [
        _Encoded(row, words[start:end], first_tokens[start:end])
        for row, (start, end) in zip(rows, borders, strict=True)
    ]
