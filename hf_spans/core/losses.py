"""Losses that heads share."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

from hf_spans.core.layers import constant

IGNORED = -100  # A target that teaches nothing.


def cross_entropy(logits: Tensor, targets: Tensor, focal_gamma: float = 0.0) -> Tensor:
    """Over the last axis, for soft targets. `focal_gamma` turns down what is already learned (Lin et al. 2017)."""
    return focal(logits.float().log_softmax(-1), targets, focal_gamma)


def focal(log_probabilities: Tensor, targets: Tensor, focal_gamma: float) -> Tensor:
    if focal_gamma:
        targets = targets * (1 - log_probabilities.exp()).clamp(min=1e-6) ** focal_gamma
    return -(targets * log_probabilities).sum(-1)


def label_loss(
    logits: Tensor,
    labels: Tensor,
    class_weights: Sequence | None = None,
    focal_gamma: float = 0.0,
    teacher_probabilities: Tensor | None = None,
) -> Tensor:
    """The mean over the labels that are not `IGNORED`. `class_weights` has the shape of one row's logits."""
    targets = (labels[..., None] == torch.arange(logits.shape[-1], device=labels.device)).float()
    if class_weights is not None:
        targets = targets * constant(class_weights, targets.device)
    targets = with_teacher(targets, teacher_probabilities)
    return cross_entropy(logits, targets, focal_gamma).sum() / (labels != IGNORED).sum().clamp(min=1)


def with_teacher(targets: Tensor, teacher_probabilities: Tensor | None) -> Tensor:
    """Half the targets and half a teacher's probabilities, which come flat: (batch, up to as many as a row has)."""
    if teacher_probabilities is None:
        return targets
    filled = torch.nn.functional.pad(teacher_probabilities, (0, targets[0].numel() - teacher_probabilities.shape[1]))
    return (targets + filled.view_as(targets)) / 2


def balancing_weights(counts: np.ndarray, power: float) -> np.ndarray:
    """Each class's count to the power `-power`, scaled so that the mean row weighs 1. A power of 1 evens them out."""
    counts = counts.clip(min=1).astype(float)
    weights = counts**-power
    return weights * counts.sum(-1, keepdims=True) / (weights * counts).sum(-1, keepdims=True)
