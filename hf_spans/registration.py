"""Puts our configs, models and pipelines in the tables of transformers."""

from functools import cache

from transformers import AutoConfig, AutoModel
from transformers.pipelines import PIPELINE_REGISTRY

from hf_spans.core.internals import save_without_code
from hf_spans.core.registry import TASK_PACKAGES, get_task


@cache
def register() -> None:
    for task in map(get_task, TASK_PACKAGES):
        for model in task.models:
            AutoConfig.register(model.config_class.model_type, model.config_class)
            AutoModel.register(model.config_class, model)
            task.auto_model.register(model.config_class, model)
        default = {"model": task.default_model}
        PIPELINE_REGISTRY.register_pipeline(task.name, task.pipeline, task.auto_model, default, "text")
        save_without_code(task.pipeline)
