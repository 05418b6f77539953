"""The tasks, by their pipelines' names. A task's package is imported when it is first asked for."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from hf_spans.core.task import Task

TASK_PACKAGES = {
    "span-extraction": "hf_spans.tasks.extraction",
    "aspect-sentiment": "hf_spans.tasks.aspects",
    "span-tagging": "hf_spans.tasks.tagging",
    "document-classification": "hf_spans.tasks.classification",
}


def get_task(name: str) -> "Task":
    if name not in TASK_PACKAGES:
        raise ValueError(f"There is no task {name!r}. Choose from {', '.join(TASK_PACKAGES)}.")
    return import_module(f"{TASK_PACKAGES[name]}.task").TASK


def task_of(model_or_config: Any) -> "Task":
    """The task that a model serves. Of two that run it, the later one is its own."""
    if hasattr(model_or_config, "original_config"):  # That of an exported folder.
        model_or_config = model_or_config.original_config()
    for task in map(get_task, reversed(TASK_PACKAGES)):
        if task.runs(model_or_config):
            return task
    raise ValueError(untrained_message(model_or_config.name_or_path or type(model_or_config).__name__))


def untrained_message(name: str, task: str = "TASK") -> str:
    return (
        f"{name} has no trained head for this task, so its answers would be random. Train one on it first:\n"
        f"  hf-spans train {task} --encoder {name} --data FILE --output_dir FOLDER"
    )
