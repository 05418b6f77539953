"""Every use of a name that transformers keeps private."""

from typing import Any

from transformers import PreTrainedConfig, Trainer
from transformers.models.auto.auto_factory import _BaseAutoModelClass, _LazyAutoMapping
from transformers.models.auto.configuration_auto import CONFIG_MAPPING_NAMES

BaseAutoModel = _BaseAutoModelClass


class _NoModelNames(dict[str, str]):
    """transformers sets an attribute on the table of names, which a plain dict refuses."""


def empty_model_mapping() -> Any:
    return _LazyAutoMapping(CONFIG_MAPPING_NAMES, _NoModelNames())


class ConfigWithoutGeneration(PreTrainedConfig):
    """transformers 5.17 would take our `temperature` for a setting of text generation, and refuse to save it."""

    def _get_generation_parameters(self) -> dict[str, Any]:
        return {}


def attention_of(config: Any) -> str | None:
    return config._attn_implementation


def keep_weights(model: Any) -> None:
    """Stop `post_init` of a model that holds this one from drawing new weights for layers that a user has added."""
    for part in (*model.modules(), *model.parameters()):
        part._is_hf_initialized = True


def leave_out_of_saves(model: Any, names: set[str]) -> None:
    """The Trainer, too, then takes a checkpoint without these weights for whole."""
    model._keys_to_ignore_on_save = names


def save_without_code(pipeline_class: Any) -> None:
    """Stop a registered pipeline from copying its source into saved folders, which then need trust_remote_code."""
    del pipeline_class._registered_impl


class TrainerWithSampler(Trainer):
    """A Trainer that draws its training rows from `self.sampler`, takes sparse gradients, and pushes no checkpoint."""

    sampler: Any

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        return self.sampler

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """The base class would upload all of `output_dir`."""

    def _get_grad_norm(self, model: Any, grad_norm: Any = None) -> Any:
        """Without clipping the norm is only logged, and sparse gradients have none."""
        return None if grad_norm is None else super()._get_grad_norm(model, grad_norm)
