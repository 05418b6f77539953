"""The Hub's text classifiers, and the Auto class that loads them beside our models."""

from typing import Any

import torch
from torch import Tensor
from transformers import AutoModelForSequenceClassification

from hf_spans.core.checkpoints import AutoModelOrCheckpoint, classifier_logits, is_classifier
from hf_spans.core.internals import empty_model_mapping
from hf_spans.core.layers import by_row
from hf_spans.core.modeling import in_windows, longest_input, window_settings
from hf_spans.tasks.classification.configuration import DocumentClassificationConfig
from hf_spans.tasks.classification.modeling import DocumentOutput

DEFAULT_CHECKPOINT = (
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english",
    "714eb0fa89d2f80546fda750413ed43d93601a13",
)
_LONGEST_WINDOW = 512


class WindowedCheckpoint:
    """A classifier of transformers', called as one of ours. Its windows' logits are averaged by their lengths."""

    def __init__(self, model: Any, tokenizer: Any) -> None:
        own = model.config
        if own.problem_type == "regression":
            raise ValueError(f"{model.name_or_path} gives numbers, not labels.")
        is_multi_label = own.problem_type == "multi_label_classification" or own.num_labels == 1
        length = min(longest_input(own, tokenizer), _LONGEST_WINDOW)
        self.model = model
        self.config = DocumentClassificationConfig(
            encoder_config=own,
            labels=[own.id2label[i] for i in range(own.num_labels)],
            multi_label=is_multi_label,
            head="sigmoid" if is_multi_label else "softmax",
            **window_settings(model, tokenizer, length),
        )

    @property
    def device(self) -> torch.device:
        return self.model.device

    def __call__(
        self,
        input_ids: Tensor,
        attention_mask: Tensor,
        window_lengths: Tensor,
        token_type_ids: Any = None,
        **unused: Any,
    ) -> DocumentOutput:
        windows = in_windows(input_ids, attention_mask, token_type_ids, window_lengths, self.model.config)
        logits = [classifier_logits(self.model, *batch) for batch in windows]
        by_window, _ = by_row(torch.cat(logits).float(), window_lengths)
        shares = window_lengths / window_lengths.sum(1, keepdim=True)
        return DocumentOutput(logits=(by_window * shares[..., None]).sum(1))


class AutoModelForDocumentClassification(AutoModelOrCheckpoint):
    """Loads a saved classifier or one of the Hub's, and refuses a checkpoint that has no trained head."""

    _model_mapping = empty_model_mapping()
    task_name = "document-classification"
    checkpoints = ((is_classifier, AutoModelForSequenceClassification),)
