"""What a model makes of one text, laid on its characters so that any tokenizers can meet."""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor

from hf_spans.core.decisions import combine
from hf_spans.tasks.extraction.loss import SpanOutput


def token_logits(output: SpanOutput) -> Tensor:
    """For each token: its start and end, its window's two for "not here", and perhaps one for being inside.

    A checkpoint's logits go back to its own scale, on which its windows compare better than from their [CLS].
    """
    edges = torch.stack([output.start_logits, output.end_logits], dim=-1)
    null = torch.zeros_like(edges) if output.null_logits is None else output.null_logits[:, None].expand_as(edges)
    inside = [] if output.inside_logits is None else [output.inside_logits[..., None]]
    return torch.cat([edges + null, null, *inside], dim=-1)


class Boundaries(NamedTuple):
    edges: np.ndarray  # (2, characters): the probability that the answer starts, and ends, on each
    none: np.ndarray  # (2,): what is left for "no answer"
    tokens: np.ndarray  # (tokens, 2): the offsets of the tokens that hold text
    inside: np.ndarray | None = None  # (characters,): that each one's token is in the answer

    @classmethod
    def from_logits(cls, logits: np.ndarray | None, offsets: np.ndarray, length: int) -> Self:
        """One softmax over the `token_logits` of all windows, of which the most hopeful speaks for "no answer".

        A token's start lies on its first character, and its end on its last.
        """
        edges = np.zeros((2, length), np.float32)
        if logits is None:
            return cls(edges, np.ones(2, np.float32), offsets[:0])
        is_text = offsets[:, 0] < offsets[:, 1]
        logits, offsets = logits[is_text], offsets[is_text]
        null = logits[logits[:, 2:4].sum(1).argmin(), 2:4]
        highest = np.maximum(logits[:, :2].max(0), null)
        weights, none = np.exp(logits[:, :2] - highest), np.exp(null - highest)
        total = weights.sum(0) + none
        edges[0] = np.bincount(offsets[:, 0], weights[:, 0] / total[0], length)
        edges[1] = np.bincount(offsets[:, 1] - 1, weights[:, 1] / total[1], length)
        inside = None
        if logits.shape[1] > 4:
            inside = expit(logits[:, 4])[(offsets[:, 0].searchsorted(np.arange(length), "right") - 1).clip(min=0)]
        return cls(edges, none / total, offsets, inside)

    @classmethod
    def combined(cls, each: Sequence[Self], rule: str) -> Self:
        """The models' mean, or their votes for the start and for the end, with the first one's tokens."""
        if len(each) == 1:
            return each[0]
        inside = [one.inside for one in each if one.inside is not None]
        edges, none = np.stack([one.edges for one in each]), np.mean([one.none for one in each], axis=0)
        # Whether there is an answer at all is the mean's to say, since the threshold was fitted to probabilities.
        combined = combine(edges, rule) * (1 - none[:, None]) if rule == "vote" and edges.any() else edges.mean(0)
        return cls(combined, none, each[0].tokens, np.mean(inside, axis=0) if inside else None)
