"""The output and the loss of both stages."""

import torch
from torch import Tensor
from torch.nn import functional
from transformers.modeling_outputs import QuestionAnsweringModelOutput

ELSEWHERE = -1  # The position of a start or end that lies outside the window.
_NOT_TEXT = -1e4  # No probability survives it, and float16 can hold it.


def span_output(
    logits: Tensor,
    text_mask: Tensor,
    start_positions: Tensor | None,
    end_positions: Tensor | None,
    label_smoothing: float,
    overlap_smoothing: float = 0.0,
) -> QuestionAnsweringModelOutput:
    """Confine (batch, positions, 2) logits to the text, and add their loss where the positions are given.

    The loss is cross-entropy over the text and one more class, "elsewhere", whose logit is always zero. That fixed
    point puts every window's logits on one scale, so that a text's windows can be joined.
    """
    is_text = text_mask.bool()[:, None]
    logits = logits.float().transpose(1, 2).masked_fill(~is_text, _NOT_TEXT)  # (batch, 2, positions)
    loss = None
    if start_positions is not None and end_positions is not None:
        edges = torch.stack([start_positions, end_positions], dim=1)[..., None]  # (batch, 2, 1)
        spread = label_smoothing * _shares(is_text * (edges != ELSEWHERE))
        if overlap_smoothing:
            spread = spread + overlap_smoothing * _shares(is_text * _closeness(edges, logits.shape[-1]))
        targets = functional.pad(spread, (1, 0)).scatter_add(-1, edges - ELSEWHERE, 1 - spread.sum(-1, keepdim=True))
        loss = -(targets * functional.pad(logits, (1, 0)).log_softmax(-1)).sum(-1).mean()
    return QuestionAnsweringModelOutput(loss=loss, start_logits=logits[:, 0], end_logits=logits[:, 1])


def _shares(weights: Tensor) -> Tensor:
    return functional.normalize(weights.float(), p=1, dim=-1)


def _closeness(edges: Tensor, length: int) -> Tensor:
    """J + J squared, for the Jaccard overlap J of the answer with itself once an edge is moved to each position."""
    start, end = edges[:, :1], edges[:, 1:]
    positions = torch.arange(length, device=edges.device)
    moved = torch.cat([end - positions + 1, positions - start + 1], dim=1).clamp(min=0)  # Those spans' lengths.
    own = (end - start + 1).clamp(min=1)
    jaccard = torch.minimum(moved, own) / torch.maximum(moved, own)
    return (jaccard + jaccard**2) * (edges != ELSEWHERE).all(1, keepdim=True)
