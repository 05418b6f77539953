"""From the probabilities on a text's characters to its best spans."""

import numpy as np

from hf_spans.core.pipeline import Result
from hf_spans.text.words import grapheme_spans, word_spans

_STARTS_TRIED = 32


def best_spans(
    text: str, boundaries: np.ndarray, top_k: int = 1, align_to_words: bool = True, longest: int | None = None
) -> list[Result]:
    """The likeliest spans, best first. A span's score is the probability of its start times that of its end.

    `boundaries` is (2, characters). It is first summed over each word, or each grapheme, so that no span cuts one,
    and a word that the tokenizer split is not a rival of itself.
    """
    units = word_spans(text) if align_to_words else grapheme_spans(text)
    if not units or not boundaries.any():
        return [{"answer": "", "start": 0, "end": 0, "score": 0.0}]
    starts, ends = np.array(units).T
    start_scores, end_scores = np.add.reduceat(boundaries, starts, axis=1)
    firsts = np.argsort(-start_scores, kind="stable")[: max(top_k, _STARTS_TRIED), None]
    lasts = np.arange(len(units))
    allowed = firsts <= lasts  # (starts tried, units)
    if longest is not None:
        allowed &= (ends - starts[firsts] <= longest) | (firsts == lasts)
    scores = np.where(allowed, start_scores[firsts] * end_scores, -1.0).ravel()
    best = [scores.argmax()] if top_k == 1 else np.argsort(-scores, kind="stable")[: min(top_k, allowed.sum())]
    spans = []
    for index in best:
        first, last = divmod(index, len(units))
        start, end = int(starts[firsts[first, 0]]), int(ends[last])
        spans.append({"answer": text[start:end], "start": start, "end": end, "score": min(float(scores[index]), 1.0)})
    return spans
