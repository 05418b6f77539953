"""A row's words, and labelled spans between characters and words."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import accumulate
from operator import itemgetter
from typing import Any

from hf_spans.data.rows import Row
from hf_spans.text.tags import Labelled, tags_of
from hf_spans.text.words import word_spans

Offsets = Sequence[tuple[int, int]]
_HANDLE = re.compile(r"(?<!\w)[@#]\w+|https?://[!-~]*[\w/]", re.ASCII)


def from_words(words: Sequence[str]) -> Row:
    """The text is the words joined by spaces."""
    return {"text": " ".join(words), "words": list(words)}


def placed(words: Sequence[str]) -> list[tuple[int, int]]:
    """The offsets of words that are joined by spaces."""
    starts = accumulate((len(word) + 1 for word in words), initial=0)
    return [(start, start + len(word)) for start, word in zip(starts, words, strict=False)]


def row_words(row: Row) -> Offsets:
    """The caller's own words, or those of a raw text."""
    return placed(row["words"]) if "words" in row else word_spans(row["text"])


def words_with_whole_handles(text: str) -> list[tuple[int, int]]:
    """The words, of which each handle, hashtag and URL is one."""
    words = word_spans(text)
    for handle in reversed(list(_HANDLE.finditer(text))):
        first, last, _ = covering(Labelled(*handle.span(), ""), words)
        words[first:last] = [(words[first][0], words[last - 1][1])]
    return words


def labels_handles_whole(rows: Iterable[Row]) -> bool:
    """Whether there are any, and no span starts or ends inside one.

    Read in parts, each `@maria` outside a span would teach a model that a name is no entity.
    """
    with_handles = [row for row in rows if _HANDLE.search(row["text"])]
    return bool(with_handles) and not any(
        start < edge < end
        for row in with_handles
        for start, end in (handle.span() for handle in _HANDLE.finditer(row["text"]))
        for span in row["spans"]
        for edge in (span.start, span.end)
    )


def covering(span: Labelled, words: Offsets) -> Labelled:
    """The run of words that a span of characters touches."""
    first = bisect_right(words, span.start, key=itemgetter(1))
    return Labelled(first, bisect_left(words, span.end, key=itemgetter(0)), span.label)


def as_runs(spans: Iterable[Labelled], words: Offsets) -> list[Labelled]:
    """Spans of characters as runs of whole words. Of runs that overlap, the longest stays, and of equals the first."""
    is_taken = [False] * len(words)
    kept = []
    for run in sorted((covering(span, words) for span in spans), key=lambda run: (run.start - run.end, run.start)):
        if run.start < run.end and not any(is_taken[run.start : run.end]):
            is_taken[run.start : run.end] = [True] * (run.end - run.start)
            kept.append(run)
    return sorted(kept)


def as_characters(run: Labelled, words: Offsets) -> Labelled:
    return Labelled(words[run.start][0], words[run.end - 1][1], run.label)


def word_tags(spans: Iterable[Labelled], words: Offsets) -> list[str]:
    return tags_of(as_runs(spans, words), len(words))


def spans_in(result: Iterable[dict[str, Any]]) -> list[Labelled]:
    return [Labelled(span["start"], span["end"], span["label"]) for span in result]
