"""From a model's name to its pipeline, and from a file to that pipeline's rows."""

from json import JSONDecodeError
from pathlib import Path
from typing import Any, Literal

import transformers
from huggingface_hub.errors import StrictDataclassError

from hf_spans.core.configuration import SpansConfig
from hf_spans.core.examples import load_rows
from hf_spans.core.registry import TASK_PACKAGES, get_task, task_of
from hf_spans.data.problems import DataError
from hf_spans.data.rows import Examples
from hf_spans.registration import register


def load_pipeline(model: Any, task: str | None = None, **options: Any) -> Any:
    """The pipeline of a saved model, for its own task unless another is named. A pipeline is returned as it is."""
    if isinstance(model, transformers.Pipeline):
        # One that was built by its class has no task.
        model.task = model.task or next(
            (name for name in TASK_PACKAGES if isinstance(model, get_task(name).pipeline)), ""
        )
        return model
    if Path(model).is_dir() and not Path(model, "config.json").exists():
        raise DataError(f"{model} holds no finished model. If its run was stopped, start that run again to finish it.")
    config = load_config(model, options.get("revision"))
    if task and isinstance(config, SpansConfig) and task != task_of(config).name:
        raise DataError(f"{model} is a model for {task_of(config).name}, not for {task}.")
    if isinstance(config, SpansConfig) and Path(model).is_dir() and not Path(model, "tokenizer.json").exists():
        raise DataError(f"{model} is damaged: it has no tokenizer.json.")
    try:
        return transformers.pipeline(task or task_of(config).name, model=str(model), trust_remote_code=False, **options)
    except JSONDecodeError as error:
        raise DataError(f"{model} is damaged: a file of its tokenizer is cut off, or is not JSON ({error}).") from error


def rows_for(pipeline: Any, data: Any, purpose: Literal["evaluate", "predict"], **reading: Any) -> Examples:
    examples = load_rows(pipeline.task, data, purpose, like=pipeline.settings, **reading)
    pipeline.check_columns(examples.columns)
    return examples


def load_config(name: str | Path, revision: str | None = None) -> Any:
    register()
    if Path(name).is_file():
        raise DataError(f"{name} is a file, and a model is a folder or a Hub id.")
    try:
        return transformers.AutoConfig.from_pretrained(name, revision=revision, trust_remote_code=False)
    except (TypeError, AttributeError, KeyError, StrictDataclassError) as error:
        raise DataError(f"{name} is damaged: its config.json does not describe a model ({error}).") from error
    except OSError as error:
        if Path(name).is_dir():
            raise
        raise DataError(f"{name} is not a folder here, and could not be loaded from the Hub:\n{error}") from error
