"""The Hub checkpoints that give spans as they are, and the Auto class that loads them beside our models."""

from typing import Any

import transformers
from transformers import AutoModelForQuestionAnswering, AutoModelForSequenceClassification

from hf_spans.core.checkpoints import AutoModelOrCheckpoint, is_classifier, is_made_for
from hf_spans.core.internals import empty_model_mapping

DEFAULT_CHECKPOINT = "deepset/roberta-base-squad2", "adc3b06f79f797d1c575d5479d6f5efe54a9e3b4"


def is_question_answering(model_or_config: Any) -> bool:
    return is_made_for(model_or_config, "ForQuestionAnswering", transformers.MODEL_FOR_QUESTION_ANSWERING_MAPPING)


class AutoModelForSpanExtraction(AutoModelOrCheckpoint):
    """Loads a saved span model, a question-answering checkpoint or a text classifier, each as its own class.

    ```python
    AutoModelForSpanExtraction.from_pretrained("runs/tweets")
    AutoModelForSpanExtraction.from_pretrained("deepset/roberta-base-squad2")
    ```
    """

    _model_mapping = empty_model_mapping()
    task_name = "span-extraction"
    checkpoints = (
        (is_question_answering, AutoModelForQuestionAnswering),
        (is_classifier, AutoModelForSequenceClassification),
    )
