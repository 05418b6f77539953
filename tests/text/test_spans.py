import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_spans.text.spans import join_pieces, locate, locate_pieces


def test_an_offset_chooses_among_occurrences():
    assert locate("so", "so so so", near=4).start == 3


@pytest.mark.parametrize(
    ("label", "text", "pieces"),
    [
        ("very good", "a very  good soup", ["very  good"]),
        ("a b c", "a c x a b y c", ["a b", "c"]),
        ("is good", "this is very good", ["is", "good"]),
        ("he is", "the list", None),
        ("5 million", "In 1995 it had 2 million users", None),
        ("not good", "nothing here is good", None),
        ("soup good", "good soup", None),
    ],
)
def test_pieces(label, text, pieces):
    found = locate_pieces(label, text)
    assert (found and [piece.of(text) for piece in found]) == pieces


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "cd", "."]), st.booleans()), max_size=12))
def test_any_choice_of_words_is_found(words):
    text, label = " ".join(word for word, _ in words), " ".join(word for word, is_chosen in words if is_chosen)
    assert join_pieces(text, locate_pieces(label, text)) == label
