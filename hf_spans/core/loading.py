"""Loading whole checkpoints, and bare encoders from any checkpoint."""

import inspect
import json
import logging
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers import AutoConfig, AutoModel, AutoModelForTextEncoding
from transformers.utils import SAFE_WEIGHTS_INDEX_NAME

from hf_spans.core.configuration import EncoderHeadConfig, is_local

logger = logging.getLogger(__name__)

_HUB_OPTIONS = ("cache_dir", "force_download", "local_files_only", "proxies", "revision", "subfolder", "token")


class MissingWeightsError(LookupError):
    """Not a ValueError: `pipeline()` would take that as its cue to load the checkpoint unchecked, by another class."""


class DamagedModelError(LookupError):
    """No ValueError or OSError either, for the same reason."""


def is_exported(model_or_config: Any) -> bool:
    return hasattr(model_or_config, "export_config") or hasattr(model_or_config, "original_config")


def refuse_exported(model_or_config: Any, what: str) -> None:
    if is_exported(model_or_config):
        raise ValueError(f"An ONNX model cannot be {what}. Use the model that it was exported from.")


@contextmanager
def naming_damaged_weights(name: Any) -> Iterator[None]:
    try:
        yield
    except (SafetensorError, UnpicklingError) as error:
        raise DamagedModelError(f"{name} is damaged: its weights are cut off or unreadable ({error}).") from error
    except RuntimeError as error:
        if "ignore_mismatched_sizes" not in str(error):
            raise
        raise DamagedModelError(f"{name} is damaged: its weights have other sizes than its config gives.") from error


def load_whole(model_class: Any, name: Any, *args: Any, output_loading_info: bool = False, **kwargs: Any) -> Any:
    """`from_pretrained`, refusing a checkpoint whose weights are not all there."""
    if name and (index := Path(name, SAFE_WEIGHTS_INDEX_NAME)).is_file():
        for shard in json.loads(index.read_bytes()).get("weight_map", {}).values():
            if Path(shard).name != shard:
                raise DamagedModelError(f"{name} is damaged: its weights' file {shard!r} is not in the folder.")
    with naming_damaged_weights(name):
        model, info = model_class.from_pretrained(name, *args, output_loading_info=True, **kwargs)
    if missing := sorted(info["missing_keys"]):
        lacking = f"{name or 'The checkpoint'} lacks the weights {', '.join(missing[:3])}"
        raise MissingWeightsError(f"{lacking}, so its answers would be random.")
    return (model, info) if output_loading_info else model


def model_in(loaded: Any) -> Any:
    """The model, from what `from_pretrained` returns with or without `output_loading_info`."""
    return loaded[0] if isinstance(loaded, tuple) else loaded


def hub_options(options: dict[str, Any]) -> dict[str, Any]:
    """Those options of `from_pretrained` that say where the files are."""
    return {name: options[name] for name in _HUB_OPTIONS if name in options}


def fingerprint(weights: Mapping[str, torch.Tensor]) -> str:
    """A checksum, to tell whether weights have changed."""
    checksum = 0
    for name in sorted(weights):
        checksum = zlib.crc32(weights[name].detach().cpu().reshape(-1).view(torch.uint8).numpy().data, checksum)
    return f"{checksum:08x}"


def load_encoder(name: str, **where: Any) -> Any:
    """The encoder inside any checkpoint, in float32 and without a head."""
    config = AutoConfig.from_pretrained(name, **where)
    refuse_exported(config, "trained")
    if isinstance(config, EncoderHeadConfig):
        encoder = AutoModel.from_pretrained(name, dtype=torch.float32, **where).merged().bare_encoder()
    else:
        auto_class, options = encoder_class(config)
        with _quiet():  # The report would list each weight of the checkpoint's own head.
            encoder, info = auto_class.from_pretrained(
                name, dtype=torch.float32, output_loading_info=True, **options, **where
            )
        if info["missing_keys"]:
            logger.warning(f"{name} lacks {', '.join(sorted(info['missing_keys']))}, which start from random values.")
    encoder.name_or_path = str(name)
    if not is_local(name):  # The config's name is the card's base model.
        encoder.config.name_or_path = name
    elif is_local(encoder.config.name_or_path):
        encoder.config.name_or_path = ""
    return encoder


def encoder_class(config: Any) -> tuple[Any, dict[str, bool]]:
    """The Auto class that gives the bare encoder, and the option that leaves out a pooler which nothing would train."""
    auto_class, mapping = AutoModelForTextEncoding, transformers.MODEL_FOR_TEXT_ENCODING_MAPPING
    if type(config) not in mapping:
        auto_class, mapping = AutoModel, transformers.MODEL_MAPPING
    has_pooler = "add_pooling_layer" in inspect.signature(mapping[type(config)]).parameters
    return auto_class, {"add_pooling_layer": False} if has_pooler else {}


@contextmanager
def _quiet() -> Iterator[None]:
    verbosity = transformers.logging.get_verbosity()
    transformers.logging.set_verbosity_error()
    try:
        yield
    finally:
        transformers.logging.set_verbosity(verbosity)
