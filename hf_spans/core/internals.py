"""Every use of a name that transformers or torch keeps private."""

from collections.abc import Sequence
from typing import Any

import torch
from transformers import PreTrainedConfig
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


def members_by_name(module: torch.nn.Module) -> tuple[dict[str, Any], ...]:
    return module._modules, module._parameters, module._buffers


def hooks_of(module: torch.nn.Module) -> tuple[dict[int, Any], ...]:
    return module._forward_pre_hooks, module._forward_hooks, module._backward_hooks


def zero_all(tensors: list[torch.Tensor]) -> None:
    torch._foreach_zero_(tensors)


def onednn_linear(values: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """The public way converts the tensors at each call, which costs most of the gain."""
    return torch.ops.mkldnn._linear_pointwise(values, weight, bias, "none", [], "")


class WholeCheckpoints:
    """The Trainer's state file then comes only after every process has saved its random state."""

    def _save_rng_state(self: Any, output_dir: str) -> None:
        super()._save_rng_state(output_dir)  # type: ignore[misc]
        self.accelerator.wait_for_everyone()


class TrainerInternals:
    """For a Trainer that draws its rows from `self.sampler`, takes sparse gradients, and pushes no checkpoint."""

    args: Any
    accelerator: Any
    sampler: Any
    further_parameters: Sequence[Any] = ()  # They are trained, and are not the model's.

    def on_device(self: Any, batch: Any) -> Any:
        return self._prepare_inputs(batch)

    def _clip_grad_norm(self, model: Any) -> Any:
        if not self.further_parameters:
            return super()._clip_grad_norm(model)  # type: ignore[misc]
        return self.accelerator.clip_grad_norm_(
            [*model.parameters(), *self.further_parameters], self.args.max_grad_norm
        )

    def _get_train_sampler(self, train_dataset: Any = None) -> Any:
        return self.sampler

    def _push_from_checkpoint(self, checkpoint_folder: str) -> None:
        """The base class would upload all of `output_dir`."""

    def _get_grad_norm(self, model: Any, grad_norm: Any = None) -> Any:
        """Without clipping the norm is only logged, and sparse gradients have none."""
        return None if grad_norm is None else super()._get_grad_norm(model, grad_norm)  # type: ignore[misc]
