"""The output and the loss of both stages."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional
from transformers.utils import ModelOutput

from hf_spans.core.losses import IGNORED, cross_entropy

ELSEWHERE = -1  # The position of a start or end that lies outside the window, or of an answer that does not exist.
_NOT_TEXT = -1e4  # No probability survives it, and float16 can hold it.


@dataclass
class SpanOutput(ModelOutput):
    """
    Args:
        start_logits, end_logits: (batch, positions), measured from the logit of "not in this window".
        null_logits: (batch, 2): that logit for the start and the end, where it is not always zero.
        inside_logits: (batch, positions): whether a token is in any piece of the answer.
    """

    loss: Tensor | None = None
    start_logits: Any = None
    end_logits: Any = None
    null_logits: Tensor | None = None
    inside_logits: Tensor | None = None


def span_output(
    logits: Tensor,
    text_mask: Tensor,
    start_positions: Tensor | None,
    end_positions: Tensor | None,
    label_smoothing: float,
    overlap_smoothing: float = 0.0,
    focal_gamma: float = 0.0,
    weights: Tensor | float = 1.0,
) -> SpanOutput:
    """Confine (batch, positions, 2 * texts) logits to their texts, and add their loss where positions are given.

    The loss is cross-entropy over a text and one more class, "elsewhere", whose logit is always zero. That fixed
    point puts every window's logits on one scale, so that a text's windows can be joined. Positions are (batch), or
    (batch, references * texts); a window's references share its weight.
    """
    by_text = logits.float().unflatten(-1, (-1, 2)).permute(0, 2, 3, 1)  # (batch, texts, 2, positions)
    batch, texts, _, length = by_text.shape
    numbers = torch.arange(1, texts + 1, device=logits.device)
    is_text = (text_mask[:, None] == numbers[:, None])[:, :, None]
    by_text = by_text.masked_fill(~is_text, _NOT_TEXT)
    loss = None
    if start_positions is not None and end_positions is not None:
        edges = torch.stack([start_positions, end_positions], dim=-1).view(batch, -1, texts, 2, 1)
        counts = edges != IGNORED
        edges = edges.clamp(min=ELSEWHERE)
        is_text = is_text[:, None]
        spread = label_smoothing * _shares(is_text * (edges != ELSEWHERE))  # (batch, references, texts, 2, positions)
        if overlap_smoothing:
            spread = spread + overlap_smoothing * _shares(is_text * _closeness(edges, length))
        targets = functional.pad(spread, (1, 0)).scatter_add(-1, edges - ELSEWHERE, 1 - spread.sum(-1, keepdim=True))
        targets = (targets * counts).sum(1) / counts.sum(1).clamp(min=1)
        loss = (cross_entropy(functional.pad(by_text, (1, 0)), targets, focal_gamma).mean((1, 2)) * weights).mean()
    start_logits, end_logits = by_text.amax(1).unbind(1)
    return SpanOutput(loss=loss, start_logits=start_logits, end_logits=end_logits)


def inside_loss(logits: Tensor, shares: Tensor, text_mask: Tensor, weights: Tensor | float = 1.0) -> Tensor:
    """`shares` is, for each token, the share of references that hold it."""
    is_text = text_mask > 0
    losses = functional.binary_cross_entropy_with_logits(logits, shares, reduction="none") * is_text
    return (losses.sum(1) / is_text.sum(1).clamp(min=1) * weights).mean()


def _shares(weights: Tensor) -> Tensor:
    return functional.normalize(weights.float(), p=1, dim=-1)


def _closeness(edges: Tensor, length: int) -> Tensor:
    """J + J squared, for the Jaccard overlap J of the answer with itself once an edge is moved to each position."""
    start, end = edges.split(1, dim=-2)
    positions = torch.arange(length, device=edges.device)
    moved = torch.cat([end - positions + 1, positions - start + 1], dim=-2).clamp(min=0)  # Those spans' lengths.
    own = (end - start + 1).clamp(min=1)
    jaccard = torch.minimum(moved, own) / torch.maximum(moved, own)
    return (jaccard + jaccard**2) * (edges != ELSEWHERE).all(-2, keepdim=True)
