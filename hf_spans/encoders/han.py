"""Hierarchical attention: over the words of each sentence, then over the sentences (Yang et al. 2016)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers.utils import ModelOutput

from hf_spans.core.layers import AttentionPooling, BiLstm, unpacked
from hf_spans.encoders.base import ScratchConfig, ScratchEncoder

_SENTENCE_ENDS = ".!?。"  # The tokenizer gives full-width marks these forms too.


class HanConfig(ScratchConfig):
    """
    Args:
        lstm_size: Units each way, at both levels.
        longest_sentence: A sentence with more tokens is cut in parts.
    """

    model_type = "hf_spans_han"
    is_traceable: ClassVar[bool] = False
    has_token_vectors: ClassVar[bool] = False

    embedding_size: int = 128
    lstm_size: int = 64
    cell: str = "lstm"
    longest_sentence: int = 50
    dropout: float = 0.3

    @property
    def hidden_size(self) -> int:
        return 2 * self.lstm_size


@dataclass
class HanOutput(ModelOutput):
    """`token_weights` is each token's attention times its sentence's, and `sentence_numbers` says which that is."""

    last_hidden_state: Any = None
    token_weights: Any = None
    sentence_numbers: Any = None


class HanEncoder(ScratchEncoder):
    config_class = HanConfig
    ends_sentence: Tensor

    def __init__(self, config: HanConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.register_buffer("ends_sentence", torch.zeros(config.vocab_size, dtype=torch.bool))
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.words = BiLstm(config.embedding_size, config.lstm_size, config.cell)
        self.sentences = BiLstm(size, config.lstm_size, config.cell)
        self.word_attention, self.sentence_attention = AttentionPooling(size), AttentionPooling(size)
        self.post_init()

    def learn(self, tokens: list[str], alphabet: Sequence[str]) -> list[str]:
        self.ends_sentence.copy_(torch.tensor([token in _SENTENCE_ENDS for token in tokens]))
        return tokens

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> HanOutput:
        is_real = attention_mask.bool()
        opens = self._opens_sentence(input_ids, is_real)
        words, in_sentence = unpacked(input_ids[is_real], torch.bincount(opens[is_real].cumsum(0) - 1))
        read = self.words(self.dropout(self.embed_tokens(words)), in_sentence)
        by_sentence, word_weights = self.word_attention.attend(read, in_sentence)
        sentences, in_text = unpacked(by_sentence, opens.sum(1))
        by_text, sentence_weights = self.sentence_attention.attend(self.sentences(sentences, in_text), in_text)
        weights = (word_weights * sentence_weights[in_text][:, None])[in_sentence]
        by_token = weights.new_zeros(is_real.shape).masked_scatter(is_real, weights)
        return HanOutput(
            last_hidden_state=by_text[:, None], token_weights=by_token, sentence_numbers=opens.cumsum(1) - 1
        )

    def _opens_sentence(self, input_ids: Tensor, is_real: Tensor) -> Tensor:
        """After a run of closing marks, unless only the text's closing token is left."""
        places = torch.arange(input_ids.shape[1], device=input_ids.device)
        is_end = self.ends_sentence[input_ids]
        opens = (is_end.roll(1, 1) & ~is_end & (places < is_real.sum(1, keepdim=True) - 1)) | (places == 0)
        since_opening = places - (places * opens).cummax(1).values
        return (since_opening % self.config.longest_sentence == 0) & is_real
