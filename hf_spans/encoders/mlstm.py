"""A multiplicative LSTM over bytes (Krause et al. 2016), to be pretrained as a language model (Radford et al. 2017)."""

from typing import Any, ClassVar

import torch
from torch import Tensor, nn
from transformers.modeling_outputs import BaseModelOutput, CausalLMOutput

from hf_spans.core.losses import IGNORED
from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.encoders.base import ScratchConfig, ScratchEncoder


class MLstmConfig(ScratchConfig):
    model_type = "hf_spans_mlstm"
    is_traceable: ClassVar[bool] = False
    usual_pooling: ClassVar[str] = "last"

    embedding_size: int = 64
    hidden_size: int = 256

    @property
    def token_kind(self) -> str:
        return "bytes"


class MLstmEncoder(ScratchEncoder):
    """A token's vector is the cell state, where the "sentiment neuron" was found, squashed by tanh."""

    config_class = MLstmConfig
    base_model_prefix = "encoder"  # So that it loads from its language model's checkpoint.

    def __init__(self, config: MLstmConfig) -> None:
        super().__init__(config)
        size = config.hidden_size
        self.embed_tokens = nn.Embedding(config.vocab_size, config.embedding_size)
        self.factors = nn.Linear(config.embedding_size, size)
        self.input_gates = nn.Linear(config.embedding_size, 4 * size)
        self.recurrence = nn.Linear(size, size, bias=False)
        self.state_gates = nn.Linear(size, 4 * size, bias=False)
        self.post_init()

    def read(self, input_ids: Tensor, attention_mask: Tensor) -> BaseModelOutput:
        embedded = self.embed_tokens(input_ids)
        state = cell = embedded.new_zeros(len(embedded), self.config.hidden_size)
        cells = []
        for factors, gates in zip(
            (1 + self.factors(embedded)).unbind(1), self.input_gates(embedded).unbind(1), strict=True
        ):
            summed = (gates + self.state_gates(factors * self.recurrence(state))).unflatten(1, (4, -1))
            # Unless each gate is normalised, the cells soon saturate, and the model learns no more than byte pairs.
            write, forget, show, new = nn.functional.layer_norm(summed, summed.shape[-1:]).unbind(1)
            cell = (forget + 1).sigmoid() * cell + write.sigmoid() * new.tanh()  # The 1 makes it start by remembering.
            cells.append(cell.tanh())
            state = show.sigmoid() * cells[-1]
        return BaseModelOutput(last_hidden_state=torch.stack(cells, dim=1))


class MLstmLanguageModel(SpansPreTrainedModel):
    """Foretells each next byte."""

    config_class = MLstmConfig
    base_model_prefix = "encoder"

    def __init__(self, config: MLstmConfig) -> None:
        super().__init__(config)
        self.encoder = MLstmEncoder(config)
        self.next_byte = nn.Linear(config.hidden_size, config.vocab_size)
        self.post_init()

    def forward(self, input_ids: Tensor, attention_mask: Tensor | None = None, labels: Tensor | None = None) -> Any:
        logits = self.next_byte(self.encoder(input_ids, attention_mask).last_hidden_state).float()
        if labels is None:
            return CausalLMOutput(logits=logits)
        loss = nn.functional.cross_entropy(logits[:, :-1].flatten(0, 1), labels[:, 1:].flatten(), ignore_index=IGNORED)
        return CausalLMOutput(loss=loss, logits=logits)
