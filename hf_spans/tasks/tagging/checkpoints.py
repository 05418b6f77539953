"""The Hub's token classifiers, and the Auto class that loads them beside our models."""

from typing import Any

import transformers
from transformers import AutoModelForTokenClassification

from hf_spans.core.checkpoints import AutoModelOrCheckpoint, is_made_for
from hf_spans.core.internals import empty_model_mapping
from hf_spans.core.modeling import window_settings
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


class AutoModelForSpanTagging(AutoModelOrCheckpoint):
    """Loads a saved tagger or a Hub token classifier, and refuses a checkpoint that has no trained head."""

    _model_mapping = empty_model_mapping()
    task_name = "span-tagging"
    checkpoints = ((is_token_classifier, AutoModelForTokenClassification),)
