"""The Hub checkpoints that give spans as they are, and the Auto class that loads them beside our models."""

from typing import Any

import transformers
from transformers import AutoConfig, AutoModelForQuestionAnswering, AutoModelForSequenceClassification

from hf_spans.core.checkpoints import is_made_for
from hf_spans.core.configuration import SpansConfig
from hf_spans.core.internals import BaseAutoModel, empty_model_mapping
from hf_spans.core.modeling import hub_options, load_whole
from hf_spans.core.registry import untrained_message

DEFAULT_CHECKPOINT = "deepset/roberta-base-squad2", "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4"


def is_question_answering(model_or_config: Any) -> bool:
    return is_made_for(model_or_config, "ForQuestionAnswering", transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING)


def is_classifier(model_or_config: Any) -> bool:
    mapping = transformers.MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING
    return is_made_for(model_or_config, "ForSequenceClassification", mapping)


class AutoModelForSpanExtraction(BaseAutoModel):
    """Loads a saved span model, a question-answering checkpoint or a text classifier, each as its own class.

    ```python
    AutoModelForSpanExtraction.from_pretrained("runs/tweets")
    AutoModelForSpanExtraction.from_pretrained("deepset/roberta-base-squad2")
    ```
    """

    _model_mapping = empty_model_mapping()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        config = kwargs.get("config") or AutoConfig.from_pretrained(name, **hub_options(kwargs))
        if isinstance(config, SpansConfig):
            return super().from_pretrained(name, *args, **kwargs)
        if is_classifier(config):
            return load_whole(AutoModelForSequenceClassification, name, *args, **kwargs)
        if is_question_answering(config) or not config.architectures:  # Early checkpoints do not say what they are.
            return load_whole(AutoModelForQuestionAnswering, name, *args, **kwargs)
        raise ValueError(untrained_message(name, "span-extraction"))
