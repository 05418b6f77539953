"""Settings of the aspect models. The aspects are `targets`, and their shared `labels`."""

from hf_spans.core.configuration import EncoderHeadConfig, SpansConfig
from hf_spans.core.ensemble import EnsembleConfig


class VerdictSettings(SpansConfig):
    """How a model's output becomes its verdicts.

    Args:
        not_mentioned: The label for an aspect that the text does not speak of, which gets no evidence.
        offsets: For each aspect and label, what is added to its log-probability before one is chosen.
        temperature: Divides the log-probabilities behind `score`. It changes no label.
    """

    not_mentioned: str | None = None
    offsets: list[list[float]] | None = None
    temperature: float = 1.0


class AspectSentimentConfig(EncoderHeadConfig, VerdictSettings):
    """
    Args:
        head: `decoder`, or `plain` for one linear layer on the mean of the tokens.
        decoder_size: Of the aspect embeddings, the LSTM, the attention and the first dense layer.
    """

    model_type = "hf_spans_aspects"

    head: str = "decoder"
    decoder_size: int = 300
    head_dropout: float = 0.1
    class_weighting: float = 0.5  # Macro-F1 counts a rare label as much as a common one.


class AspectSentimentEnsembleConfig(EnsembleConfig, VerdictSettings):
    model_type = "hf_spans_aspect_ensemble"
