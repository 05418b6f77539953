"""A task's scores for the plain Trainer of transformers."""

from collections.abc import Callable, Sequence
from typing import Any

from hf_spans.core.examples import load_rows
from hf_spans.core.pipeline import Decodings
from hf_spans.core.registry import task_of
from hf_spans.core.task import Task
from hf_spans.data.rows import Row


def scores_by_decoding(task: Task, metric: str, rows: Sequence[Row], decodings: Decodings) -> dict[str, float]:
    return {name: task.score(metric, rows, results) for name, results in decodings.items()}


def scorer(model: Any, tokenizer: Any, data: Any) -> Callable[[Any], dict[str, float]]:
    """A `compute_metrics` that gives `score`, the task's metric on these labelled rows, and one for each decoding.

    The Trainer's logits are those of windows, and a score is of whole texts, so this runs the pipeline on the rows.
    """
    task = task_of(model)
    examples = load_rows(task.name, data, "evaluate", like=model.config)

    def compute_metrics(_: Any) -> dict[str, float]:
        decodings = task.pipeline(model, tokenizer, device=model.device).decode_all(examples.rows)
        scores = scores_by_decoding(task, task.metric(model.config, examples.columns), examples.rows, decodings)
        return scores | {"score": next(iter(scores.values()))}

    return compute_metrics
