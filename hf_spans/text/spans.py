"""A span is a pair of character offsets into an untouched string."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import accumulate, combinations_with_replacement
from typing import NamedTuple

from hf_spans.text.words import word_spans


class Span(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        """The characters of `text` that the span covers."""
        return text[self.start : self.end]

    def trimmed(self, text: str) -> "Span":
        """The span without whitespace at its edges."""
        covered = self.of(text)
        start = self.start + len(covered) - len(covered.lstrip())
        return Span(start, start + len(covered.strip()))


def is_quoted(text: str) -> bool:
    return len(text) > 1 and text[0] == text[-1] == '"'


def unquoted(text: str) -> str:
    return text[1:-1] if is_quoted(text) else text


def join_pieces(text: str, pieces: Iterable[Iterable[int]]) -> str:
    """
    >>> join_pieces("slow and also rude", [(0, 4), (14, 18)])
    'slow rude'
    """
    return " ".join(Span(*piece).of(text) for piece in pieces)


def merge_touching(text: str, pieces: Iterable[Span]) -> list[Span]:
    """The pieces in order, with those joined that only whitespace parts."""
    merged: list[Span] = []
    for piece in sorted(pieces):
        if merged and not text[merged[-1].end : piece.start].strip():
            merged[-1] = Span(merged[-1].start, max(merged[-1].end, piece.end))
        else:
            merged.append(piece)
    return merged


def best_single_span(pieces: Sequence[Span]) -> Span:
    """The one span that overlaps the pieces most: it bridges a small gap, and gives up a distant piece.

    >>> best_single_span([Span(0, 10), Span(12, 20), Span(90, 99)])
    Span(start=0, end=20)
    """
    held = list(accumulate((end - start for start, end in pieces), initial=0))

    def overlap(run: tuple[int, int]) -> float:
        shared = held[run[1] + 1] - held[run[0]]
        return shared / (held[-1] + pieces[run[1]].end - pieces[run[0]].start - shared)

    first, last = max(combinations_with_replacement(range(len(pieces)), 2), key=overlap)
    return Span(pieces[first].start, pieces[last].end)


def locate(label: str, text: str, near: int = 0) -> Span | None:
    """Where `label` stands in `text`: of the places where it is whole words, or else of all, the nearest to `near`.

    >>> locate("sad", "saddle sores make me sad")
    Span(start=21, end=24)
    """
    places = _places(label.strip(), text, 0, len(text))
    if len(places) > 1:
        places = WordEdges(text).least_cut(places)
    return min(places, key=lambda place: abs(place.start - near), default=None)


def locate_pieces(label: str, text: str, may_cut_words: bool = False) -> list[Span] | None:
    """The parts of `text` that spell `label` when joined by spaces: in order, each as long as can be, close together.

    >>> locate_pieces("I like snow", "I hate rain but I do like snow")
    [Span(start=16, end=17), Span(start=21, end=30)]
    """
    words = [Span(*match.span()) for match in re.finditer(r"\S+", label)]
    room_ends = [len(text)]  # For each word, the latest end that leaves room for the words after it.
    for word in reversed(words):
        room_ends.insert(0, text.rfind(word.of(label), 0, room_ends[0]))
        if room_ends[0] < 0:
            return None
    edges = WordEdges(text)
    pieces: list[Span] = []
    first = 0
    while first < len(words):
        after, last = pieces[-1].end if pieces else 0, first
        while last + 1 < len(words):
            if text.find(label[words[first].start : words[last + 1].end], after, room_ends[last + 2]) < 0:
                break
            last += 1
        places = _places(label[words[first].start : words[last].end], text, after, room_ends[last + 1])
        pieces.append(edges.least_cut(places)[0])
        first = last + 1
    for i in reversed(range(len(pieces) - 1)):
        pieces[i] = edges.least_cut(_places(pieces[i].of(text), text, pieces[i].start, pieces[i + 1].start))[-1]
    pieces = merge_touching(text, pieces)
    # A short word is found inside longer ones in almost any text, and that is chance.
    if may_cut_words:
        is_chance = any(edges.cuts(piece) == 2 and " " not in piece.of(text) for piece in pieces)
    else:
        is_chance = any(map(edges.cuts, pieces))
    return None if is_chance else pieces


def _places(label: str, text: str, after: int, before: int) -> list[Span]:
    places = []
    start = text.find(label, after, before) if label else -1
    while start >= 0:
        places.append(Span(start, start + len(label)))
        start = text.find(label, start + 1, before)
    return places


@lru_cache(maxsize=2)  # A text's references come one after another.
class WordEdges:
    def __init__(self, text: str) -> None:
        words = word_spans(text)
        self.starts, self.ends = {start for start, _ in words}, {end for _, end in words}

    def cuts(self, span: Span) -> int:
        """How many of the span's two edges cut a word."""
        return (span.start not in self.starts) + (span.end not in self.ends)

    def widened(self, span: Span) -> Span:
        start = max((each for each in self.starts if each <= span.start), default=span.start)
        return Span(start, min((each for each in self.ends if each >= span.end), default=span.end))

    def least_cut(self, places: list[Span]) -> list[Span]:
        fewest = min(map(self.cuts, places))
        return [place for place in places if self.cuts(place) == fewest]
