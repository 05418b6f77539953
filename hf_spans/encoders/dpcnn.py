"""The deep pyramid of convolutions, which halves the text's length at each block (Johnson and Zhang 2017)."""

from typing import Any, ClassVar

from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput

from hf_spans.core.layers import SequenceConvolution, masked_max
from hf_spans.encoders.base import ScratchConfig, ScratchEncoder


class DpcnnConfig(ScratchConfig):
    """
    Args:
        blocks: Each has two convolutions of width 3 and a shortcut.
    """

    model_type = "hf_spans_dpcnn"
    has_token_vectors: ClassVar[bool] = False
    schedule: ClassVar[dict[str, Any]] = {"learning_rate": 2e-3}

    embedding_size: int = 128
    hidden_size: int = 128
    blocks: int = 4
    dropout: float = 0.3


class DpcnnEncoder(ScratchEncoder):
    config_class = DpcnnConfig

    def __init__(self, config: DpcnnConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.dropout = nn.Dropout(config.dropout)
        self.regions = SequenceConvolution(config.embedding_size, size, 3)
        self.first, self.second = (
            nn.ModuleList(SequenceConvolution(size, size, 3) for _ in range(config.blocks)) for _ in range(2)
        )
        self.post_init()

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        is_real = attention_mask.bool()[..., None]
        hidden = self.regions(self.dropout(self.embed_tokens(input_ids)) * is_real)
        for depth, (first, second) in enumerate(zip(self.first, self.second, strict=True)):
            if depth:
                hidden = nn.functional.max_pool2d(hidden.masked_fill(~is_real, -1e4)[:, None], (3, 1), (2, 1), (1, 0))[
                    :, 0
                ]
                is_real = is_real[:, ::2]
            hidden = hidden + second(first(hidden.relu() * is_real).relu() * is_real)
        return BaseModelOutput(last_hidden_state=masked_max(hidden, is_real[..., 0])[:, None])
