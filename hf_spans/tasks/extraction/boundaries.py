"""What a model makes of one text, laid on its characters so that any tokenizers can meet."""

from collections.abc import Sequence
from itertools import pairwise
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
    def from_logits(
        cls, logits: Sequence[np.ndarray | None], offsets: Sequence[np.ndarray], lengths: Sequence[int]
    ) -> list[Self]:
        """For each text, one softmax over the `token_logits` of all its windows. The most hopeful speaks for "none".

        A token's start lies on its first character, and its end on its last.
        """
        borders = np.cumsum([0, *lengths])
        read = [i for i, own in enumerate(logits) if own is not None]
        edges, none = np.zeros((2, borders[-1]), np.float32), np.ones((len(lengths), 2), np.float32)
        owners, tokens, inside = np.zeros(0, int), np.zeros((0, 2), int), None
        if read:  # All texts stand end to end.
            tokens = np.concatenate([offsets[i] for i in read])
            is_text = tokens[:, 0] < tokens[:, 1]
            owners = np.repeat(read, [len(offsets[i]) for i in read])[is_text]
            tokens, joined = tokens[is_text], np.concatenate([own for own in logits if own is not None])[is_text]
            starts, ends = (tokens + borders[owners, None]).T
            firsts, counts = owners.searchsorted(read), np.bincount(owners)[read]
            null = joined[np.lexsort((joined[:, 2] + joined[:, 3], owners))[firsts], 2:4]
            highest = np.maximum(np.maximum.reduceat(joined[:, :2], firsts), null)
            weights, null = np.exp(joined[:, :2] - highest.repeat(counts, 0)), np.exp(null - highest)
            totals = np.add.reduceat(weights, firsts) + null
            none[read], weights = null / totals, weights / totals.repeat(counts, 0)
            edges[0] = np.bincount(starts, weights[:, 0], borders[-1])
            edges[1] = np.bincount(ends - 1, weights[:, 1], borders[-1])
            if joined.shape[1] > 4:
                inside = expit(joined[:, 4])[(starts.searchsorted(np.arange(borders[-1]), "right") - 1).clip(min=0)]
        of_tokens = pairwise(owners.searchsorted(np.arange(len(borders))).tolist())
        return [
            cls(edges[:, start:end], own, tokens[first:last], None if inside is None else inside[start:end])
            for own, (start, end), (first, last) in zip(none, pairwise(borders.tolist()), of_tokens, strict=True)
        ]

    @classmethod
    def combined(cls, each: Sequence[Self], rule: str) -> Self:
        """The models' mean, or their votes for the start and for the end, with the first one's tokens."""
        inside = [one.inside for one in each if one.inside is not None]
        edges, none = np.stack([one.edges for one in each]), np.mean([one.none for one in each], axis=0)
        # Whether there is an answer at all is the mean's to say, since the threshold was fitted to probabilities.
        combined = combine(edges, rule) * (1 - none[:, None]) if rule == "vote" and edges.any() else edges.mean(0)
        return cls(combined, none, each[0].tokens, np.mean(inside, axis=0) if inside else None)
