"""An encoder's attention, as the sentences and words that got most of it."""

from typing import Any

import numpy as np

from hf_spans.text.words import word_spans

_SENTENCES = _WORDS = 3


def heaviest_sentences(
    text: str, offsets: np.ndarray, weights: np.ndarray, numbers: np.ndarray
) -> list[dict[str, Any]]:
    """Each has its share of the text's attention as `weight`, and its heaviest `words`. The arrays are by token."""
    words = np.array(word_spans(text))
    word_of = words[:, 1].searchsorted(offsets[:, 0], "right").clip(max=len(words) - 1)
    by_word = np.bincount(word_of, weights / max(weights.sum(), 1e-30), len(words))
    read, first_tokens = np.unique(word_of, return_index=True)
    sentences = np.split(read, np.flatnonzero(np.diff(numbers[first_tokens])) + 1)

    def described(own: np.ndarray) -> dict[str, Any]:
        start, end = int(words[own[0], 0]), int(words[own[-1], 1])
        return {"text": text[start:end], "start": start, "end": end, "weight": float(by_word[own].sum())}

    return [
        described(own) | {"words": list(map(described, own[np.argsort(-by_word[own], kind="stable")[:_WORDS], None]))}
        for own in sorted(sentences, key=lambda own: -by_word[own].sum())[:_SENTENCES]
    ]
