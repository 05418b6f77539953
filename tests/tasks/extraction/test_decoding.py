import numpy as np
import pytest

from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.ranking import Search

TEXT = "so loving it"
TOKENS = np.array([(0, 2), (3, 6), (6, 8), (8, 9), (10, 12)])


def decode(starts, ends, inside=None, **options):
    edges = np.zeros((2, len(TEXT)))
    for side, masses in enumerate((starts, ends)):
        edges[side, list(masses)] = list(masses.values())
    return best_spans([TEXT], [Boundaries(edges, (1 - edges.sum(1)).clip(min=0), TOKENS, inside)], Search(**options))[0]


def answers(*masses, **options):
    return [span["answer"] for span in decode(*masses, **options)]


def test_the_end_never_comes_before_the_start():
    (span,) = decode({10: 0.6, 3: 0.4}, {1: 0.5, 8: 0.4, 11: 0.1})
    assert span == {"answer": "loving", "start": 3, "end": 9, "score": pytest.approx(0.16)}


def test_a_words_pieces_count_together():
    masses = {0: 0.4, 3: 0.3, 6: 0.3}, {7: 1.0}
    assert answers(*masses) == ["loving"]
    assert answers(*masses, align_to_words=False) == ["so lovin"]


@pytest.mark.parametrize(
    ("limit", "answer"),
    [({"most_characters": 9}, "loving it"), ({"most_tokens": 4}, "loving it"), ({"most_tokens": 5}, "so loving it")],
)
def test_the_longest_answer(limit, answer):
    assert answers({0: 0.9, 3: 0.1}, {11: 0.99, 1: 0.01}, **limit) == [answer]


@pytest.mark.parametrize(
    ("threshold", "expected"), [(None, ["loving", "so loving"]), (0.5, ["", "loving"]), (0.8, ["loving", ""])]
)
def test_no_answer_takes_its_place_by_the_threshold(threshold, expected):
    assert answers({3: 0.3, 0: 0.1}, {8: 0.5}, top_k=2, no_answer_threshold=threshold) == expected


def test_a_temperature_changes_the_score_and_not_the_answer():
    (span,) = decode({3: 0.8, 0: 0.2}, {8: 0.5, 11: 0.1}, temperature=0.5)
    start, end = 0.8**2 / (0.8**2 + 0.2**2), 0.5**2 / (0.5**2 + 0.1**2 + 0.4**2)
    assert (span["answer"], span["score"]) == ("loving", pytest.approx(start * end))


@pytest.mark.parametrize(
    ("end", "loving", "it", "pieces"),
    [
        (11, 0.1, 0.1, [[0, 2], [10, 12]]),
        (11, 0.3, 0.1, [[0, 12]]),
        (1, 0.1, 0.9, [[0, 2], [10, 12]]),
        (1, 0.7, 0.7, [[0, 2]]),
    ],
)
def test_pieces_differ_from_the_best_span_only_where_the_model_is_sure(end, loving, it, pieces):
    inside = np.zeros(len(TEXT))
    inside[[3, 10]] = loving, it
    (span,) = decode({0: 1.0}, {end: 1.0}, inside, pieces=True, piece_threshold=0.8)
    assert (span["end"], span["pieces"]) == (end + 1, pieces)


def test_windows_are_compared_by_their_logits_and_the_most_hopeful_one_speaks_for_no_answer():
    logits = np.array([[1.0, 1, 9, 9], [4, 4, 2, 2]])  # A token in each of two windows.
    (joined,) = Boundaries.from_logits([logits], [np.array([(0, 1), (2, 3)])], [3])
    expected = np.exp([1, 4, 2]) / np.exp([1, 4, 2]).sum()
    np.testing.assert_allclose([*joined.edges[0, [0, 2]], joined.none[0]], expected, rtol=1e-6)


def test_a_length_penalty_chooses_and_leaves_the_score_a_probability():
    masses = {0: 0.6, 10: 0.4}, {1: 0.45, 11: 0.55}
    assert answers(*masses) == [TEXT]
    assert decode(*masses, length_penalty=0.2) == [{"answer": "so", "start": 0, "end": 2, "score": pytest.approx(0.27)}]


def test_one_reference_rewards_the_middle_and_many_the_likeliest():
    masses = {0: 1.0}, {1: 0.4, 8: 0.25, 11: 0.35}
    assert answers(*masses, overlap_references=1) == ["so loving"]
    assert answers(*masses, overlap_references=20) == ["so"]


def test_members_with_other_tokens_agree_on_pieces_and_outvote_a_bold_one():
    def member(offsets, start):
        logits = np.zeros((len(offsets), 5))
        logits[:, 2:4], logits[:, 4], logits[-1, 1], logits[start[0], 0] = -20, 3, 20, start[1]
        return Boundaries.from_logits([logits], [np.array(offsets)], [3])[0]

    letters = [(0, 1), (1, 2), (2, 3)]
    both = Boundaries.combined([member(letters, (0, 20)), member([(0, 3)], (0, 20))], "mean")
    assert best_spans(["牛肉面"], [both], Search(pieces=True))[0][0]["pieces"] == [[0, 3]]
    three = [member(letters, (0, 20)), member(letters, (1, 0.5)), member(letters, (1, 0.5))]
    assert [
        best_spans(["牛肉面"], [Boundaries.combined(three, rule)], Search())[0][0]["start"] for rule in ("mean", "vote")
    ] == [0, 1]
