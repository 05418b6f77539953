"""Confusion, ROC and precision-recall plots. They need matplotlib, which `hf-spans[plots]` installs."""

from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure
from sklearn.metrics import ConfusionMatrixDisplay, precision_recall_curve, roc_curve

from hf_spans.metrics.ranking import LabelTable

_MOST_CURVES, _MOST_IN_A_MATRIX = 10, 20


@rc_context({"text.parse_math": False})  # A label may hold dollar signs.
def write_plots(table: LabelTable, folder: Path) -> None:
    """Of many labels, the commonest are shown."""
    commonest = np.argsort(-table.is_true.sum(0), kind="stable")
    figures = {name: Figure((7, 6), layout="constrained") for name in ("confusion", "roc", "precision_recall")}
    confusion, roc, precision_recall = (figure.subplots() for figure in figures.values())

    shown = np.sort(commonest[:_MOST_IN_A_MATRIX])
    is_true, is_chosen = table.is_true[:, shown], table.is_chosen[:, shown]
    # A text's several right labels are not confused with each other.
    counts = (is_true & ~is_chosen).T.astype(int) @ (is_chosen & ~is_true) + np.diag((is_true & is_chosen).sum(0))
    matrix = ConfusionMatrixDisplay(counts, display_labels=[table.labels[i] for i in shown])
    matrix.plot(ax=confusion, cmap="Blues", xticks_rotation="vertical", values_format="d", colorbar=False)

    drawn = commonest[np.isin(commonest, table.rankable())][:_MOST_CURVES]
    for i in drawn:
        sides = table.is_true[:, i], table.probabilities[:, i]
        roc.plot(*roc_curve(*sides)[:2])
        precision_recall.plot(*precision_recall_curve(*sides)[1::-1], drawstyle="steps-post")
    roc.set(xlabel="False positive rate", ylabel="True positive rate")
    precision_recall.set(xlabel="Recall", ylabel="Precision")
    for axes in (roc, precision_recall):
        axes.legend(axes.lines, [table.labels[i] for i in drawn])

    folder.mkdir(parents=True, exist_ok=True)
    for name, figure in figures.items():
        figure.savefig(folder / f"{name}.png")
