"""Settings of the classifiers."""

from dataclasses import field
from typing import Any

from hf_spans.core.configuration import EncoderHeadConfig, SpansConfig
from hf_spans.core.ensemble import EnsembleConfig

CUTS = ("head", "tail", "head_tail")
CHOICES = {
    "head": ("softmax", "sigmoid", "hierarchical"),
    "pooling": ("first", "last", "mean", "max", "kmax", "attention"),
    "long_text": ("attention", "mean", "max", *CUTS),
    "sampling": ("none", "balanced", "up", "down"),
}


class DecisionSettings(SpansConfig):
    """How a model's probabilities become its labels.

    Args:
        multi_label: Whether a text may have several.
        thresholds: For each label, the probability from which it counts. With one label a text, the one that is
            furthest above its threshold, as a ratio, wins.
        temperature: Divides the log-probabilities behind `score`. It changes no label.
    """

    multi_label: bool = False
    thresholds: list[float] | None = None
    temperature: float = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        self.name_outputs(self.labels)
        super().__post_init__(**kwargs)


class DocumentClassificationConfig(EncoderHeadConfig, DecisionSettings):
    """
    Args:
        head: `softmax`, `sigmoid`, or `hierarchical` for a softmax over a Huffman tree.
        pooling: How a window's tokens become one vector. `kmax` keeps the `kept_maxima` largest of each feature.
        long_text: How windows become one vector; or `head`, `tail` or `head_tail` to read only one window.
        sampling: `balanced` draws every label as often. `up` repeats rare labels' rows, and `down` drops common ones'.
        augment: The share of words that are replaced in the repeats of `up`.
        label_counts: The training rows of each label.
    """

    model_type = "hf_spans_classifier"

    head: str = "softmax"
    pooling: str = "mean"
    kept_maxima: int = 3
    long_text: str = "attention"
    head_dropout: float = 0.1
    sampling: str = "none"
    augment: float = 0.0
    label_counts: list[int] = field(default_factory=list)

    def __post_init__(self, **kwargs: Any) -> None:
        for name, choices in CHOICES.items():
            if getattr(self, name) not in choices:
                raise ValueError(f"There is no {name} {getattr(self, name)!r}. Choose from {', '.join(choices)}.")
        if not 0 <= self.augment < 1:
            raise ValueError(f"augment is a share of the words, such as 0.1, not {self.augment}.")
        if self.head == "sigmoid":  # The stock pipeline goes by this.
            self.problem_type = "multi_label_classification"
        super().__post_init__(**kwargs)


class DocumentClassificationEnsembleConfig(EnsembleConfig, DecisionSettings):
    model_type = "hf_spans_classifier_ensemble"
