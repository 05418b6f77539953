"""Convolutions of several widths over word embeddings (Kim 2014)."""

from dataclasses import field

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from hf_spans.core.layers import SequenceConvolution
from hf_spans.encoders.base import ScratchConfig, ScratchEncoder


class CnnConfig(ScratchConfig):
    """
    Args:
        filters: For each of the `widths`.
    """

    model_type = "hf_spans_cnn"

    embedding_size: int = 128
    widths: list[int] = field(default_factory=lambda: [3, 4, 5])
    filters: int = 100
    dropout: float = 0.3

    @property
    def hidden_size(self) -> int:
        return len(self.widths) * self.filters


class CnnEncoder(ScratchEncoder):
    config_class = CnnConfig

    def __init__(self, config: CnnConfig) -> None:
        super().__init__(config)
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.convolutions = nn.ModuleList(
            SequenceConvolution(config.embedding_size, config.filters, width) for width in config.widths
        )
        self.post_init()

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        words = self.dropout(self.embed_tokens(input_ids)) * attention_mask[..., None]
        return BaseModelOutput(last_hidden_state=torch.cat([each(words) for each in self.convolutions], -1).relu())
