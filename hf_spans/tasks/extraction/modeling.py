"""Stage 1: a start and an end logit for each token."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from transformers import AutoConfig, AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, PreTrainedModel

from hf_spans.core.loading import load_whole
from hf_spans.core.modeling import EncoderHeadModel
from hf_spans.tasks.extraction.checkpoints import is_question_answering
from hf_spans.tasks.extraction.configuration import KEPT_HEAD, SpanExtractionConfig
from hf_spans.tasks.extraction.heads import HEADS
from hf_spans.tasks.extraction.loss import SpanOutput, inside_loss, span_output
from hf_spans.tasks.extraction.processing import SpanExtractionProcessor


class SpanExtractionModel(EncoderHeadModel):
    """A span model on any encoder, which reads the query beside the text.

    ```python
    model = SpanExtractionModel.from_encoder("sentence-transformers/all-MiniLM-L6-v2", head="bilstm")
    model = SpanExtractionModel.from_encoder("deepset/roberta-base-squad2")  # With the head that it has.
    ```
    """

    config_class = SpanExtractionConfig

    def __init__(self, config: SpanExtractionConfig, encoder: PreTrainedModel | None = None) -> None:
        if config.head not in (*HEADS, KEPT_HEAD):
            raise ValueError(f"There is no head {config.head!r}. Choose from {', '.join(HEADS)}.")
        super().__init__(config, encoder)
        self.head = None if config.head == KEPT_HEAD else HEADS[config.head](config)
        self.inside = nn.Linear(config.encoder_config.hidden_size, 1) if config.pieces else None
        self.post_init()

    @classmethod
    def from_encoder(cls, name: str, max_length: int | None = None, head: str | None = None, **settings: Any) -> Self:
        """A model on a pretrained encoder. A question-answering checkpoint keeps its head unless another is named."""
        config = AutoConfig.from_pretrained(name)
        is_ours = getattr(config, "head", None) == KEPT_HEAD
        can_keep = (is_ours or is_question_answering(config)) and settings.get("texts", 1) == 1
        if head == KEPT_HEAD and not can_keep:
            raise ValueError(f"{name} has no question-answering head that these rows could use. Name another head.")
        if not can_keep or (head is None and settings.get("head_layers")) or head not in (None, KEPT_HEAD):
            return super().from_encoder(name, max_length, head=head or "cnn", **settings)
        loaded = load_whole(AutoModel if is_ours else AutoModelForQuestionAnswering, name, dtype=torch.float32)
        checkpoint = loaded.merged().encoder if is_ours else loaded
        checkpoint.name_or_path = str(name)
        return cls.from_checkpoint(checkpoint, AutoTokenizer.from_pretrained(name), max_length, **settings).train()

    @classmethod
    def from_checkpoint(cls, checkpoint: Any, tokenizer: Any, max_length: int | None = None, **settings: Any) -> Self:
        """A loaded question-answering model of transformers as one of ours. The two share their weights."""
        # transformers trains and runs those that pad on the left with the text first.
        settings = {"text_first": tokenizer.padding_side == "left", "null_token_id": tokenizer.cls_token_id} | settings
        return cls.on_loaded_encoder(checkpoint, tokenizer, max_length, head=KEPT_HEAD, **settings).train(
            checkpoint.training
        )

    def _new_encoder(self) -> PreTrainedModel:
        if self.config.head != KEPT_HEAD:
            return super()._new_encoder()
        return AutoModelForQuestionAnswering.from_config(self.config.encoder_config, dtype=torch.get_default_dtype())

    def bare_encoder(self) -> PreTrainedModel:
        return self.encoder.base_model if self.config.head == KEPT_HEAD else self.encoder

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
        inside_shares: Tensor | None = None,
        loss_weights: Tensor | None = None,
    ) -> SpanOutput:
        """`text_mask` is 1, or 2 in a second text, where an answer may start or end. For one text, it is optional."""
        if text_mask is None and self.config.texts == 2:
            raise ValueError("Two texts need the text_mask that the model's processor makes.")
        attention_mask = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        if self.head is None:
            logits, null_logits, hidden = self._run_checkpoint(input_ids, attention_mask, token_type_ids)
        else:
            hidden = self.encode(input_ids, attention_mask, token_type_ids)
            logits, null_logits = self.head(hidden, attention_mask), None
        text_mask = attention_mask if text_mask is None else text_mask
        weights = 1.0 if loss_weights is None else loss_weights.float()
        shaping = self.config.label_smoothing, self.config.overlap_smoothing, self.config.focal_gamma, weights
        output = span_output(logits, text_mask, start_positions, end_positions, *shaping)
        output.null_logits = null_logits
        if self.inside is not None:
            output.inside_logits = inside = self.inside(hidden)[..., 0].float()
            if output.loss is not None and inside_shares is not None:
                output.loss = output.loss + inside_loss(inside, inside_shares, text_mask, weights)
        return output

    def _run_checkpoint(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None) -> Any:
        """A checkpoint points at its [CLS] token to say "not here", so its logits are measured from that token's."""
        extra: dict[str, Any] = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        extra |= {"output_hidden_states": True} if self.inside else {}
        output = self.encoder(input_ids=input_ids, attention_mask=attention_mask, return_dict=True, **extra)
        logits = torch.stack([output.start_logits, output.end_logits], dim=-1).float()
        null_id = -1 if self.config.null_token_id is None else self.config.null_token_id
        null_position = (input_ids == null_id).int().argmax(1)  # The first, where there is no such token.
        null_logits = logits.take_along_dim(null_position[:, None, None], dim=1)
        return logits - null_logits, null_logits[:, 0], output.hidden_states[-1] if self.inside else None
