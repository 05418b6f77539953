"""Stage 1: a start and an end logit for each token."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.modeling_outputs import QuestionAnsweringModelOutput

from hf_spans.core.layers import SequenceConvolution
from hf_spans.core.modeling import EncoderHeadModel
from hf_spans.tasks.extraction.configuration import SpanExtractionConfig
from hf_spans.tasks.extraction.loss import span_output
from hf_spans.tasks.extraction.processing import SpanExtractionProcessor


class CnnHead(nn.Module):
    """One branch for the start and one for the end, each reading a token with the token after it."""

    def __init__(self, hidden_size: int, dropout: float) -> None:
        super().__init__()
        self.start, self.end = (
            nn.Sequential(
                nn.Dropout(dropout),
                SequenceConvolution(hidden_size, hidden_size, width=2),
                nn.LeakyReLU(),
                nn.Linear(hidden_size, 1),
            )
            for _ in range(2)
        )

    def forward(self, hidden: Tensor) -> Tensor:
        return torch.cat([self.start(hidden), self.end(hidden)], dim=-1)  # (batch, tokens, 2)


class SpanExtractionModel(EncoderHeadModel):
    """A span model on any encoder, which reads the query beside the text.

    ```python
    model = SpanExtractionModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2")
    ```
    """

    config_class = SpanExtractionConfig

    def __init__(self, config: SpanExtractionConfig, encoder: PreTrainedModel | None = None) -> None:
        super().__init__(config, encoder)
        self.head = CnnHead(config.encoder_config.hidden_size, config.head_dropout)
        self.post_init()

    def processor(self, tokenizer: Any) -> SpanExtractionProcessor:
        return SpanExtractionProcessor(tokenizer, self.config)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        text_mask: Tensor | None = None,
        start_positions: Tensor | None = None,
        end_positions: Tensor | None = None,
    ) -> QuestionAnsweringModelOutput:
        """`text_mask` marks the tokens that an answer may start or end on; without it, any token may."""
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        logits = self.head(self.encode(input_ids, attention_mask, token_type_ids))
        text_mask = attention_mask if text_mask is None else text_mask
        smoothing = self.config.label_smoothing, self.config.overlap_smoothing
        return span_output(logits, text_mask, start_positions, end_positions, *smoothing)
