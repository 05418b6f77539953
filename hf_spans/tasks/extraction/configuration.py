"""Settings of the span models."""

from dataclasses import field
from typing import Any

from hf_spans.core.configuration import EncoderHeadConfig, SpansConfig


class SpanExtractionConfig(EncoderHeadConfig):
    """Stage 1: an encoder under the CNN head.

    Args:
        head_dropout: Dropout on the encoder's output.
        label_smoothing: The share of each target that is spread over the text's tokens.
        overlap_smoothing: A further share, spread by how far a span with that edge would overlap the answer.
        longest_answer: In characters. None sets no limit.
    """

    model_type = "hf_spans_extraction"

    head_dropout: float = 0.1
    label_smoothing: float = 0.1
    overlap_smoothing: float = 0.0
    longest_answer: int | None = None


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


class TwoStageSpanConfig(SpansConfig):
    """Both stages, with one model of each for every fold.

    Args:
        members: The `SpanExtractionConfig` of each stage 1 model, as a dict.
        member_tokenizers: For each member, the number of its tokenizer. 0 is the one beside the config; `n` is in
            the folder `tokenizer_n`.
        characters: The `CharacterSpanConfig` of each stage 2 model, as a dict.
        longest_answer: In characters. None sets no limit.
    """

    model_type = "hf_spans_two_stage"

    members: list[dict[str, Any]] = field(default_factory=list)
    member_tokenizers: list[int] = field(default_factory=list)
    characters: list[dict[str, Any]] = field(default_factory=list)
    longest_answer: int | None = None
