import numpy as np
import pytest

from hf_spans.tasks.extraction.decoding import best_spans

TEXT = "so loving it"


def boundaries(starts, ends):
    probabilities = np.zeros((2, len(TEXT)))
    for side, masses in enumerate((starts, ends)):
        probabilities[side, list(masses)] = list(masses.values())
    return probabilities


def test_the_end_never_comes_before_the_start():
    (span,) = best_spans(TEXT, boundaries({10: 0.6, 3: 0.4}, {1: 0.5, 8: 0.4, 11: 0.1}))
    assert span == {"answer": "loving", "start": 3, "end": 9, "score": pytest.approx(0.16)}


def test_a_words_pieces_count_together():
    probabilities = boundaries({0: 0.4, 3: 0.3, 6: 0.3}, {7: 1.0})
    assert best_spans(TEXT, probabilities)[0]["answer"] == "loving"
    assert best_spans(TEXT, probabilities, align_to_words=False)[0]["answer"] == "so lovin"


def test_the_longest_answer():
    assert best_spans(TEXT, boundaries({0: 0.9, 3: 0.1}, {11: 0.99, 1: 0.01}), longest=9)[0]["answer"] == "loving it"
