"""Stage 2: a character model that corrects stage 1's boundaries."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from hf_spans.core.layers import SequenceConvolution
from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.core.tokenizing import EncodedRow, PlacedText
from hf_spans.data.rows import Row
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.configuration import CharacterSpanConfig
from hf_spans.tasks.extraction.loss import SpanOutput, span_output
from hf_spans.tasks.extraction.processing import BoundaryProcessor
from hf_spans.text.windows import cut_windows

_PADDING, _EDGE, _UNKNOWN, _FIRST_LETTER = range(4)
_MOST_SURPLUS = 6
# The overlap is far wider than the convolutions' reach, so windows give what the whole text would.
_WINDOW, _OVERLAP = 1024, 64


def alphabet_of(texts: Iterable[str]) -> str:
    """The characters seen more than once. The rest train the embedding for unknown ones."""
    return "".join(sorted(letter for letter, times in Counter("".join(texts)).items() if times > 1))


def with_boundaries(rows: Sequence[Row], boundaries: Sequence[Sequence[Boundaries]]) -> list[Row]:
    """Rows as stage 2 reads them: with stage 1's probabilities for each character."""
    return [
        row | {"start_probabilities": only.edges[0], "end_probabilities": only.edges[1]}
        for row, (only,) in zip(rows, boundaries, strict=True)
    ]


class CharacterProcessor(BoundaryProcessor):
    """Prepares the rows of `with_boundaries` for `CharacterSpanModel`."""

    def __init__(self, config: CharacterSpanConfig) -> None:
        self.config = config
        self.letter_ids = {letter: i for i, letter in enumerate(config.alphabet, _FIRST_LETTER)}
        self.query_ids = {query: i for i, query in enumerate(config.labels, 1)}

    def encode(self, rows: Sequence[Row]) -> list[EncodedRow]:
        return [self._encode(row) for row in rows]

    def _encode(self, row: Row) -> EncodedRow:
        text = row["text"]
        is_text = np.array([False, *(not letter.isspace() for letter in text), False])
        is_surplus = np.concatenate([[False], ~is_text[:-2] & ~is_text[1:-1], [False]])
        sequences = {  # Each has a position more at both ends, which tells the model where the text stops.
            "input_ids": np.array([_EDGE, *(self.letter_ids.get(letter, _UNKNOWN) for letter in text), _EDGE]),
            "surplus_spaces": np.minimum(is_surplus.cumsum(), _MOST_SURPLUS),
            "start_probabilities": np.concatenate([[0], row["start_probabilities"], [0]], dtype=np.float32),
            "end_probabilities": np.concatenate([[0], row["end_probabilities"], [0]], dtype=np.float32),
            "text_mask": is_text.astype(np.int64),
        }
        windows = cut_windows(len(text), _WINDOW, _OVERLAP) if is_text.any() else []
        inputs = [
            {name: values[window.start : window.end + 2] for name, values in sequences.items()}
            | {"query_ids": self.query_ids.get(row.get("query", ""), 0)}
            for window in windows
        ]
        positions = np.arange(len(text))
        offsets = np.stack([positions, positions + is_text[1:-1]], axis=1)
        return EncodedRow(inputs, [PlacedText(offsets, windows, leads=[1] * len(windows))])


class ConvolutionBlock(nn.Module):
    def __init__(self, in_channels: int, out_channels: int) -> None:
        super().__init__()
        self.convolution = SequenceConvolution(in_channels, out_channels, width=3, bias=False)  # The norm has one.
        self.norm = nn.BatchNorm1d(out_channels)

    def forward(self, hidden: Tensor, is_real: Tensor) -> Tensor:
        # Padding stays out of the batch statistics, and stays zero for the next convolution.
        hidden = self.convolution(hidden)
        normed = self.norm(hidden[is_real]).relu()
        return normed.new_zeros(hidden.shape).index_put((is_real,), normed)


class CharacterSpanModel(SpansPreTrainedModel):
    """A start and an end logit for each character. `TwoStageSpanModel` holds one for each fold."""

    config_class = CharacterSpanConfig

    def __init__(self, config: CharacterSpanConfig) -> None:
        super().__init__(config)
        size = config.embedding_size
        self.letters = nn.Embedding(_FIRST_LETTER + len(config.alphabet), size)
        # Labelling tools that collapse whitespace shift a span by the surplus spaces before it, however far back
        # those stand. The convolutions see only five characters each way, so each character carries that count.
        self.surplus_spaces = nn.Embedding(_MOST_SURPLUS + 1, size)
        self.queries = nn.Embedding(len(config.labels) + 1, size)
        self.probabilities = SequenceConvolution(2, size, width=3)
        self.blocks = nn.ModuleList(ConvolutionBlock(*sizes) for sizes in pairwise([3 * size, *config.channels]))
        self.head = nn.Sequential(
            nn.Dropout(config.dropout),
            nn.Linear(config.channels[-1], config.dense_size),
            nn.ReLU(),
            nn.Linear(config.dense_size, 2),
        )
        self.post_init()

    def processor(self, tokenizer: Any = None) -> CharacterProcessor:
        return CharacterProcessor(self.config)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        text_mask: Tensor,
        surplus_spaces: Tensor,
        query_ids: Tensor,
        start_probabilities: Tensor,
        end_probabilities: Tensor,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
    ) -> SpanOutput:
        is_real = attention_mask.bool()
        letters = self.letters(input_ids) + self.surplus_spaces(surplus_spaces)  # (batch, characters, size)
        queries = self.queries(query_ids)[:, None].expand_as(letters)
        stage_one = torch.stack([start_probabilities, end_probabilities], dim=-1).to(letters.dtype)
        hidden = torch.cat([letters, queries, self.probabilities(stage_one)], dim=-1) * is_real[..., None]
        for block in self.blocks:
            hidden = block(hidden, is_real)
        return span_output(self.head(hidden), text_mask, start_positions, end_positions, self.config.label_smoothing)
