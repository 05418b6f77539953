"""Metrics: plain functions in `scores`, and one evaluate module for each in `modules`."""

from pathlib import Path
from typing import Any


def load_metric(name: str) -> Any:
    """One of our metrics as an evaluate module. Nothing is downloaded.

    >>> load_metric("word_jaccard").compute(predictions=["so sad"], references=["sad"])
    {'word_jaccard': 0.5}
    """
    import evaluate  # Late, since it imports torch and the pipelines.

    modules = {path.stem: path for path in (Path(__file__).parent / "modules").glob("*.py")}
    if name not in modules:
        raise ValueError(f"There is no metric {name!r}. Choose from {', '.join(sorted(modules))}.")
    return evaluate.load(str(modules[name]))
