"""What the encoders that are trained from scratch share."""

from collections.abc import Sequence
from typing import Any, ClassVar, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedConfig, initialization

from hf_spans.core.modeling import SpansPreTrainedModel


class ScratchConfig(PreTrainedConfig):
    """
    Args:
        vocab_size: The most tokens in the vocabulary, and once that is built, their number.
        embedding_size: Word vectors from a file set it to their own.
        fixed_vectors: Whether the embeddings stay as they start.
        alphabet_size: The number of tokens where those are characters. `vocab_size` then counts the words.
        is_pretrained: Set by `hf-spans pretrain`.
    """

    has_token_vectors: ClassVar[bool] = True  # If not, it gives one vector a text, and reads any length at once.
    is_traceable: ClassVar[bool] = True  # Whether it exports to ONNX as a whole, for any shape of batch.
    usual_pooling: ClassVar[str] = "max"
    schedule: ClassVar[dict[str, Any]] = {}  # Training arguments that suit it better than the usual ones.

    vocab_size: int = 50_000
    embedding_size: int = 300
    fixed_vectors: bool = False
    alphabet_size: int = 0
    is_pretrained: bool = False
    pad_token_id: int = 0

    @property
    def token_kind(self) -> str:
        """`words`, `characters` or `bytes`."""
        return "words"


class ScratchEncoder(SpansPreTrainedModel):
    embed_tokens: Any

    def learn(self, tokens: list[str], alphabet: Sequence[str]) -> list[str]:
        """Take note of a new vocabulary. Returns its words in the order of their embeddings."""
        return tokens

    def train(self, mode: bool = True) -> Self:
        if self.config.fixed_vectors:  # Here, since loading a model makes every weight trainable.
            self.embed_tokens.requires_grad_(False)
        return super().train(mode)

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None, **unused: Any) -> Any:
        return self.read(input_ids, torch.ones_like(input_ids) if attention_mask is None else attention_mask)

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> Any:
        raise NotImplementedError

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, nn.Embedding):
            initialization.normal_(module.weight, std=0.3)  # About the spread of GloVe's numbers.
        elif isinstance(module, nn.RNNBase | nn.Linear):
            module.reset_parameters()
