"""Scores for a choice among classes."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np


def macro_f1(references: Any, predictions: Any) -> float:
    """The mean F1 of the classes that occur on either side, as scikit-learn counts it. "" is only a miss.

    Its `f1_score` spends a millisecond on checks, and fitting offsets calls this thousands of times.
    """
    classes, numbers = np.unique(np.concatenate([references, predictions]), return_inverse=True)
    expected, found = numbers.reshape(2, -1)
    right = np.bincount(expected[expected == found], minlength=len(classes))
    return float((2 * right / np.bincount(numbers))[classes.astype(str) != ""].mean())


def macro_f1_by_aspect(
    references: Sequence[Mapping[str, Any]], predictions: Sequence[Mapping[str, Any]]
) -> dict[str, float]:
    """Each row maps aspects to labels. A reference of None is left out."""
    scores = {}
    for aspect in dict.fromkeys(aspect for row in references for aspect in row):
        pairs = [
            (own[aspect], found.get(aspect) or "")
            for own, found in zip(references, predictions, strict=True)
            if own.get(aspect) is not None
        ]
        if pairs:
            scores[aspect] = macro_f1(*zip(*pairs, strict=True))
    return scores


def class_scores(right: int, expected: int, found: int) -> dict[str, float]:
    return {
        "precision": right / (found or 1),
        "recall": right / (expected or 1),
        "f1": 2 * right / (expected + found or 1),
        "support": expected,
    }
