"""The one definition of a word, and of the smallest piece of text that a span may not cut."""

import re

import regex

# Python's str.strip also removes the four separator controls, which Unicode does not call whitespace.
_SPACE = r"\s\x1c-\x1f"
UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ー"
# A grapheme may join a space to the mark before or after it; the space is left out of every span.
_GRAPHEME = rf"(?![{_SPACE}])(?:\X(?<![{_SPACE}]\p{{Grapheme_Cluster_Break=Extend}}*)|.)"
_LETTERS = rf"(?:(?=[[\p{{L}}\p{{N}}_]--[{UNSPACED}]]){_GRAPHEME})+"
_POSSESSIVE = r"['’][sS](?!\w)"
_ENDING = rf"(?<=\w){_POSSESSIVE}|(?<=\w ){_POSSESSIVE}(?!['’])"  # Text that is already split has a space before it.
_JOINER = rf"(?!{_POSSESSIVE})(?:['’`\u00ad\u2060]|(?<=\d)[.,:](?=\d))"

_GRAPHEMES = regex.compile(_GRAPHEME, regex.V1)
_WORDS = regex.compile(rf"{_LETTERS}(?:{_JOINER}{_LETTERS})*|{_ENDING}|{_GRAPHEME}", regex.V1)
_WORD_ENDING = regex.compile(_ENDING)
_UNSPACED_CHARACTER = regex.compile(f"[{UNSPACED}]")
_CHUNKS = regex.compile(rf"(?:(?![{UNSPACED}]){_GRAPHEME})+|{_GRAPHEME}", regex.V1)
# The same words, several times faster, where every character is a grapheme of its own.
_ASCII_WORDS = re.compile(rf"\w+(?:{_JOINER}\w+)*|{_ENDING}|[^{_SPACE}]", re.ASCII)


def word_spans(text: str) -> list[tuple[int, int]]:
    """The offsets of each word.

    A word is a run of letters and digits, with inner apostrophes (`don't`) and number separators (`1.204,50`).
    Each punctuation mark, emoji, and character of a script written without spaces is a word of its own, and so is a
    closing `'s`, so that a name can be a span without it.

    >>> word_spans("don't go!")
    [(0, 5), (6, 8), (8, 9)]
    """
    return [match.span() for match in (_ASCII_WORDS if text.isascii() else _WORDS).finditer(text)]


def is_unspaced(word: str) -> bool:
    """Whether it has a character of a script that is written without spaces."""
    return _UNSPACED_CHARACTER.search(word) is not None


def is_word_ending(text: str, start: int) -> bool:
    """Whether the word at `start` is a closing `'s`, which a span may stop before but should not start on."""
    return _WORD_ENDING.match(text, start) is not None


def chunk_spans(text: str) -> list[tuple[int, int]]:
    """The offsets of each word with the marks that touch it. In an unspaced script, each character is still its own.

    >>> chunk_spans("so good!! 好吃")
    [(0, 2), (3, 9), (10, 11), (11, 12)]
    """
    return [match.span() for match in _CHUNKS.finditer(text)]


def grapheme_spans(text: str) -> list[tuple[int, int]]:
    """The offsets of each character as a reader sees it (a letter with its accents, a whole emoji), spaces aside."""
    return [match.span() for match in _GRAPHEMES.finditer(text)]
