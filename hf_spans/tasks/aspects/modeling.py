"""A label for each aspect, from any encoder."""

import math
from dataclasses import dataclass
from inspect import get_annotations
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel, initialization
from transformers.utils import ModelOutput

from hf_spans.core.ensemble import EnsembleModel
from hf_spans.core.internals import BaseAutoModel, empty_model_mapping
from hf_spans.core.losses import label_loss
from hf_spans.core.modeling import EncoderHeadModel, is_pretrained
from hf_spans.tasks.aspects.configuration import AspectSentimentConfig, AspectSentimentEnsembleConfig, VerdictSettings
from hf_spans.tasks.aspects.heads import HEADS, AspectDecoder
from hf_spans.tasks.aspects.processing import AspectSentimentProcessor


@dataclass
class AspectOutput(ModelOutput):
    """`logits` is (batch, aspects, labels), and `token_weights` (batch, aspects, tokens) says what each rests on."""

    loss: Tensor | None = None
    logits: Any = None
    token_weights: Any = None


class AspectSentimentModel(EncoderHeadModel):
    """
    ```python
    model = AspectSentimentModel.from_encoder(
        "sentence-transformers/all-MiniLM-L6-v2", targets=["food", "service"], labels=["-2", "-1", "0", "1"]
    )
    ```
    """

    config_class = AspectSentimentConfig
    head_learning_rate = 1e-3
    fewest_epochs = 6
    batch_size = 16

    def __init__(self, config: AspectSentimentConfig, encoder: PreTrainedModel | None = None) -> None:
        if config.head not in HEADS:
            raise ValueError(f"There is no head {config.head!r}. Choose from {', '.join(HEADS)}.")
        if not config.targets or len(config.labels) < 2:
            raise ValueError("The model needs its aspects and two labels or more: targets=[...], labels=[...].")
        super().__init__(config, encoder)
        self.head = HEADS[config.head](config)
        self.post_init()

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        # At the small spread that transformers draws from, every aspect would start with the same query.
        if isinstance(module, AspectDecoder):
            # A pretrained encoder's vectors are long. Unscaled, attention soon settles on one token and stops learning.
            encoder = self.config.encoder_config
            initialization.constant_(module.log_scale, math.log(2 / encoder.hidden_size**0.5) * is_pretrained(encoder))
        elif isinstance(module, nn.Linear | nn.Embedding | nn.LSTMCell):
            module.reset_parameters()

    def processor(self, tokenizer: Any) -> AspectSentimentProcessor:
        return AspectSentimentProcessor(tokenizer, self.config)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        text_mask: Tensor | None = None,
        window_lengths: Tensor | None = None,
        labels: Tensor | None = None,
        teacher_probabilities: Tensor | None = None,
    ) -> AspectOutput:
        """A row may hold several windows end to end. The head reads the tokens of `text_mask` in all of them."""
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        hidden = self.encode_windows(input_ids, attention_mask, token_type_ids, window_lengths)
        logits, token_weights = self.head(hidden, (attention_mask if text_mask is None else text_mask).bool())
        shaping = self.config.class_weights, self.config.focal_gamma, teacher_probabilities
        loss = None if labels is None else label_loss(logits, labels, *shaping)
        return AspectOutput(loss=loss, logits=logits.float(), token_weights=token_weights.float())


class AspectSentimentEnsembleModel(EnsembleModel):
    config_class = AspectSentimentEnsembleConfig
    member_class = AspectSentimentModel
    answer_fields = tuple(get_annotations(VerdictSettings))


class AutoModelForAspectSentiment(BaseAutoModel):
    """Loads any saved aspect model: `AutoModelForAspectSentiment.from_pretrained("runs/reviews")`."""

    _model_mapping = empty_model_mapping()
