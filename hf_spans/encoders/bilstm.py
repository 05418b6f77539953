"""Stacked BiLSTMs over word embeddings, with a learned mix of the layers as in ELMo (Peters et al. 2018)."""

from collections.abc import Sequence
from itertools import pairwise
from typing import ClassVar

import torch
from torch import Tensor, nn
from transformers import initialization
from transformers.modeling_outputs import BaseModelOutput

from hf_spans.core.layers import BiLstm
from hf_spans.encoders.base import ScratchConfig, ScratchEncoder
from hf_spans.encoders.spelling import Spelling, WordFinder, word_numbers

_ROWS_FOR_UNKNOWN_WORDS = 1000


class BiLstmConfig(ScratchConfig):
    """
    Args:
        lstm_size: Units each way.
        layers: All but the first add their input to their output.
        cell: `lstm` or `gru`.
        both_ways: If not, it reads only from the start.
        character_size: Above 0, each word also gets so many features of its spelling, and the tokens are characters.
    """

    model_type = "hf_spans_bilstm"
    is_traceable: ClassVar[bool] = False

    lstm_size: int = 300
    layers: int = 3
    dropout: float = 0.3
    cell: str = "lstm"
    both_ways: bool = True
    character_size: int = 0

    @property
    def token_kind(self) -> str:
        return "characters" if self.character_size else "words"

    @property
    def backward_size(self) -> int:
        return self.lstm_size * self.both_ways

    @property
    def hidden_size(self) -> int:
        return self.lstm_size + self.backward_size


class LayerMix(nn.Module):
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.log_shares = nn.Parameter(torch.zeros(layers))
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, layers: list[Tensor]) -> Tensor:
        return (torch.stack(layers, dim=-1) * (self.scale * self.log_shares.softmax(0))).sum(-1)


class BiLstmEncoder(ScratchEncoder):
    config_class = BiLstmConfig

    def __init__(self, config: BiLstmConfig) -> None:
        super().__init__(config)
        self.finder = self.spelling = None
        if config.character_size:
            self.finder = WordFinder(config.alphabet_size, config.vocab_size, _ROWS_FOR_UNKNOWN_WORDS)
            self.spelling = Spelling(config.alphabet_size, config.character_size)
        rows = config.vocab_size + (_ROWS_FOR_UNKNOWN_WORDS if config.character_size else 0)
        self.embed_tokens = nn.Embedding(rows, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        sizes = [config.embedding_size + config.character_size, *[config.hidden_size] * config.layers]
        self.layers = nn.ModuleList(
            BiLstm(size, config.lstm_size, config.cell, config.both_ways) for size, _ in pairwise(sizes)
        )
        self.mix = LayerMix(config.layers)
        self.post_init()

    def learn(self, tokens: list[str], alphabet: Sequence[str]) -> list[str]:
        return tokens if self.finder is None else self.finder.learn(alphabet, tokens)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, LayerMix):
            initialization.zeros_(module.log_shares)
            initialization.ones_(module.scale)
        else:
            super()._init_weights(module)

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        if self.finder is None or self.spelling is None:
            return self._through_layers(self.embed_tokens(input_ids), attention_mask)
        numbers = word_numbers(input_ids, attention_mask)
        spelled = input_ids, attention_mask, numbers
        words = torch.cat(
            [self.embed_tokens(self.finder.rows(self.finder.hashed(*spelled))), self.spelling(*spelled)], dim=-1
        )
        is_word = torch.arange(words.shape[1], device=words.device) <= numbers[:, -1:]
        by_word = self._through_layers(words, is_word.long()).last_hidden_state
        return BaseModelOutput(last_hidden_state=by_word[torch.arange(len(numbers))[:, None], numbers])

    def _through_layers(self, hidden: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        outputs: list[Tensor] = []
        for layer in self.layers:
            read = layer(self.dropout(hidden), attention_mask)
            hidden = hidden + read if outputs else read
            outputs.append(hidden)
        return BaseModelOutput(last_hidden_state=self.mix(outputs), hidden_states=tuple(outputs))
