"""How sure the difference between two models' scores on the same rows is."""

from collections.abc import Callable, Hashable, Sequence

import numpy as np
from scipy.special import stdtrit

_GROUPS = 50


def paired_interval(difference: Callable[[list[int]], float], keys: Sequence[Hashable]) -> list[float] | None:
    """The 95% interval of `difference(row indices)`, by leaving out one group of rows at a time (the jackknife).

    That serves for a score that is no mean over rows, such as F1. Rows with one key stay together. None for one key.
    """
    numbers = {key: i for i, key in enumerate(dict.fromkeys(keys))}
    if (groups := min(_GROUPS, len(numbers))) < 2:
        return None
    group_of = np.random.default_rng(0).permutation(len(numbers))[[numbers[key] for key in keys]] % groups
    without_each = [difference(np.flatnonzero(group_of != group).tolist()) for group in range(groups)]
    margin = float(stdtrit(groups - 1, 0.975) * np.sqrt((groups - 1) * np.var(without_each)))
    whole = difference(list(range(len(keys))))
    return [whole - margin, whole + margin]
