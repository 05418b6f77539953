"""Verdicts against their references."""

from collections.abc import Sequence
from statistics import fmean

from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row
from hf_spans.metrics.classes import macro_f1_by_aspect


def f1_by_aspect(rows: Sequence[Row], results: Sequence[Result]) -> dict[str, float]:
    found = [{aspect: verdict["label"] for aspect, verdict in result.items()} for result in results]
    return macro_f1_by_aspect([row["aspects"] for row in rows], found)


def scores_and_outcomes(row: Row, result: Result) -> list[tuple[float, bool]]:
    return [(result[name]["score"], result[name]["label"] == label) for name, label in row["aspects"].items() if label]


def polarity_accuracy(rows: Sequence[Row], results: Sequence[Result], not_mentioned: str | None) -> float:
    """As MAMS is scored: told that an aspect is mentioned, how often the likeliest other label is the right one."""
    outcomes = []
    for row, result in zip(rows, results, strict=True):
        for name, label in row["aspects"].items():
            if label not in (None, not_mentioned):
                others = {each: p for each, p in result[name].get("probabilities", {}).items() if each != not_mentioned}
                outcomes.append(max(others, key=others.__getitem__, default=None) == label)
    return fmean(outcomes or [0])
