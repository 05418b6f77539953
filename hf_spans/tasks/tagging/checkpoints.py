"""The Hub's token classifiers, and the Auto class that loads them beside our models."""

from typing import Any

import transformers
from transformers import AutoConfig, AutoModelForTokenClassification

from hf_spans.core.checkpoints import is_made_for
from hf_spans.core.configuration import SpansConfig
from hf_spans.core.internals import BaseAutoModel, empty_model_mapping
from hf_spans.core.modeling import hub_options, load_whole, window_settings
from hf_spans.core.registry import untrained_message
from hf_spans.tasks.tagging.configuration import SpanTaggingConfig
from hf_spans.text.tags import OUTSIDE, span_labels

DEFAULT_CHECKPOINT = "dslim/bert-base-NER", "d1a3e8f13f8c3566299d95fcfc9a8d2382a9affc"


def is_token_classifier(model_or_config: Any) -> bool:
    return is_made_for(model_or_config, "ForTokenClassification", transformers.MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING)


def describe_checkpoint(model: Any, tokenizer: Any) -> SpanTaggingConfig:
    """A config of ours with the checkpoint's own tags, in whatever scheme they are."""
    tags = dict(model.config.id2label)
    labels = span_labels([OUTSIDE, *tags.values()])
    return SpanTaggingConfig(
        encoder_config=model.config, labels=labels, id2label=tags, **window_settings(model, tokenizer)
    )


class AutoModelForSpanTagging(BaseAutoModel):
    """Loads a saved tagger or a Hub token classifier, and refuses a checkpoint that has no trained head."""

    _model_mapping = empty_model_mapping()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        config = kwargs.get("config") or AutoConfig.from_pretrained(name, **hub_options(kwargs))
        if isinstance(config, SpansConfig):
            return super().from_pretrained(name, *args, **kwargs)
        if is_token_classifier(config) or not config.architectures:  # Early checkpoints do not say what they are.
            return load_whole(AutoModelForTokenClassification, name, *args, **kwargs)
        raise ValueError(untrained_message(name, "span-tagging"))
