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


@pytest.mark.parametrize(
    ("name", "prediction", "references", "expected"),
    [
        ("exact_match", "The  Broncos!", "broncos", 1),
        ("exact_match", "Denver Broncos", ["Broncos", "Denver"], 0),
        ("token_f1", "the Denver Broncos team", ["Broncos", "Denver Broncos"], 0.8),
        ("token_f1", "", [], 1),
        ("token_f1", "Denver", [], 0),
        ("lcs_overlap", '"it is not so , is it ?"', '"it isn\'t so"', 3 / 7),
        ("lcs_overlap", "b a", "a b", 1 / 3),
        ("lcs_overlap", ".", "", 0),
        ("lcs_overlap", ["a", "b"], [["a", "x"], ["x", "b"], ["a x", "b"]], 0.75),
    ],
)
def test_the_best_reference_counts(name, prediction, references, expected):
    assert load_metric(name).compute(predictions=[prediction], references=[references]) == {
        name: pytest.approx(expected)
    }


def test_references_may_differ_in_shape():
    references = [["Ana", "x"], "Bob", {"text": ["Cy"], "answer_start": [0]}, [{"text": "Di"}], []]
    found = load_metric("word_jaccard").compute(
        predictions=["Ana", "Bob", "Cy", {"answer": "Di"}, ""], references=references
    )
    assert found == {"word_jaccard": 1}
