"""From an encoder's vectors to a start and an end logit for each text: (batch, tokens, 2 * texts)."""

import torch
from torch import Tensor, nn

from hf_spans.core.layers import BiLstm, SequenceConvolution
from hf_spans.tasks.extraction.configuration import SpanExtractionConfig


class LinearHead(nn.Module):
    def __init__(self, config: SpanExtractionConfig) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.head_dropout)
        self.output = nn.Linear(config.encoder_config.hidden_size, 2 * config.texts)

    def forward(self, hidden: Tensor, attention_mask: Tensor) -> Tensor:
        return self.output(self.dropout(hidden))


class CnnHead(nn.Module):
    """One branch for the start and one for the end, each reading a token with the token after it."""

    def __init__(self, config: SpanExtractionConfig) -> None:
        super().__init__()
        size = config.encoder_config.hidden_size
        self.start, self.end = (
            nn.Sequential(
                nn.Dropout(config.head_dropout),
                SequenceConvolution(size, size, width=2),
                nn.LeakyReLU(),
                nn.Linear(size, config.texts),
            )
            for _ in range(2)
        )

    def forward(self, hidden: Tensor, attention_mask: Tensor) -> Tensor:
        return torch.stack([self.start(hidden), self.end(hidden)], dim=-1).flatten(2)


class BiLstmHead(nn.Module):
    def __init__(self, config: SpanExtractionConfig) -> None:
        super().__init__()
        width = 2 * config.lstm_size
        in_sizes = [config.encoder_config.hidden_size, *[width] * (config.lstm_layers - 1)]
        self.dropout = nn.Dropout(config.head_dropout)
        self.layers = nn.ModuleList(BiLstm(size, config.lstm_size) for size in in_sizes)
        dense = [nn.Linear(width, config.dense_size), nn.ReLU()] if config.dense_size else []
        self.output = nn.Sequential(*dense, nn.Linear(config.dense_size or width, 2 * config.texts))

    def forward(self, hidden: Tensor, attention_mask: Tensor) -> Tensor:
        for layer in self.layers:
            hidden = layer(self.dropout(hidden), attention_mask)
        return self.output(hidden)


HEADS = {"linear": LinearHead, "cnn": CnnHead, "bilstm": BiLstmHead}
