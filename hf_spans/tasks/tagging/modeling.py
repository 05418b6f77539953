"""A tag for each word, from any encoder."""

from inspect import get_annotations
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, initialization
from transformers.modeling_outputs import TokenClassifierOutput

from hf_spans.core.ensemble import EnsembleModel
from hf_spans.core.losses import label_loss
from hf_spans.core.modeling import EncoderHeadModel
from hf_spans.tasks.tagging.chains import Crf
from hf_spans.tasks.tagging.configuration import SpanTaggingConfig, SpanTaggingEnsembleConfig, TagSettings
from hf_spans.tasks.tagging.processing import SpanTaggingProcessor

HEADS = ("softmax", "crf")


class SpanTaggingModel(EncoderHeadModel):
    """`logits` is (batch, tokens, tags), as from any token classifier. A word's tag stands at its first token.

    ```python
    model = SpanTaggingModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2", labels=["PER", "LOC"], head="crf")
    ```
    """

    config_class = SpanTaggingConfig
    head_learning_rate = 1e-3
    fewest_epochs = 4
    batch_size = 16

    def __init__(self, config: SpanTaggingConfig, encoder: PreTrainedModel | None = None) -> None:
        if config.head not in HEADS:
            raise ValueError(f"There is no head {config.head!r}. Choose from {', '.join(HEADS)}.")
        if len(config.tags) < 2:
            raise ValueError('The model needs the labels of its spans: labels=["PER", "LOC"].')
        if config.head == "crf" and (config.focal_gamma or config.class_weighting):
            raise ValueError(
                "A CRF's loss is that of whole sequences. Focal loss and class weights need --head softmax."
            )
        super().__init__(config, encoder)
        self.dropout = nn.Dropout(config.head_dropout)
        self.head = nn.Linear(config.encoder_config.hidden_size, len(config.tags))
        self.crf = Crf(len(config.tags)) if config.head == "crf" else None
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if isinstance(module, Crf):
            initialization.zeros_(module.transitions)
        else:
            super()._init_weights(module)

    def processor(self, tokenizer: Any) -> SpanTaggingProcessor:
        return SpanTaggingProcessor(tokenizer, self.config)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        labels: Tensor | None = None,
        teacher_probabilities: Tensor | None = None,
    ) -> TokenClassifierOutput:
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        hidden = self.encode(input_ids, attention_mask, token_type_ids)
        logits = self.head(self.dropout(hidden)).float()
        if labels is None:
            return TokenClassifierOutput(logits=logits)
        shaping = self.config.class_weights, self.config.focal_gamma, teacher_probabilities
        loss = label_loss(logits, labels, *shaping) if self.crf is None else self.crf.loss(logits, labels)
        return TokenClassifierOutput(loss=loss, logits=logits)


class SpanTaggingEnsembleModel(EnsembleModel):
    config_class = SpanTaggingEnsembleConfig
    member_class = SpanTaggingModel
    answer_fields = tuple(get_annotations(TagSettings))
