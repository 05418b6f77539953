import pytest

from hf_spans import load_metric
from hf_spans.metrics.scores import word_jaccard


@pytest.mark.parametrize(
    ("reference", "prediction", "expected"),
    [("So  SAD", "sad so so", 1), ("sad!", "sad", 0), ("a b c", "b c d", 0.5), ("", " ", 0.5), ("a", "", 0)],
)
def test_one_row(reference, prediction, expected):
    assert word_jaccard(reference, prediction) == expected


def test_the_evaluate_module_needs_no_network():
    result = load_metric("word_jaccard").compute(predictions=["so sad", "fun"], references=["sad", "fun"])
    assert result == {"word_jaccard": 0.75}
