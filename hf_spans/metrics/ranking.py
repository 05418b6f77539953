"""Scores for (rows, labels) arrays: which labels are true, which were chosen, and each one's probability."""

from typing import Any, NamedTuple

import numpy as np

from hf_spans.metrics.classes import class_scores


class LabelTable(NamedTuple):
    labels: list[str]
    is_true: np.ndarray
    is_chosen: np.ndarray
    probabilities: np.ndarray

    def by_label(self) -> dict[str, dict[str, float]]:
        """For each label that is true or chosen somewhere."""
        counts = (each.sum(0).tolist() for each in (self.is_true & self.is_chosen, self.is_true, self.is_chosen))
        return {label: class_scores(*own) for label, *own in zip(self.labels, *counts, strict=True) if any(own)}

    def at(self, k: int) -> dict[str, float]:
        """Precision and recall of each row's `k` likeliest labels, summed over the rows as fastText does."""
        best = np.argsort(-self.probabilities, axis=1, kind="stable")[:, :k]
        right = (np.take_along_axis(self.is_true & (self.probabilities > 0), best, axis=1)).sum()
        return {f"precision_at_{k}": right / best.size, f"recall_at_{k}": right / max(self.is_true.sum(), 1)}

    def rankable(self) -> np.ndarray:
        """The labels that some rows have and some lack, and that the model knows."""
        return np.flatnonzero(self.is_true.any(0) & ~self.is_true.all(0) & self.probabilities.any(0))

    def areas(self) -> dict[str, Any]:
        """Each label against the rest, and the mean over labels."""
        from sklearn.metrics import average_precision_score, roc_auc_score  # Prediction need not wait for it.

        sides = [(self.is_true[:, i], self.probabilities[:, i]) for i in self.rankable()]
        scorers = {"roc_auc": roc_auc_score, "average_precision": average_precision_score}
        return {name: float(np.mean([score(*own) for own in sides])) for name, score in scorers.items() if sides}
