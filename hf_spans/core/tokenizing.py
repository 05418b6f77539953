"""Text into windows of ids that remember their characters."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, groupby, pairwise
from typing import Any, NamedTuple

import numpy as np
from tokenizers import Tokenizer, normalizers

from hf_spans.core.batching import Features, as_columns, as_pairs
from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.data.rows import encodable
from hf_spans.text.spans import unquoted
from hf_spans.text.windows import Window, cut_windows_together


class PlacedText(NamedTuple):
    """Where a text's tokens stand in the untouched string, and in each of its row's inputs."""

    offsets: np.ndarray  # (tokens, 2), without edge spaces
    windows: list[Window]
    leads: list[int]  # The positions before the text in each input.


class EncodedRow(NamedTuple):
    """One row, ready for a model. In an input's `text_mask`, the first text's tokens are 1 and the second's 2."""

    inputs: list[Features]
    texts: list[PlacedText]


class _Tokens(NamedTuple):
    ids: list[int]
    offsets: np.ndarray
    is_text: list[int]

    def cut(self, head: int, room: int) -> "_Tokens":
        if len(self.ids) <= room:
            return self
        kept = np.r_[:head, len(self.ids) - room + head : len(self.ids)]
        return _Tokens([self.ids[i] for i in kept], self.offsets[kept], [self.is_text[i] for i in kept])


class _Part(NamedTuple):
    """A stretch of every input: fixed special tokens, the query, or a text by its number from 1."""

    holds: list[int] | str | int
    token_type: int


