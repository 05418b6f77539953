"""Stacked BiLSTMs over word embeddings, with a learned mix of the layers as in ELMo (Peters et al. 2018)."""

from itertools import pairwise
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, initialization
from transformers.modeling_outputs import BaseModelOutput

from hf_spans.core.layers import BiLstm
from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.encoders.spelling import Spelling, WordFinder, word_numbers

_ROWS_FOR_UNKNOWN_WORDS = 1000


class BiLstmConfig(PreTrainedConfig):
    """
    Args:
        vocab_size: The most tokens in the vocabulary, and once that is built, their number.
        embedding_size: Word vectors from a file set it to their own.
        lstm_size: Units each way, so `hidden_size` is twice this.
        layers: All but the first add their input to their output.
        cell: `lstm` or `gru`.
        character_size: Above 0, each word also gets so many features of its spelling, and the tokens are characters.
        alphabet_size: The number of such tokens. `vocab_size` then counts the words.
        fixed_vectors: Whether the word embeddings stay as they start.
    """

    model_type = "hf_spans_bilstm"
    is_pretrained: ClassVar[bool] = False

    vocab_size: int = 50_000
    embedding_size: int = 300
    lstm_size: int = 300
    layers: int = 3
    dropout: float = 0.3
    cell: str = "lstm"
    character_size: int = 0
    alphabet_size: int = 0
    fixed_vectors: bool = False
    pad_token_id: int = 0

    @property
    def hidden_size(self) -> int:
        return 2 * self.lstm_size


class LayerMix(nn.Module):
    def __init__(self, layers: int) -> None:
        super().__init__()
        self.log_shares = nn.Parameter(torch.zeros(layers))
        self.scale = nn.Parameter(torch.ones(()))

    def forward(self, layers: list[Tensor]) -> Tensor:
        return (torch.stack(layers, dim=-1) * (self.scale * self.log_shares.softmax(0))).sum(-1)


class BiLstmEncoder(SpansPreTrainedModel):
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
        self.layers = nn.ModuleList(BiLstm(size, config.lstm_size, config.cell) for size, _ in pairwise(sizes))
        self.mix = LayerMix(config.layers)
        self.post_init()

    def train(self, mode: bool = True) -> Self:
        if self.config.fixed_vectors:  # Here, since loading a model makes every weight trainable.
            self.embed_tokens.requires_grad_(False)
        return super().train(mode)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, LayerMix):
            initialization.zeros_(module.log_shares)
            initialization.ones_(module.scale)
        elif isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=0.3)  # About the spread of GloVe's numbers.
        elif isinstance(module, nn.RNNBase | nn.Linear):
            module.reset_parameters()

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None, **unused: Any) -> BaseModelOutput:
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if self.finder is None or self.spelling is None:
            return self._read(self.embed_tokens(input_ids), attention_mask)
        numbers = word_numbers(input_ids, attention_mask)
        spelled = input_ids, attention_mask, numbers
        words = torch.cat([self.embed_tokens(self.finder(*spelled)), self.spelling(*spelled)], dim=-1)
        is_word = torch.arange(words.shape[1], device=words.device) <= numbers[:, -1:]
        by_word = self._read(words, is_word.long()).last_hidden_state
        return BaseModelOutput(last_hidden_state=by_word[torch.arange(len(numbers))[:, None], numbers])

    def _read(self, hidden: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        outputs: list[Tensor] = []
        for layer in self.layers:
            read = layer(self.dropout(hidden), attention_mask)
            hidden = hidden + read if outputs else read
            outputs.append(hidden)
        return BaseModelOutput(last_hidden_state=self.mix(outputs), hidden_states=tuple(outputs))
