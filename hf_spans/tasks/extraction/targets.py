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
    edges = list(map(_edges, encoded.texts, answers))
    windows = []
    for i, features in enumerate(encoded.inputs):
        placed = [_in_window(each, text, i) for each, text in zip(edges, encoded.texts, strict=True)]
        starts, ends = np.stack(placed, axis=-1).reshape(2, -1).tolist()
        windows.append(features | {"start_positions": starts, "end_positions": ends})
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


def _edges(text: PlacedText, answers: Sequence[Answer]) -> np.ndarray:
    """Each reference's first and last token: (2, references). One that the tokenizer drops whole teaches nothing."""
    edges = np.full((2, len(answers)), ELSEWHERE)
    for i, answer in enumerate(answers):
        if answer["pieces"]:
            tokens = _covered(text, [best_single_span(answer["pieces"])]).nonzero()[0]
            edges[:, i] = tokens[[0, -1]] if len(tokens) else IGNORED
    return edges


def _in_window(edges: np.ndarray, text: PlacedText, i: int) -> np.ndarray:
    window = text.windows[i]
    is_here = (window.start <= edges) & (edges < window.end)
    return np.where(is_here, edges - window.start + text.leads[i], np.minimum(edges, ELSEWHERE))
