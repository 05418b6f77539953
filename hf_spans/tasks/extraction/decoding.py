"""From the probabilities on a text's characters to its best spans."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from itertools import islice
from operator import itemgetter
from typing import Any

import numpy as np

from hf_spans.core.pipeline import Result
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.ranking import Candidate, Search, in_batches
from hf_spans.text.spans import Span, merge_touching
from hf_spans.text.words import grapheme_spans, is_word_ending, word_spans

NO_ANSWER = Span(0, 0)
Offsets = list[tuple[int, int]]


def best_spans(texts: Sequence[str], boundaries: Sequence[Boundaries], search: Search) -> list[list[Result]]:
    """Each text's likeliest answers, best first. No span cuts a word, or without `align_to_words` a grapheme."""
    units = list(map(word_spans if search.align_to_words else grapheme_spans, texts))
    by_text: list[list[Candidate]] = [[] for _ in texts]
    for indices, batch in in_batches(texts, boundaries, list(map(_tokens, boundaries)) if search.by_tokens else units):
        for i, ranked in zip(indices, batch.ranked(search), strict=True):
            if units[i]:
                best = _grown(texts[i], units[i], ranked, search) if search.by_tokens else islice(ranked, search.top_k)
                by_text[i] = _with_no_answer(list(best), boundaries[i], search)
        if search.temperature != 1:
            most = max(len(by_text[i]) for i in indices)
            scores = [[each.probability for each in by_text[i]] + [0] * (most - len(by_text[i])) for i in indices]
            for i, own in zip(indices, batch.tempered(np.array(scores), search.temperature).tolist(), strict=True):
                by_text[i] = [Candidate(each.span, score) for each, score in zip(by_text[i], own, strict=False)]
    return [
        [
            as_result(
                text, span, score, _pieces(text, span, own, read, search.piece_threshold) if search.pieces else None
            )
            for span, score in candidates or [Candidate(NO_ANSWER, 0.0)]
        ]
        for text, own, read, candidates in zip(texts, units, boundaries, by_text, strict=True)
    ]


def prefers_none(span: Any, none: Any, threshold: Any) -> Any:
    """Whether none / (none + span) is above the threshold, for probabilities or arrays of them."""
    return none * (1 - threshold) > span * threshold


def _with_no_answer(candidates: list[Candidate], boundaries: Boundaries, search: Search) -> list[Candidate]:
    if (threshold := search.no_answer_threshold) is not None:
        none = boundaries.none.item(0) * boundaries.none.item(1)
        place = sum(not prefers_none(each.probability, none, threshold) for each in candidates)
        candidates.insert(place, Candidate(NO_ANSWER, none))
    return candidates[: search.top_k]


def _tokens(boundaries: Boundaries) -> Offsets:
    return list(dict(boundaries.tokens.tolist()).items())  # Bytes that share a character count as one.


def _grown(text: str, units: Offsets, of_tokens: Iterable[Candidate], search: Search) -> list[Candidate]:
    """The best spans of tokens grow to whole units, and those that then read alike add up."""
    added_up = 2 * search.top_k + 10 if search.align_to_words else search.top_k
    found: dict[str, Candidate] = {}
    for number, ((start, end), probability) in enumerate(of_tokens):
        if number >= added_up and len(found) >= search.top_k:
            break
        first = min(bisect_right(units, start, key=itemgetter(1)), len(units) - 1)
        last = max(bisect_left(units, end, key=itemgetter(0)) - 1, first)
        first -= search.align_to_words and is_word_ending(text, units[first][0])
        span = Span(units[first][0], units[last][1])
        words = span.of(text).lower()
        earlier = found.get(words, Candidate(span, 0.0))
        found[words] = Candidate(earlier.span, earlier.probability + probability)
    return sorted(found.values(), key=lambda candidate: -candidate.probability)[: search.top_k]


def _pieces(text: str, span: Span, offsets: Offsets, boundaries: Boundaries, threshold: float) -> list[Span]:
    """The span, less its words that are surely no part of the answer, and with other words that surely are."""
    if span == NO_ANSWER or boundaries.inside is None:
        return [] if span == NO_ANSWER else [span]
    units = np.array(offsets)
    tokens = boundaries.tokens[(boundaries.tokens[:, 0].searchsorted(units[:, 0], "right") - 1).clip(min=0)]
    is_read = (tokens[:, 0] < units[:, 1]) & (tokens[:, 1] > units[:, 0])
    inside = boundaries.inside[units[:, 0]]
    is_within = (units[:, 0] >= span.start) & (units[:, 1] <= span.end)
    is_kept = np.where(is_within, inside >= 1 - threshold, (inside > threshold) & is_read)
    is_kept |= (units[:, 0] == span.start) | (units[:, 1] == span.end)
    return merge_touching(text, [Span(*unit) for unit in units[is_kept].tolist()])


def as_result(text: str, span: Span, score: float, pieces: list[Span] | None = None) -> Result:
    result = {"answer": span.of(text), "start": span.start, "end": span.end, "score": min(score, 1.0)}
    return result if pieces is None else result | {"pieces": list(map(list, pieces))}
