"""The base of every model, and of those that put a head on an encoder."""

import inspect
from collections.abc import Iterator
from dataclasses import fields
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from torch import Tensor
from transformers import AutoTokenizer, PreTrainedModel
from transformers.utils import CONFIG_NAME, SAFE_WEIGHTS_NAME

from hf_spans.core.adapters import Adaptable, describe_adapter, inject
from hf_spans.core.batching import token_budget
from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.core.internals import keep_weights
from hf_spans.core.layers import unpacked
from hf_spans.core.loading import DamagedModelError, encoder_class, load_encoder, load_whole
from hf_spans.core.publishing import Publishable


class SpansPreTrainedModel(PreTrainedModel):
    # The encoder decides which kinds of attention it can run.
    _supports_sdpa = True
    _supports_flash_attn = True
    _supports_flex_attn = True

    # What the Trainer takes unless it is told otherwise.
    head_learning_rate: ClassVar[float | None] = None
    fewest_epochs: ClassVar[int] = 2
    batch_size: ClassVar[int] = 32

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        if (
            name
            and Path(name, kwargs.get("subfolder", ""), CONFIG_NAME).exists()
            and not any(Path(name).rglob("*.safetensors"))
        ):
            raise DamagedModelError(f"{name} is damaged: it has no {SAFE_WEIGHTS_NAME}.")
        kwargs["use_safetensors"] = True if name else None
        return load_whole(super(), name, *args, **kwargs)

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        # The Trainer resumes by parameter name, so an encoder's weights must not get their legacy names back.
        super().save_pretrained(save_directory, **{"save_original_format": False, **kwargs})

    def processor(self, tokenizer: Any) -> Any:
        """What turns rows into this model's inputs."""
        raise NotImplementedError


class EncoderHeadModel(Publishable, Adaptable, SpansPreTrainedModel):
    """Any encoder under a task's head. Start one with `from_encoder`; reload it with `from_pretrained`."""

    base_model_prefix = "encoder"
    supports_gradient_checkpointing = True
    needs_token_vectors: ClassVar[bool] = True
    window_memory: Any = None  # Set while the encoder is frozen.

    def __init__(self, config: EncoderHeadConfig, encoder: PreTrainedModel | None = None) -> None:
        kind = config.encoder_config.model_type.removeprefix("hf_spans_")
        layers = getattr(config.encoder_config, "num_hidden_layers", 0)
        if self.needs_token_vectors and not has_token_vectors(config.encoder_config):
            raise ValueError(
                f"{kind} gives one vector a text, and this task needs one a token. Try bilstm, or a Hub id."
            )
        if not all(0 < abs(layer) <= layers for layer in config.head_layers or ()):
            raise ValueError(f"head_layers counts from 1, or back from -1, and {kind} has {layers} to choose from.")
        super().__init__(config)
        if encoder is not None:
            keep_weights(encoder)
        self.encoder = self._new_encoder() if encoder is None else encoder
        if config.lora:
            inject(self.bare_encoder(), config.lora)

    def _new_encoder(self) -> PreTrainedModel:
        auto_class, options = encoder_class(self.config.encoder_config)
        return auto_class.from_config(self.config.encoder_config, dtype=torch.get_default_dtype(), **options)

    @classmethod
    def from_encoder(cls, name: str, max_length: int | None = None, **settings: Any) -> Self:
        """A new head on the pretrained encoder `name`, a Hub id or a folder. `settings` go to the config."""
        encoder = load_encoder(name)
        return cls.on_loaded_encoder(encoder, AutoTokenizer.from_pretrained(name), max_length, **settings).train()

    @classmethod
    def on_loaded_encoder(
        cls, encoder: PreTrainedModel, tokenizer: Any, max_length: int | None = None, **settings: Any
    ) -> Self:
        """A new head on a loaded encoder, with windows that suit it."""
        if unknown := settings.keys() - {each.name for each in fields(cls.config_class)} - {"attn_implementation"}:
            raise ValueError(f"{cls.config_class.__name__} has no setting {', '.join(sorted(unknown))}.")
        settings = window_settings(encoder, tokenizer, max_length or settings.get("window_length")) | settings
        if not 0 <= settings["stride"] <= settings["window_length"] // 2:
            raise ValueError(
                f"stride={settings['stride']} is the overlap between windows, so it must be from 0 to half of "
                f"max_length={settings['window_length']}."
            )
        model = cls(cls.config_class(encoder_config=encoder.config, **settings), encoder)
        model.companions.tokenizer = tokenizer
        return model

    def add_lora(self, rank: int = 8) -> None:
        """From now on the encoder learns only through adapters on its linear layers. The head still learns whole."""
        encoder = self.bare_encoder()
        if self.config.lora:
            raise ValueError("The model has an adapter already.")
        if not is_transformer(encoder.config):
            raise ValueError(f"LoRA adapts a pretrained transformer, and {encoder.config.model_type} is not one.")
        adapter = describe_adapter(encoder, self.name_or_path or self.encoder.name_or_path, rank)
        self.config.lora = adapter | {"path": next(name for name, part in self.named_modules() if part is encoder)}
        inject(encoder, adapter)
        self.set_bases_apart()

    def bare_encoder(self) -> PreTrainedModel:
        return self.encoder

    def encode(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None) -> Tensor:
        """A vector for each token, zero at padding: (batch, tokens, hidden)."""
        if self.window_memory is None:
            return self._read(input_ids, attention_mask, token_type_ids)
        self.encoder.eval()  # Dropout would be remembered too.
        return self.window_memory(self._read, input_ids, attention_mask, token_type_ids)

    def _read(self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None) -> Tensor:
        extra = {} if token_type_ids is None else {"token_type_ids": token_type_ids}
        if layers := self.config.head_layers:
            states = self.encoder(
                input_ids=input_ids, attention_mask=attention_mask, output_hidden_states=True, **extra
            ).hidden_states
            hidden = torch.stack([states[layer] for layer in layers]).mean(0)
        else:
            hidden = self.encoder(input_ids=input_ids, attention_mask=attention_mask, **extra).last_hidden_state
        return hidden.masked_fill(attention_mask[..., None] == 0, 0)

    def encode_windows(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor | None, window_lengths: Tensor | None
    ) -> Tensor:
        """As `encode`, for rows that hold windows end to end, each of which the encoder reads on its own."""
        if window_lengths is None or window_lengths.shape[1] == 1:
            return self.encode(input_ids, attention_mask, token_type_ids)
        windows = in_windows(input_ids, attention_mask, token_type_ids, window_lengths, self.encoder.config)
        hidden = torch.cat([self.encode(ids, mask, types)[mask.bool()] for ids, mask, types in windows])
        return hidden.new_zeros(*input_ids.shape, hidden.shape[-1]).index_put((attention_mask.bool(),), hidden)


