"""Settings of the span models."""

from dataclasses import field
from typing import Any

from hf_spans.core.configuration import EncoderHeadConfig, SpansConfig
from hf_spans.core.ensemble import EnsembleConfig

KEPT_HEAD = "kept"


class AnswerSettings(SpansConfig):
    """How a model's output becomes its answers.

    Args:
        pieces: Whether an answer may come in several pieces.
        piece_threshold: How sure the model must be to add a word to the best span's piece, or to take one out.
        longest_answer: In characters. None sets no limit.
        length_penalty: In choosing a span, its log-probability loses this much for each word.
        overlap_references: Choose by the expected overlap with the best of so many references. None: by probability.
        no_answer_threshold: The answer is empty where p(none) / (p(none) + p(best span)) is above this. None: never.
        temperature: Divides the log-probabilities behind `score`. It changes no answer.
    """

    pieces: bool = False
    piece_threshold: float = 0.95
    longest_answer: int | None = None
    length_penalty: float = 0.0
    overlap_references: int | None = None
    no_answer_threshold: float | None = None
    temperature: float = 1.0


class SpanExtractionConfig(EncoderHeadConfig, AnswerSettings):
    """Stage 1: an encoder under a head.

    Args:
        texts: The texts in a row, 1 or 2. Each gets an answer.
        head: `linear`, `cnn`, `bilstm`, or `kept` where the encoder is a question-answering model with its own.
        head_dropout: Dropout on the encoder's output.
        lstm_size, lstm_layers, dense_size: For `bilstm`: its units each way, its depth, and a dense layer after it.
        null_token_id: For `kept`: the token that the head points at when a window holds no answer.
        label_smoothing: The share of each target that is spread over the text's tokens.
        overlap_smoothing: A further share, spread by how far a span with that edge would overlap the answer.
    """

    model_type = "hf_spans_extraction"

    texts: int = 1
    head: str = "cnn"
    head_dropout: float = 0.1
    lstm_size: int = 256
    lstm_layers: int = 2
    dense_size: int | None = None
    null_token_id: int | None = None
    label_smoothing: float = 0.1
    overlap_smoothing: float = 0.0


class CharacterSpanConfig(SpansConfig):
    """Stage 2: convolutions over characters and stage 1's probabilities.

    Args:
        alphabet: The characters that have an embedding of their own.
        embedding_size: Dimensions of each input: the character, the query, and the probabilities.
        channels: The size of each convolution block.
    """

    model_type = "hf_spans_characters"

    alphabet: str = ""
    embedding_size: int = 16
    channels: list[int] = field(default_factory=lambda: [32, 64, 128, 256])
    dense_size: int = 32
    dropout: float = 0.5
    label_smoothing: float = 0.1


class TwoStageSpanConfig(EnsembleConfig, AnswerSettings):
    """Both stages, with one model of each for every fold.

    Args:
        characters: The `CharacterSpanConfig` of each stage 2 model, as a dict. Two texts have none.
    """

    model_type = "hf_spans_two_stage"

    characters: list[dict[str, Any]] = field(default_factory=list)
