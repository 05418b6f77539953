"""Models of transformers' own classes: what one was trained for, and loading it beside ours."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch
import transformers
from torch import Tensor
from transformers import AutoConfig

from hf_spans.core.configuration import SpansConfig
from hf_spans.core.internals import BaseAutoModel
from hf_spans.core.loading import hub_options, load_whole
from hf_spans.core.registry import untrained_message


def is_made_for(model_or_config: Any, ending: str, mapping: Any) -> bool:
    """Whether it is of a class such as `BertForQuestionAnswering`, which `mapping` lists."""
    config = getattr(model_or_config, "config", model_or_config)
    if type(config) not in mapping:
        return False
    is_config = config is model_or_config
    names = (config.architectures or []) if is_config else [each.__name__ for each in type(model_or_config).__mro__]
    return any(ending in name for name in names)


def is_classifier(model_or_config: Any) -> bool:
    mapping = transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING
    return is_made_for(model_or_config, "ForSequenceClassification", mapping)


def classifier_logits(model: Any, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Any = None) -> Tensor:
    """A decoder finds its last token by its config's padding id. Without one, it reads each input alone."""
    inputs = {"input_ids": input_ids, "attention_mask": attention_mask}
    inputs |= {} if token_type_ids is None else {"token_type_ids": token_type_ids}
    if (pad_id := getattr(model.config.get_text_config(), "pad_token_id", None)) is not None:
        return model(**inputs | {"input_ids": input_ids.masked_fill(attention_mask == 0, pad_id)}).logits
    lengths = enumerate(attention_mask.sum(1).tolist())
    return torch.cat([model(**{name: own[i, None, :n] for name, own in inputs.items()}).logits for i, n in lengths])


class AutoModelOrCheckpoint(BaseAutoModel):
    """The base of a task's Auto class, where the task also runs some of the Hub's checkpoints."""

    task_name: ClassVar[str]
    # A test for each kind, and its Auto class. The first also takes early checkpoints, which do not say what they are.
    checkpoints: ClassVar[tuple[tuple[Callable[[Any], bool], Any], ...]]

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        config = kwargs.get("config") or AutoConfig.from_pretrained(name, **hub_options(kwargs))
        if isinstance(config, SpansConfig):
            return super().from_pretrained(name, *args, **kwargs)
        for is_of_kind, auto_class in cls.checkpoints:
            if is_of_kind(config) or not config.architectures:
                return load_whole(auto_class, name, *args, **kwargs)
        raise ValueError(untrained_message(name, cls.task_name))
