"""A row's answers as targets for each of its windows."""

from collections.abc import Sequence

import numpy as np

from hf_spans.core.batching import Features
from hf_spans.core.losses import IGNORED
from hf_spans.core.processing import EncodedRow, PlacedText
from hf_spans.tasks.extraction.answers import Answer
from hf_spans.tasks.extraction.loss import ELSEWHERE


def with_targets(encoded: EncodedRow, answers: Sequence[Sequence[Answer]], marks_pieces: bool) -> list[Features]:
    """Each window, with the positions of every reference's first and last token in each text.

    With `marks_pieces`, each token also gets the shares of references that reach over it and keep it, or skip it.
    """
    covered = [_covered(text, own) for text, own in zip(encoded.texts, answers, strict=True)]
    edges = [_edges(each, own) for each, own in zip(covered, answers, strict=True)]
    windows = []
    for i, features in enumerate(encoded.inputs):
        placed = [_in_window(each, text, i) for each, text in zip(edges, encoded.texts, strict=True)]
        starts, ends = np.stack(placed, axis=-1).reshape(2, -1).tolist()
        windows.append(features | {"start_positions": starts, "end_positions": ends})
    if marks_pieces:
        shares = list(map(_kept_and_skipped, covered, edges))
        for i, features in enumerate(windows):
            both = np.zeros((2, len(features["input_ids"])), np.float32)
            for text, own in zip(encoded.texts, shares, strict=True):
                (start, end, *_), lead = text.windows[i], text.leads[i]
                both[:, lead : lead + end - start] = own[:, start:end]
            features["kept_shares"], features["skipped_shares"] = both
    return windows


def _covered(text: PlacedText, answers: Sequence[Answer]) -> np.ndarray:
    """Whether each reference holds each token: (references, tokens)."""
    starts, ends = text.offsets.T
    covered = np.zeros((len(answers), len(starts)), bool)
    for tokens, answer in zip(covered, answers, strict=True):
        for start, end in answer["pieces"]:
            tokens |= (starts < end) & (ends > start) & (starts < ends)
    return covered


def _edges(covered: np.ndarray, answers: Sequence[Answer]) -> np.ndarray:
    """Each reference's first and last token: (2, references). One that the tokenizer drops whole teaches nothing."""
    edges = [
        tokens.nonzero()[0][[0, -1]] if tokens.any() else [IGNORED if answer["pieces"] else ELSEWHERE] * 2
        for tokens, answer in zip(covered, answers, strict=True)
    ]
    return np.array(edges).T


def _in_window(edges: np.ndarray, text: PlacedText, i: int) -> np.ndarray:
    window = text.windows[i]
    is_here = (window.start <= edges) & (edges < window.end)
    return np.where(is_here, edges - window.start + text.leads[i], np.minimum(edges, ELSEWHERE))


def _kept_and_skipped(covered: np.ndarray, edges: np.ndarray) -> np.ndarray:
    tokens = np.arange(covered.shape[1])
    reached = (edges[0, :, None] <= tokens) & (tokens <= edges[1, :, None])
    return np.stack([covered.mean(0), (reached & ~covered).mean(0)])
