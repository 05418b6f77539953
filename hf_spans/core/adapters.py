"""LoRA adapters (Hu et al. 2021) on a model's encoder, saved without the base that they adapt.

The folder keeps our own config and no adapter_config.json. Given that file, `pipeline()` would put the adapter on
the base's stock model, and answer wrongly without a word.
"""

import copy
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME, cached_file

from hf_spans.core.configuration import is_local
from hf_spans.core.internals import leave_out_of_saves
from hf_spans.core.loading import (
    DamagedModelError,
    MissingWeightsError,
    fingerprint,
    hub_options,
    load_encoder,
    model_in,
    naming_damaged_weights,
)
from hf_spans.data.saving import final_place


class Adaptable(PreTrainedModel):
    """A model whose encoders may carry adapters. While they do, it saves only those and its heads."""

    def merged(self) -> Self:
        """A copy with the adapters added into the weights, which needs no base. Without adapters, the model itself."""
        if not self.config.adapters():
            return self
        from peft.tuners.lora import LoraLayer

        weights = {name: each.clone() for name, each in self.state_dict().items() if ".lora_" not in name}
        with torch.no_grad():
            for name, layer in self.named_modules():
                if isinstance(layer, LoraLayer):
                    weights[f"{name}.base_layer.weight"] += layer.get_delta_weight("default")
        config = copy.deepcopy(self.config)
        config.drop_adapters()
        plain = {name.replace(".base_layer.", "."): each for name, each in weights.items()}
        model = super(Adaptable, type(self)).from_pretrained(None, config=config, state_dict=plain, dtype=self.dtype)
        model.name_or_path = ""
        return model.to(self.device)

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        where = hub_options(kwargs)
        config, options = kwargs.get("config"), kwargs
        if config is None:
            config, options = cls.config_class.from_pretrained(name, return_unused_kwargs=True, **kwargs)
        if not config.adapters():
            return super().from_pretrained(name, *args, **kwargs)
        with naming_damaged_weights(name):
            weights = load_file(cached_file(name, SAFE_WEIGHTS_NAME, **where))
        bases = {each["fingerprint"]: each for each in config.adapters().values()}
        loaded_bases = {key: _base_weights(each, name, where) for key, each in bases.items()}
        for path, adapter in config.adapters().items():
            for key, values in loaded_bases[adapter["fingerprint"]].items():
                layer, _, kind = f"{path}.{key}".rpartition(".")
                is_adapted = f"{layer}.lora_A.default.weight" in weights
                weights[f"{layer}.base_layer.{kind}" if is_adapted else f"{layer}.{kind}"] = values
        options = {option: value for option, value in options.items() if option not in (*where, "name_or_path")}
        loaded = super().from_pretrained(None, *args, **options | {"config": config, "state_dict": weights})
        model = model_in(loaded)
        model.name_or_path = model.config.name_or_path = str(name)
        model.set_bases_apart()
        share_bases([model])
        return loaded

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        for path, adapter in self.config.adapters().items():
            if Path(adapter["base"]) == final_place(save_directory):
                raise ValueError(f"{adapter['base']} holds the adapter's base. Save elsewhere, or save model.merged().")
            if self.dtype == torch.float32 and _fingerprint(self.get_submodule(path)) != adapter["fingerprint"]:
                raise ValueError("The weights under the adapter have changed, and would be lost. Save model.merged().")
        self.set_bases_apart()
        super().save_pretrained(save_directory, **kwargs)

    def set_bases_apart(self) -> None:
        """Keep the weights under the adapters from training, and out of saves."""
        if paths := tuple(f"{path}." for path in self.config.adapters()):
            names = {name for name in self.state_dict() if name.startswith(paths) and ".lora_" not in name}
            for name, weights in self.named_parameters(remove_duplicate=False):
                if name in names:
                    weights.requires_grad_(False)
            leave_out_of_saves(self, names)


def describe_adapter(encoder: nn.Module, base: str, rank: int) -> dict[str, Any]:
    """What a config keeps, so that `inject` and the base can rebuild the encoder."""
    if rank < 1:
        raise ValueError(f"lora_rank must be 1 or more, not {rank}.")
    own = _fingerprint(encoder)
    if not base or _fingerprint(load_encoder(base)) != own:
        raise ValueError(
            f"An adapter is saved without its encoder, and this one's weights are not those of {base or 'a checkpoint'}"
            ". Save the model, and load it again, before adding LoRA."
        )
    return {
        "rank": rank,
        "alpha": 2 * rank,
        "base": str(Path(base).resolve()) if is_local(base) else base,
        "revision": None if is_local(base) else Path(cached_file(base, CONFIG_NAME)).parent.name,
        "fingerprint": own,
    }


def check_pushable(bases: Iterable[str]) -> None:
    if any(map(is_local, bases)):
        raise ValueError(
            "The adapter's base is a folder on this machine, so nobody else could load it. "
            "Push merged weights (model.merged(), or no --adapter_only), or start from an encoder on the Hub."
        )


def inject(encoder: nn.Module, adapter: dict[str, Any]) -> None:
    from peft import LoraConfig, inject_adapter_in_model

    layers = [name for name, layer in encoder.named_modules() if isinstance(layer, nn.Linear)]
    inject_adapter_in_model(LoraConfig(r=adapter["rank"], lora_alpha=adapter["alpha"], target_modules=layers), encoder)


def share_bases(models: Iterable[Any]) -> None:
    """Let all the adapters that have one base hold one copy of it."""
    kept: dict[tuple[str, str], nn.Parameter] = {}
    for model in models:
        for path, adapter in model.config.adapters().items():
            encoder = model.get_submodule(path)
            for name, weights in list(encoder.named_parameters()):
                if ".lora_" not in name:
                    layer, _, kind = name.rpartition(".")
                    setattr(
                        encoder.get_submodule(layer), kind, kept.setdefault((adapter["fingerprint"], name), weights)
                    )


def _base_weights(adapter: dict[str, Any], name: Any, where: dict[str, Any]) -> dict[str, Tensor]:
    own = {option: value for option, value in where.items() if option != "subfolder"}
    try:
        base = load_encoder(adapter["base"], **own | {"revision": adapter["revision"]})
    except RecursionError:
        raise DamagedModelError(f"{name} is damaged: it is an adapter on itself.") from None
    except (OSError, ValueError) as error:
        raise MissingWeightsError(
            f"{name} is an adapter, and its base {adapter['base']} did not load: {error}"
        ) from error
    if _fingerprint(base) != adapter["fingerprint"]:
        raise MissingWeightsError(f"{name} is an adapter, and its base {adapter['base']} has changed since.")
    return base.state_dict()


def _fingerprint(encoder: nn.Module) -> str:
    """Of the base alone, whether or not it has adapters."""
    named = encoder.named_parameters()
    return fingerprint({name.replace(".base_layer.", "."): each for name, each in named if ".lora_" not in name})
