"""Puts our configs, models and pipelines in the tables of transformers."""

from functools import cache
from typing import Any, NoReturn

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from hf_spans.core.exported import ExportedModel
from hf_spans.core.internals import save_without_code
from hf_spans.core.registry import TASK_PACKAGES, get_task
from hf_spans.encoders.creation import ENCODERS


class _NoDefault(dict[str, None]):
    """Stands where transformers looks up a task's default model. With nothing there, it raises a bare KeyError."""

    def __init__(self, task: str) -> None:
        super().__init__(model=None)
        self.task = task

    def __getitem__(self, key: str) -> NoReturn:
        raise ValueError(f'There is no default model. Name a trained one: pipeline("{self.task}", model=FOLDER).')


def _register_model(model: Any) -> None:
    AutoConfig.register(model.config_class.model_type, model.config_class)
    AutoModel.register(model.config_class, model)


@cache
def register() -> None:
    for model in (*ENCODERS.values(), ExportedModel):
        _register_model(model)
    for task in map(get_task, TASK_PACKAGES):
        for model in task.models:
            _register_model(model)
            for auto_model in filter(None, (task.auto_model, task.stock_auto_model)):
                auto_model.register(model.config_class, model)
        task.auto_model.register(ExportedModel.config_class, ExportedModel)
        default = {"model": task.default_model} if task.default_model else _NoDefault(task.name)
        PIPELINE_REGISTRY.register_pipeline(task.name, task.pipeline, task.auto_model, default, "text")
        save_without_code(task.pipeline)
