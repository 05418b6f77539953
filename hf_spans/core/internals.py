"""Every use of a name that transformers keeps private."""

from typing import Any

from transformers import Trainer
from transformers.models.auto.auto_factory import _BaseAutoModelClass, _LazyAutoMapping
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

BaseAutoModel = _BaseAutoModelClass


class _NoModelNames(dict[str, str]):
    """transformers sets an attribute on the table of names, which a plain dict refuses."""


def empty_model_mapping() -> Any:
    return _LazyAutoMapping(CONFIG_MAPPING_NAMES, _NoModelNames())


def attention_of(config: Any) -> str | None:
    return config._attn_implementation


def save_without_code(pipeline_class: Any) -> None:
    """Stop a registered pipeline from copying its source into saved folders, which then need trust_remote_code."""
    del pipeline_class._registered_impl


class TrainerWithSampler(Trainer):
    """A Trainer that draws its training rows from `self.sampler`."""

    sampler: Any

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        return self.sampler
