"""Telling what a model of transformers' own was trained for."""

from typing import Any


def is_made_for(model_or_config: Any, ending: str, mapping: Any) -> bool:
    """Whether it is of a class such as `BertForQuestionAnswering`, which `mapping` lists."""
    config = getattr(model_or_config, "config", model_or_config)
    if type(config) not in mapping:
        return False
    is_config = config is model_or_config
    names = (config.architectures or []) if is_config else [each.__name__ for each in type(model_or_config).__mro__]
    return any(ending in name for name in names)
