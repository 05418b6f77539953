"""A row's answers as targets for each of its windows."""

from collections.abc import Sequence

import numpy as np

from hf_spans.core.batching import Features
from hf_spans.core.losses import IGNORED
from hf_spans.core.tokenizing import EncodedRow, PlacedText
from hf_spans.tasks.extraction.answers import Answer
from hf_spans.tasks.extraction.loss import ELSEWHERE
from hf_spans.text.spans import Span, best_single_span


def with_targets(encoded: EncodedRow, answers: Sequence[Sequence[Answer]], marks_pieces: bool) -> list[Features]:
    """Each window, with the positions of every reference's first and last token in each text.

    With `marks_pieces`, each token also gets the share of references that hold it.
    """
    by_reference = zip(*answers, strict=True)
    edges = [(text, _edges(text, each)) for own in by_reference for text, each in zip(encoded.texts, own, strict=True)]
    windows = [
        features
        | {
            "start_positions": [_in_window(first, text, i) for text, (first, _) in edges],
            "end_positions": [_in_window(last, text, i) for text, (_, last) in edges],
        }
        for i, features in enumerate(encoded.inputs)
    ]
    if marks_pieces:
        shares = [
            np.mean([_covered(text, answer["pieces"]) for answer in own], axis=0)
            for text, own in zip(encoded.texts, answers, strict=True)
        ]
        for i, features in enumerate(windows):
            features["inside_shares"] = np.zeros(len(features["input_ids"]), np.float32)
            for text, own in zip(encoded.texts, shares, strict=True):
                (start, end, *_), lead = text.windows[i], text.leads[i]
                features["inside_shares"][lead : lead + end - start] = own[start:end]
    return windows


def _covered(text: PlacedText, pieces: Sequence[Span]) -> np.ndarray:
    starts, ends = text.offsets.T
    covered = np.zeros(len(starts), bool)
    for start, end in pieces:
        covered |= (starts < end) & (ends > start) & (starts < ends)
    return covered


def _edges(text: PlacedText, answer: Answer) -> tuple[int, int]:
    """Its first and last token. An answer that the tokenizer drops whole teaches nothing."""
    if not answer["pieces"]:
        return ELSEWHERE, ELSEWHERE
    tokens = _covered(text, [best_single_span(answer["pieces"])]).nonzero()[0].tolist()
    return (tokens[0], tokens[-1]) if tokens else (IGNORED, IGNORED)


def _in_window(token: int, text: PlacedText, i: int) -> int:
    window = text.windows[i]
    return token - window.start + text.leads[i] if window.start <= token < window.end else min(token, ELSEWHERE)