class WindowTokenizer:
    """Tokenizes each distinct text and query once, then cuts windows from the ids.

    An encoder reads (text), (query, text), or for two texts (first, "query: second").
    """

    def __init__(
        self,
        tokenizer: Any,
        config: EncoderHeadConfig,
        max_length: int | None = None,
        stride: int | None = None,
        longest_query: int | None = None,
    ) -> None:
        if not tokenizer.is_fast:
            raise ValueError(f"{type(tokenizer).__name__} gives no character offsets. Use a `tokenizers` tokenizer.")
        self.config, self._has_types = config, config.token_types
        self.max_length = config.window_length if max_length is None else max_length
        self.stride = stride
        self.longest_query = longest_query
        self._layouts: dict[tuple[bool, bool], list[_Part]] = {}
        self.pad_id = tokenizer.pad_token_id or 0
        # A copy, so that the caller's tokenizer keeps its own truncation, padding and case.
        self.backend = Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self.backend.no_truncation()
        self.backend.no_padding()
        if config.lowercase:
            # As a normalizer it keeps offsets, which str.lower() moves at a letter such as İ.
            own = [] if self.backend.normalizer is None else [self.backend.normalizer]
            self.backend.normalizer = normalizers.Sequence([normalizers.Lowercase(), *own])
        if not 0 <= (stride or 0) < self.max_length - self.backend.num_special_tokens_to_add(True):
            raise ValueError(
                f"stride={stride or 0} is the overlap between windows, so it must be from 0 to less than what "
                f"max_length={self.max_length} leaves for the text. Lower stride or raise max_length."
            )

    def __call__(
        self, texts: Sequence[Sequence[str]], queries: Sequence[str] | None = None, head_share: float | None = None
    ) -> list[EncodedRow]:
        """`texts` has the one or two texts of each row.

        With `head_share`, a lone text is cut to one window: that share from its start, and the rest from its end.
        """
        if not texts:
            return []
        self.backend.encode_special_tokens = True  # "[SEP]" in a text is text. Pickling forgets this setting.
        is_pair = len(texts[0]) == 2
        if (shape := (is_pair, queries is not None)) not in self._layouts:
            self._layouts[shape] = self._layout(*shape)
        layout = self._layouts[shape]
        special = sum(len(part.holds) for part in layout if isinstance(part.holds, list))
        tokens = self._tokenize(chain.from_iterable(texts))
        if head_share is not None:
            room = self.max_length - self.backend.num_special_tokens_to_add(False)
            tokens = {text: own.cut(round(room * head_share), room) for text, own in tokens.items()}
        asked = [f"{query}:" if is_pair and query else query for query in queries or [""] * len(texts)]
        distinct = list(set(asked))
        encoded = self.backend.encode_batch_fast(list(map(encodable, distinct)), add_special_tokens=False)
        query_ids = {query: each.ids[: self.longest_query] for query, each in zip(distinct, encoded, strict=True)}
        return [
            self._cut(layout, special, [tokens[text] for text in own], query_ids[query])
            for own, query in zip(texts, asked, strict=True)
        ]

    def _tokenize(self, texts: Iterable[str]) -> dict[str, _Tokens]:
        distinct = list(dict.fromkeys(texts))
        read = list(map(encodable, map(unquoted, distinct) if self.config.quoted_texts else distinct))
        encodings = self.backend.encode_batch(read, add_special_tokens=False)
        counts = list(map(len, encodings))
        lengths, whole = np.array([list(map(len, read)), list(map(len, distinct))])
        bases, quotes = (each.repeat(counts)[:, None] for each in (lengths.cumsum() - lengths, (whole - lengths) // 2))
        offsets = _without_edge_spaces("".join(read), as_pairs(each.offsets for each in encodings) + bases)
        offsets += quotes - bases
        is_text = (offsets[:, 0] < offsets[:, 1]).view(np.int8).tolist()
        return {
            text: _Tokens(encoding.ids, offsets[first:last], own)
            if any(own := is_text[first:last])
            else _Tokens([], offsets[:0], [])
            for text, encoding, (first, last) in zip(
                distinct, encodings, pairwise(accumulate(counts, initial=0)), strict=True
            )
        }

    def _layout(self, is_pair: bool, has_query: bool) -> list[_Part]:
        sequences: list[list[str | int]] = [[1]]
        if is_pair:
            sequences = [[1], ["query", 2]]
        elif has_query:
            sequences = [[1], ["query"]] if self.config.text_first else [["query"], [1]]
        probe = self.backend.encode("a", "a" if len(sequences) == 2 else None)
        layout = []
        roles = zip(probe.sequence_ids, probe.type_ids, probe.ids, strict=True)
        for (sequence, token_type), group in groupby(roles, key=lambda token: token[:2]):
            held = [[token[2] for token in group]] if sequence is None else sequences[sequence]
            layout += [_Part(each, token_type) for each in held]
        return layout

    def _cut(self, layout: list[_Part], special: int, texts: list[_Tokens], query: list[int]) -> EncodedRow:
        windows = self._windows([len(text.ids) for text in texts], special + len(query))
        inputs = []
        leads: list[list[int]] = [[] for _ in texts]
        for together in zip(*windows, strict=True):
            ids: list[int] = []
            text_mask: list[int] = []
            types: list[int] = []
            for holds, token_type in layout:
                if isinstance(holds, int):
                    (start, end, _, _), (own_ids, _, is_text) = together[holds - 1], texts[holds - 1]
                    leads[holds - 1].append(len(ids))
                    ids += own_ids[start:end]
                    text_mask += is_text[start:end] if holds == 1 else [holds * each for each in is_text[start:end]]
                else:
                    ids += query if isinstance(holds, str) else holds
                    text_mask += [0] * (len(ids) - len(text_mask))
                types += [token_type] * (len(ids) - len(types))
            inputs.append({"input_ids": ids, "text_mask": text_mask})
            if self._has_types:
                inputs[-1]["token_type_ids"] = types
        return EncodedRow(inputs, list(map(PlacedText, (text.offsets for text in texts), windows, leads)))

    def _windows(self, lengths: list[int], frame: int) -> list[list[Window]]:
        room = self.max_length - frame
        if min(lengths) > 0 and sum(lengths) <= room:
            return [[Window(0, length, 0, length)] for length in lengths]
        least_room = max(self.max_length // 8, len(lengths)) if self.stride is None else self.stride + len(lengths)
        if any(lengths) and room < min(sum(lengths), least_room):
            at_stride = "" if self.stride is None else f" at stride={self.stride}"
            raise ValueError(
                f"The query takes {frame} of a window's max_length={self.max_length} tokens, which leaves too few for "
                f"the text{at_stride}. Shorten the query, set max_question_len, raise max_length or lower stride."
            )
        overlap = min(self.config.stride, room // 2) if self.stride is None else self.stride
        return cut_windows_together(lengths, room, overlap)


def end_to_end(row: EncodedRow) -> Features:
    """A one-text row's windows as one input for `encode_windows`. Its `text_mask` has each token once."""
    if len(row.inputs) == 1:
        return row.inputs[0] | {"window_lengths": [len(row.inputs[0]["input_ids"])]}
    joined = {name: list(chain.from_iterable(values)) for name, values in as_columns(row.inputs).items()}
    lengths = [len(features["input_ids"]) for features in row.inputs]
    is_own = np.zeros(sum(lengths), np.int64)
    (text,) = row.texts
    for first, window, lead in zip(accumulate(lengths, initial=0), text.windows, text.leads, strict=False):
        is_own[first + lead + window.own_start - window.start : first + lead + window.own_end - window.start] = 1
    return joined | {"text_mask": (is_own * joined["text_mask"]).tolist(), "window_lengths": lengths}


def _without_edge_spaces(text: str, offsets: np.ndarray) -> np.ndarray:
    """Tokenizers differ in whether a token's offsets take in the space before it. A token of spaces becomes empty."""
    filled = np.flatnonzero(~np.strings.isspace(np.frombuffer(f"{text}.".encode("utf-32-le"), "<U1")))
    first, after = filled.searchsorted(offsets).T
    return np.where((first < after)[:, None], np.stack([filled[first], filled[after - 1] + 1], axis=1), offsets[:, :1])
