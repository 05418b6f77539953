"""A span is a pair of character offsets into an untouched string."""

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


def locate(label: str, text: str) -> Span | None:
    """Where `label` stands in `text`: the first place where it is whole words, or else the first place.

    >>> locate("sad", "saddle sores make me sad")
    Span(start=21, end=24)
    """
    label = label.strip()
    places = []
    start = text.find(label) if label else -1
    while start >= 0:
        places.append(Span(start, start + len(label)))
        start = text.find(label, start + 1)
    if len(places) > 1:
        starts, ends = map(set, zip(*word_spans(text), strict=True))
        places = [place for place in places if place.start in starts and place.end in ends] or places
    return places[0] if places else None
