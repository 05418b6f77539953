"""Settings that are saved with every model."""

import re
from collections.abc import Callable
from dataclasses import field
from pathlib import Path
from typing import Any, ClassVar

import numpy as np
from transformers import AutoConfig, PreTrainedConfig

from hf_spans.core.internals import ConfigWithoutGeneration, attention_of
from hf_spans.core.losses import balancing_weights
from hf_spans.core.registry import untrained_message
from hf_spans.data.rows import Examples, texts_of
from hf_spans.text.spans import is_quoted

FORMAT_VERSION = 1
_NAMES_CODE = re.compile("(attn|experts)_implementation|auto_map|quantization_config|custom_pipelines")


def is_local(name: str | Path) -> bool:
    """Whether a model's name is a folder, and no Hub id."""
    return Path(name).is_absolute() or Path(name).exists()


def without_code(fields: dict[str, Any]) -> dict[str, Any]:
    """A config that stands inside another, less the fields by which transformers would fetch code and run it."""
    return {name: value for name, value in fields.items() if not _NAMES_CODE.search(name)}


class SpansConfig(ConfigWithoutGeneration):
    """
    Args:
        columns: The column that held each role in training, such as `{"query": "sentiment"}`.
        labels: The values that a query or a verdict may take. Empty for free text.
        targets: What each row has a label for, where there are several, such as aspects.
        trained_with, trained_on, scores: For the card: the Trainer's settings, figures on its rows, and results.
        format_version: The layout of the saved folder.
    """

    has_no_defaults_at_init = True

    columns: dict[str, str] = field(default_factory=dict)
    labels: list[str] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    trained_with: dict[str, Any] = field(default_factory=dict)
    trained_on: dict[str, Any] = field(default_factory=dict)
    scores: dict[str, Any] = field(default_factory=dict)
    format_version: int = FORMAT_VERSION

    def __post_init__(self, **kwargs: Any) -> None:
        if kwargs.get("model_type", self.model_type) != self.model_type:
            raise ValueError(
                f"This checkpoint is a {kwargs['model_type']} model, not {self.model_type}. "
                + untrained_message("ENCODER")
            )
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"This model was saved in format {self.format_version}, and this hf_spans reads up to "
                f"{FORMAT_VERSION}. Upgrade hf_spans."
            )
        if "transformers_weights" in kwargs:
            raise ValueError("The model's config is damaged: it names another file for its weights.")
        super().__post_init__(
            **{name: kwargs[name] for name in kwargs if name in ("attn_implementation", *without_code(kwargs))}
        )

    def adapters(self) -> dict[str, dict[str, Any]]:
        """Each LoRA adapter, under the path of its encoder in the model."""
        return {}

    def name_outputs(self, names: list[str]) -> None:
        """Fill in `id2label` and `label2id`, unless they were given."""
        if names and not self.id2label:
            self.id2label: Any = dict(enumerate(names))
            self.label2id = {name: number for number, name in enumerate(names)}


class EncoderHeadConfig(SpansConfig):
    """
    Args:
        encoder_config: The config of any encoder that gives `last_hidden_state`.
        window_length: Tokens in a window, with the query and special tokens. Callers know it as `max_length`, a name
            that transformers keeps for generation in a config.
        stride: Tokens that neighbouring windows share.
        lowercase: Whether the encoder reads the text in lower case. Answers keep their case.
        token_types: Whether the encoder takes `token_type_ids`.
        text_first: Whether the encoder reads the text before the query.
        quoted_texts: Whether a text that comes wrapped in double quotes is read without them.
        head_layers: The encoder's layers whose mean feeds the head, from 1 or back from -1. By default, the last.
        focal_gamma: Above 0, the loss is focal loss.
        class_weighting: Each label's loss is weighted by its rarity, to this power. 1 evens them out.
        class_weights: The weights that this gave.
        lora: Set by `add_lora`: the adapter's size, and the checkpoint that it adapts.
    """

    sub_configs: ClassVar[dict[str, Any]] = {"encoder_config": AutoConfig}

    encoder_config: Any = None
    window_length: int = 384
    stride: int = 128
    lowercase: bool = False
    token_types: bool = False
    text_first: bool = False
    quoted_texts: bool = False
    head_layers: list[int] | None = None
    focal_gamma: float = 0.0
    class_weighting: float = 0.0
    class_weights: list[Any] | None = None
    lora: dict[str, Any] | None = None

    def __post_init__(self, **kwargs: Any) -> None:
        if isinstance(self.encoder_config, dict):
            self.encoder_config = AutoConfig.for_model(**without_code(self.encoder_config))
        if self.encoder_config is not None:
            # Left unset, the base class would reset the encoder's attention.
            kwargs.setdefault("attn_implementation", attention_of(self.encoder_config))
        super().__post_init__(**kwargs)

    def adapters(self) -> dict[str, dict[str, Any]]:
        return {self.lora["path"]: self.lora} if self.lora else {}

    def drop_adapters(self) -> None:
        self.lora = None

    def note_reading(self, examples: Examples) -> None:
        """Remember how a new model's training rows were written."""
        if not self.columns:
            self.columns = dict(examples.columns)
            self.quoted_texts |= all(is_quoted(text) for row in examples.rows for text in texts_of(row))

    def weigh_classes(self, count: Callable[[], Any]) -> None:
        """Set the weights that `class_weighting` asks for. `count` gives each class's count, on its last axis."""
        if self.class_weighting and self.class_weights is None:
            self.class_weights = balancing_weights(np.array(count()), self.class_weighting).round(4).tolist()

    def to_dict(self) -> dict[str, Any]:
        fields = super().to_dict()
        if self.encoder_config is not None and is_local(self.encoder_config.name_or_path):
            fields["encoder_config"]["_name_or_path"] = ""  # The path would be published with the model.
        return fields

    def get_text_config(self, *args: Any, **kwargs: Any) -> PreTrainedConfig:
        return self.encoder_config or self
