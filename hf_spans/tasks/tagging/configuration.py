"""Settings of the tagging models. `labels` are the spans' labels, and `id2label` has their tags."""

from typing import Any

from hf_spans.core.configuration import EncoderHeadConfig, SpansConfig
from hf_spans.core.ensemble import EnsembleConfig
from hf_spans.text.tags import tag_set


class TagSettings(SpansConfig):
    """How a model's output becomes its spans.

    Args:
        outside_offset: Added to the log-probability of O at every word. Below 0, more spans are found.
        temperature: Divides the log-probabilities behind `score`. It changes no span.
    """

    outside_offset: float = 0.0
    temperature: float = 1.0

    def __post_init__(self, **kwargs: Any) -> None:
        self.name_outputs(tag_set(self.labels))
        super().__post_init__(**kwargs)

    @property
    def tags(self) -> list[str]:
        return [self.id2label[number] for number in range(len(self.id2label))]


class SpanTaggingConfig(EncoderHeadConfig, TagSettings):
    """
    Args:
        head: `softmax`, or `crf`, which also learns what tag follows what.
        whole_handles: Whether each handle, hashtag and URL is one word. The training rows decide.
    """

    model_type = "hf_spans_tagger"

    head: str = "softmax"
    head_dropout: float = 0.1
    whole_handles: bool = False


class SpanTaggingEnsembleConfig(EnsembleConfig, TagSettings):
    model_type = "hf_spans_tagger_ensemble"