def in_windows(
    input_ids: Tensor, attention_mask: Tensor, types: Tensor | None, window_lengths: Tensor | None, encoder_config: Any
) -> Iterator[tuple[Tensor, Tensor, Tensor | None]]:
    """Rows that hold windows end to end, as batches of single windows. In prediction they keep to the budget."""
    if window_lengths is None or window_lengths.shape[1] == 1:
        yield input_ids, attention_mask, types
        return
    is_real, lengths = attention_mask.bool(), window_lengths[window_lengths > 0]
    ids, in_window = unpacked(input_ids[is_real], lengths, getattr(encoder_config, "pad_token_id", 0) or 0)
    types = None if types is None else unpacked(types[is_real], lengths)[0]
    step = len(ids) if torch.is_grad_enabled() else max(1, token_budget(ids.device) // ids.shape[1])
    for at in (slice(first, first + step) for first in range(0, len(ids), step)):
        yield ids[at], in_window[at].long(), None if types is None else types[at]


def has_token_vectors(encoder_config: Any) -> bool:
    return getattr(encoder_config, "has_token_vectors", True)


def is_transformer(encoder_config: Any) -> bool:
    return hasattr(encoder_config, "num_hidden_layers")


def is_pretrained(encoder_config: Any) -> bool:
    return getattr(encoder_config, "is_pretrained", True)


def window_settings(encoder: PreTrainedModel, tokenizer: Any, max_length: int | None = None) -> dict[str, Any]:
    """The fields of an `EncoderHeadConfig` that the encoder decides."""
    longest = longest_input(encoder.config, tokenizer)
    length = max_length or (
        min(384, longest) if is_pretrained(encoder.config) else longest
    )  # Ours cost no more when long.
    types = getattr(encoder.config, "type_vocab_size", None)
    has_types = "token_type_ids" in tokenizer.model_input_names if types is None else types > 1
    takes_types = "token_type_ids" in inspect.signature(encoder.forward).parameters
    return {"window_length": length, "stride": length // 3, "token_types": has_types and takes_types}


def longest_input(encoder_config: Any, tokenizer: Any) -> int:
    """The most tokens that an encoder reads at once. RoBERTa keeps two of its positions for itself."""
    positions = getattr(encoder_config, "max_position_embeddings", None)
    stated = tokenizer.model_max_length
    return stated if positions is None or positions < 0 or stated <= positions else positions - 2
