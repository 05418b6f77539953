"""Text into windows of ids that remember their characters."""

from collections.abc import Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer, normalizers

from hf_spans.core.batching import Features
from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.data.rows import encodable
from hf_spans.text.windows import Window, cut_windows


class EncodedText(NamedTuple):
    """One text, ready for a model."""

    offsets: np.ndarray  # (tokens, 2): each token's characters in the untouched text, without edge spaces
    windows: list[Window]
    inputs: list[Features]  # one for each window
    lead: int  # positions before the text in each window's inputs


class _Frame(NamedTuple):
    """What stands round the text in a window: the query and the special tokens."""

    ids_before: list[int]
    ids_after: list[int]
    types_before: list[int]
    text_type: int
    types_after: list[int]


class WindowTokenizer:
    """Tokenizes each text once and each distinct query once, then cuts windows from the ids."""

    def __init__(
        self, tokenizer: Any, config: EncoderHeadConfig, max_length: int | None = None, stride: int | None = None
    ) -> None:
        if not tokenizer.is_fast:
            raise ValueError(f"{type(tokenizer).__name__} gives no character offsets. Use a `tokenizers` tokenizer.")
        self.max_length = config.window_length if max_length is None else max_length
        self.stride = min(config.stride, self.max_length // 3) if stride is None else stride
        self.token_types = config.token_types
        self.pad_id = tokenizer.pad_token_id or 0
        # A copy, so that the caller's tokenizer keeps its own truncation, padding and case.
        self.backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.backend.no_truncation()
        self.backend.no_padding()
        if config.lowercase:
            # As a normalizer it keeps offsets, which str.lower() moves at a letter such as İ.
            own = [] if self.backend.normalizer is None else [self.backend.normalizer]
            self.backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
        if not 0 <= self.stride < self.max_length - self.backend.num_special_tokens_to_add(True):
            raise ValueError(
                f"stride={self.stride} is the overlap between windows, so it must be from 0 to less than what "
                f"max_length={self.max_length} leaves for the text. Lower stride or raise max_length."
            )

    def __call__(self, texts: Sequence[str], queries: Sequence[str]) -> list[EncodedText]:
        self.backend.encode_special_tokens = True  # "[SEP]" in a text is text. Pickling forgets this setting.
        frames = {query: self._frame(query) for query in set(queries)}
        encodings = self.backend.encode_batch([encodable(text) for text in texts], add_special_tokens=False)
        return [
            self._cut(text, encoding, frames[query])
            for text, encoding, query in zip(texts, encodings, queries, strict=True)
        ]

    def _frame(self, query: str) -> _Frame:
        probe = self.backend.encode(encodable(query), "a")
        ids, types = probe.ids, probe.type_ids
        places = [i for i, sequence in enumerate(probe.sequence_ids) if sequence == 1]
        first, last = places[0], places[-1] + 1
        return _Frame(ids[:first], ids[last:], types[:first], types[first], types[last:])

    def _cut(self, text: str, encoding: Any, frame: _Frame) -> EncodedText:
        ids = encoding.ids
        offsets = _without_edge_spaces(text, encoding.offsets)
        is_text = (offsets[:, 0] < offsets[:, 1]).astype(np.int64).tolist()
        before, after = len(frame.ids_before), len(frame.ids_after)
        room = self.max_length - before - after
        if len(ids) > room and room <= self.stride:
            raise ValueError(
                f"The query takes {before + after} of a window's max_length={self.max_length} tokens, which leaves "
                f"too few for the text at stride={self.stride}. Shorten the query, raise max_length or lower stride."
            )
        windows = cut_windows(len(ids), room, self.stride) if any(is_text) else []
        inputs = []
        for start, end, *_ in windows:
            features = {
                "input_ids": frame.ids_before + ids[start:end] + frame.ids_after,
                "text_mask": [0] * before + is_text[start:end] + [0] * after,
            }
            if self.token_types:
                features["token_type_ids"] = frame.types_before + [frame.text_type] * (end - start) + frame.types_after
            inputs.append(features)
        return EncodedText(offsets, windows, inputs, before)


def _without_edge_spaces(text: str, offsets: list[tuple[int, int]]) -> np.ndarray:
    """Tokenizers differ in whether a token's offsets take in the space before it. A token of spaces becomes empty."""
    for i, (start, end) in enumerate(offsets):
        token = text[start:end]
        if token != (bare := token.strip()):
            start += token.find(bare)
            offsets[i] = start, start + len(bare)
    return np.fromiter(chain.from_iterable(offsets), np.int64, 2 * len(offsets)).reshape(-1, 2)
