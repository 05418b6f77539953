"""From a text's vectors to (batch, aspects, labels) logits, and each token's part in them: (batch, aspects, tokens)."""

import torch
from torch import Tensor, nn

from hf_spans.core.layers import constant
from hf_spans.tasks.aspects.configuration import AspectSentimentConfig


class AspectDecoder(nn.Module):
    """An LSTM that takes one step an aspect, with Luong's attention and input feeding (Luong et al. 2015)."""

    def __init__(self, config: AspectSentimentConfig) -> None:
        super().__init__()
        size, hidden_size = config.decoder_size, config.encoder_config.hidden_size
        self.aspects = nn.Embedding(len(config.targets), size)
        self.cell = nn.LSTMCell(2 * size, size)
        self.query = nn.Linear(size, hidden_size, bias=False)
        self.attended = nn.Linear(size + hidden_size, size, bias=False)
        self.dropout = nn.Dropout(config.head_dropout)
        self.dense = nn.Sequential(nn.Linear(size + hidden_size, size), nn.ReLU(), nn.Linear(size, len(config.labels)))
        self.log_scale = nn.Parameter(torch.zeros(()))

    def forward(self, hidden: Tensor, is_text: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.dropout(hidden)
        previous, state = hidden.new_zeros(len(hidden), self.cell.hidden_size), None
        read, attentions = [], []
        for aspect in self.aspects.weight:
            state = self.cell(torch.cat([aspect.expand(len(hidden), -1), previous], dim=-1), state)
            scores = (self.query(state[0])[:, None] @ hidden.mT).float() * self.log_scale.exp()  # (batch, 1, tokens)
            attention = scores.masked_fill(~is_text[:, None], -1e4).softmax(-1)
            read.append(torch.cat([state[0], (attention.to(hidden.dtype) @ hidden)[:, 0]], dim=-1))
            attentions.append(attention)
            previous = self.attended(read[-1]).tanh()
        return self.dense(self.dropout(torch.stack(read, dim=1))), torch.cat(attentions, dim=1)


class PlainHead(nn.Module):
    """A token's part is what it adds to the best label that is a mention, beyond its mean over the labels."""

    def __init__(self, config: AspectSentimentConfig) -> None:
        super().__init__()
        self.config = config
        self.shape = len(config.targets), len(config.labels)
        self.dropout = nn.Dropout(config.head_dropout)
        self.output = nn.Linear(config.encoder_config.hidden_size, len(config.targets) * len(config.labels))

    def forward(self, hidden: Tensor, is_text: Tensor) -> tuple[Tensor, Tensor]:
        shares = is_text / is_text.sum(1, keepdim=True).clamp(min=1)
        parts = (self.output(self.dropout(hidden)) * shares[..., None]).unflatten(-1, self.shape)
        logits = parts.sum(1)
        is_absent = constant([label == self.config.not_mentioned for label in self.config.labels], logits.device).bool()
        winners = logits.masked_fill(is_absent, -torch.inf).argmax(-1)
        for_winner = parts.take_along_dim(winners[:, None, :, None], dim=-1)[..., 0]
        return logits, (for_winner - parts.mean(-1)).mT


HEADS = {"decoder": AspectDecoder, "plain": PlainHead}
