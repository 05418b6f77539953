"""A text's labels, from any encoder."""

from dataclasses import dataclass
from inspect import get_annotations
from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import ModelOutput

from hf_spans.core.ensemble import EnsembleModel
from hf_spans.core.layers import by_row, constant
from hf_spans.core.losses import IGNORED, cross_entropy, focal, with_teacher
from hf_spans.core.modeling import EncoderHeadModel, has_token_vectors, in_windows
from hf_spans.tasks.classification.configuration import (
    CUTS,
    DecisionSettings,
    DocumentClassificationConfig,
    DocumentClassificationEnsembleConfig,
)
from hf_spans.tasks.classification.huffman import HuffmanSoftmax
from hf_spans.tasks.classification.pooling import Pooling
from hf_spans.tasks.classification.processing import DocumentClassificationProcessor


@dataclass
class DocumentOutput(ModelOutput):
    """`features` is the vector that the head reads. An encoder that attends to sentences gives the last two."""

    loss: Tensor | None = None
    logits: Any = None
    features: Any = None
    token_weights: Any = None
    sentence_numbers: Any = None


class DocumentClassificationModel(EncoderHeadModel):
    """
    ```python
    model = DocumentClassificationModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2", labels=["ham", "spam"])
    ```
    """

    config_class = DocumentClassificationConfig
    needs_token_vectors = False
    head_learning_rate = 1e-3
    fewest_epochs = 4

    def __init__(self, config: DocumentClassificationConfig, encoder: PreTrainedModel | None = None) -> None:
        if len(config.labels) < 2:
            raise ValueError('The model needs two labels or more: labels=["ham", "spam"].')
        super().__init__(config, encoder)
        size, backward_size = config.encoder_config.hidden_size, getattr(config.encoder_config, "backward_size", 0)
        self.over_tokens = None
        if has_token_vectors(config.encoder_config):
            self.over_tokens = Pooling(config.pooling, size, config.kept_maxima, backward_size)
            size = self.over_tokens.size
        self.over_windows = Pooling(
            "mean" if config.long_text in CUTS or not self.over_tokens else config.long_text, size
        )
        self.dropout = nn.Dropout(config.head_dropout)
        self.head: Any = (
            HuffmanSoftmax(size, config.label_counts or [1] * len(config.labels))
            if config.head == "hierarchical"
            else nn.Linear(size, len(config.labels))
        )
        self.post_init()

    @classmethod
    def on_loaded_encoder(cls, encoder: Any, tokenizer: Any, max_length: int | None = None, **settings: Any) -> Self:
        usual: dict[str, Any] = {"pooling": getattr(encoder.config, "usual_pooling", "mean")}
        usual["head_dropout"] = getattr(encoder.config, "usual_head_dropout", 0.1)
        if settings.get("multi_label"):
            usual["head"] = "sigmoid"
        elif settings.get("sampling", "none") == "none" and not settings.get("augment"):
            usual["class_weighting"] = 0.5  # The best remedy for skew in benchmarks/skew.py.
        return super().on_loaded_encoder(encoder, tokenizer, max_length, **usual | settings)

    def processor(self, tokenizer: Any) -> DocumentClassificationProcessor:
        return DocumentClassificationProcessor(tokenizer, self.config)

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        window_lengths: Tensor | None = None,
        labels: Tensor | None = None,
        top_k: int | None = None,
        teacher_probabilities: Tensor | None = None,
    ) -> DocumentOutput:
        """A row may hold several windows end to end. `labels` is (batch), or (batch, most) filled up with -100.

        A `hierarchical` head gives no logits while it trains, and with `top_k` only so many that count.
        """
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        output = self._features(input_ids, attention_mask, token_type_ids, window_lengths)
        features, is_tree = self.dropout(output.features), self.config.head == "hierarchical"
        logits = None
        if not (is_tree and self.training and labels is not None):
            logits = self.head.search(features, top_k) if is_tree and top_k else self.head(features).float()
        loss = (
            None
            if labels is None
            else self._loss(features, logits, labels.view(len(labels), -1), teacher_probabilities)
        )
        return DocumentOutput(loss=loss, logits=logits, **output)

    def _features(self, input_ids: Tensor, attention_mask: Tensor, types: Any, window_lengths: Any) -> DocumentOutput:
        vectors, shown = [], {}
        for ids, mask, own_types in in_windows(input_ids, attention_mask, types, window_lengths, self.encoder.config):
            if self.over_tokens is None:
                output = self.encoder(input_ids=ids, attention_mask=mask)
                vectors.append(output.last_hidden_state[:, 0])
                shown = {name: output.get(name) for name in ("token_weights", "sentence_numbers")}
            else:
                vectors.append(self.over_tokens(self.encode(ids, mask, own_types), mask.bool()))
        return DocumentOutput(features=self.over_windows(*by_row(torch.cat(vectors), window_lengths)), **shown)

    def _loss(self, features: Tensor, logits: Any, labels: Tensor, teacher: Tensor | None) -> Tensor:
        gamma, is_given = self.config.focal_gamma, labels != IGNORED
        labels = labels.clamp(min=0)
        weights = constant(self.config.class_weights or [1.0] * len(self.config.labels), labels.device)
        if self.config.head == "sigmoid":  # Each label is a choice of two, in which its weight is that of a yes.
            is_true = with_teacher(torch.zeros_like(logits).scatter_add(1, labels, is_given.float()), teacher)
            sides = (
                torch.stack([logits, torch.zeros_like(logits)], -1),
                torch.stack([is_true * weights, 1 - is_true], -1),
            )
            return cross_entropy(*sides, gamma).sum(1).mean()
        shares = is_given / is_given.sum(1, keepdim=True).clamp(min=1) * weights[labels]
        if self.config.head == "softmax":
            teacher = None if teacher is None else nn.functional.normalize(teacher, p=1)  # It may have had sigmoids.
            targets = with_teacher(torch.zeros_like(logits).scatter_add(1, labels, shares), teacher)
            return cross_entropy(logits, targets, gamma).mean()
        return focal(self.head.of_labels(features, labels), shares, gamma).mean()


class DocumentClassificationEnsembleModel(EnsembleModel):
    config_class = DocumentClassificationEnsembleConfig
    member_class = DocumentClassificationModel
    answer_fields = tuple(get_annotations(DecisionSettings))
