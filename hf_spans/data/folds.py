"""Splitting rows so that no text is scored by a model that trained on it."""

import warnings
from collections.abc import Sequence

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import StratifiedGroupKFold

from hf_spans.data.problems import DataError
from hf_spans.data.rows import Row, texts_of


def _groups(rows: Sequence[Row]) -> np.ndarray:
    """A number for each row, shared by rows that are linked through their ids or texts."""
    first_with: dict[str | tuple[str, ...], int] = {}
    links = [
        (i, first_with.setdefault(key, i)) for i, row in enumerate(rows) for key in (row["id"], texts_of(row)) if key
    ]
    graph = coo_array((np.ones(len(links)), tuple(np.transpose(links))), shape=(len(rows), len(rows)))
    return connected_components(graph, directed=False)[1]


def assign_folds(rows: Sequence[Row], strata: Sequence[str], folds: int, seed: int) -> list[int]:
    """A fold for each row. Folds have like shares of each stratum; rows that share an id or a text share a fold."""
    groups = _groups(rows)
    if (distinct := len(set(groups))) < folds:
        raise DataError(f"{folds} folds need {folds} rows with different ids and texts, and the data has {distinct}.")
    if np.unique(strata, return_counts=True)[1].max() < folds:
        strata = [""] * len(rows)
    assigned = np.zeros(len(rows), dtype=int)
    splitter = StratifiedGroupKFold(folds, shuffle=True, random_state=seed)
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # A rare stratum may miss some folds.
        for fold, (_, held_out) in enumerate(splitter.split(assigned, strata, groups)):
            assigned[held_out] = fold
    if len(set(assigned)) < folds:
        raise DataError(f"The data has too few different texts to fill {folds} folds. Ask for fewer.")
    return assigned.tolist()
