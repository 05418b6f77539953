import pytest
from hypothesis import given
from hypothesis import strategies as st

from hf_spans.text.spans import Span, locate
from hf_spans.text.words import grapheme_spans, word_spans


def words(text):
    return [text[start:end] for start, end in word_spans(text)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Wojciechowski paid 1.204,50.", ["Wojciechowski", "paid", "1.204,50", "."]),
        ("I`d say don't, 'cos won’t", ["I`d", "say", "don't", ",", "'", "cos", "won’t"]),
        ("面很好吃ok", ["面", "很", "好", "吃", "ok"]),
        ("cafe\u0301s ☀️☀️👨‍👩‍👧", ["cafe\u0301s", "☀️", "☀️", "👨‍👩‍👧"]),
        ("नमस्ते दुनिया", ["नमस्ते", "दुनिया"]),
        (" \t\r\n\x1c\u00a0", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


@given(st.text(st.characters(max_codepoint=127)))
def test_ascii_text_has_the_same_words_beside_other_text(text):
    assert word_spans(text + " é")[:-1] == word_spans(text)


@pytest.mark.parametrize("cut", [word_spans, grapheme_spans])
@given(text=st.text() | st.text("a \u0301\u0600\u200d\x1c'1.好"))
def test_units_hold_every_character_but_the_spaces(cut, text):
    assert "".join(text[start:end] for start, end in cut(text)) == "".join(text.split())


@pytest.mark.parametrize(
    ("label", "text", "expected"),
    [
        ("sad", "saddle, sad, sad", Span(8, 11)),
        ("ad", "saddle, sad", Span(9, 11)),
        (" good ", "so good", Span(3, 7)),
        ("Good", "so good", None),
        (" ", "so good", None),
    ],
)
def test_locate(label, text, expected):
    assert locate(label, text) == expected
