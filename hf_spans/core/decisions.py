"""From class probabilities to labels: offsets, temperature, and the members of an ensemble."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy.special import softmax

# Each runs outwards from the value that changes nothing, which therefore wins a tie.
TEMPERATURES = np.exp2(sorted(np.linspace(-3, 3, 97), key=abs))
PRIOR_POWERS = np.linspace(0, 1, 11)
_CLASS_OFFSETS = sorted(np.linspace(-1.5, 1.5, 13), key=abs)


def stacked(by_row: Sequence[list[np.ndarray]], members: int) -> np.ndarray:
    """Each row's probabilities as (members, rows, ...). A member that found no token is stood in for by the others."""
    return np.array([[own[i % len(own)] for own in by_row] for i in range(members)], np.float64)


def combine(by_member: np.ndarray, rule: str) -> np.ndarray:
    """The members' probabilities, on the first axis, as one set. In a vote, their mean only breaks ties."""
    mean = by_member.mean(0)
    if rule == "mean" or len(by_member) == 1:
        return mean
    votes = (by_member.argmax(-1)[..., None] == np.arange(by_member.shape[-1])).sum(0)
    return (votes + mean / 2) / (len(by_member) + 1 / 2)


def with_offsets(by_member: np.ndarray, offsets: Any, rule: str) -> np.ndarray:
    """The members' probabilities as one set, once `offsets` are added to their logs: the mean's, or each voter's."""
    voters = by_member if rule == "vote" else by_member.mean(0, keepdims=True)
    moved = voters * np.exp(np.subtract(offsets, np.max(offsets)))
    return combine(moved / moved.sum(-1, keepdims=True).clip(min=1e-300), rule)


def at_temperature(probabilities: np.ndarray, temperature: float) -> np.ndarray:
    return softmax(_log(probabilities) / temperature, axis=-1)


def fit_offsets(probabilities: np.ndarray, score: Callable[[np.ndarray], float]) -> np.ndarray:
    """Offsets for (rows, targets, classes) that raise `score` of the chosen classes.

    One for each target and class would be too many for a few hundred rows. So they are a multiple of each class's log
    prior in its target, plus a number for each class that all targets share.
    """
    logs, log_priors = _log(probabilities), _log(probabilities.mean(0))

    def best(candidates: list[np.ndarray]) -> np.ndarray:
        return max(candidates, key=lambda offsets: score((logs + offsets).argmax(-1)))

    offsets = best([-power * log_priors for power in PRIOR_POWERS])
    for one_class in np.eye(logs.shape[-1]):
        offsets = best([offsets + step * one_class for step in _CLASS_OFFSETS])
    return offsets - offsets.min(-1, keepdims=True)


def fit_temperature(probabilities: np.ndarray, chosen: np.ndarray, is_right: np.ndarray) -> float:
    """The one at which the probability of each (cases, classes) case's chosen class best foretells `is_right`."""

    def squared_error(temperature: float) -> float:
        return ((at_temperature(probabilities, temperature)[np.arange(len(chosen)), chosen] - is_right) ** 2).sum()

    return float(min(TEMPERATURES, key=squared_error))


def _log(probabilities: np.ndarray) -> np.ndarray:
    return np.log(probabilities.astype(np.float64).clip(min=1e-30))
