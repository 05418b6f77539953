"""From the probabilities on a text's characters to its best spans."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from hf_spans.core.pipeline import Result
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.overlap import by_expected_overlap
from hf_spans.text.spans import Span, merge_touching
from hf_spans.text.words import grapheme_spans, is_word_ending, word_spans

_STARTS_TRIED = 32
NO_ANSWER = Span(0, 0)


@dataclass(frozen=True)
class Search:
    """The pipeline's options for decoding, with the model's own filled in."""

    top_k: int = 1
    align_to_words: bool = True
    most_characters: int | None = None
    most_tokens: int | None = None
    no_answer_threshold: float | None = None
    temperature: float = 1.0
    pieces: bool = False
    piece_threshold: float = 0.95
    length_penalty: float = 0.0
    overlap_references: int | None = None
    by_tokens: bool = False  # As the question-answering pipeline of transformers 4 searched.


class Candidate(NamedTuple):
    span: Span
    probability: float


def best_spans(text: str, boundaries: Boundaries, search: Search) -> list[Result]:
    """The likeliest answers, best first. A span's probability is that of its start times that of its end."""
    units = units_of(text, search.align_to_words)
    if not len(units) or not len(boundaries.tokens):
        return [as_result(text, NO_ANSWER, 0.0, [] if search.pieces else None)]
    candidates = ranked_spans(text, units, boundaries, search)
    if (threshold := search.no_answer_threshold) is not None:
        none = float(boundaries.none.prod())
        place = sum(not prefers_none(each.probability, none, threshold) for each in candidates)
        candidates.insert(place, Candidate(NO_ANSWER, none))
    results = []
    for span, score in candidates[: search.top_k]:
        if search.temperature != 1:
            score = float(tempered(score, units, boundaries, search.temperature))
        results.append(
            as_result(
                text,
                span,
                score,
                _pieces(text, span, units, boundaries, search.piece_threshold) if search.pieces else None,
            )
        )
    return results


def prefers_none(span: Any, none: Any, threshold: Any) -> Any:
    """Whether none / (none + span) is above the threshold, for probabilities or arrays of them."""
    return none * (1 - threshold) > span * threshold


def units_of(text: str, align_to_words: bool) -> np.ndarray:
    """The offsets of what no span may cut: words, or else graphemes."""
    return np.array(word_spans(text) if align_to_words else grapheme_spans(text)).reshape(-1, 2)


def ranked_spans(text: str, units: np.ndarray, boundaries: Boundaries, search: Search) -> list[Candidate]:
    """Probabilities are summed over each unit, so that a word which the tokenizer split is not a rival of itself."""
    if search.by_tokens:
        return _ranked_by_tokens(text, units, boundaries, search)
    return list(islice(_ranked(text, units, boundaries, search), search.top_k))


def tempered(probability: Any, units: np.ndarray, boundaries: Boundaries, temperature: Any) -> Any:
    """A span's probability at one temperature, or at an array of them. The order of spans stays as it is."""
    power = 1 / np.asarray(temperature, np.float64)
    outcomes = np.column_stack([_summed(units, boundaries), boundaries.none])
    return probability**power / (outcomes ** power[..., None, None]).sum(-1).prod(-1)


def _summed(units: np.ndarray, boundaries: Boundaries) -> np.ndarray:
    return np.add.reduceat(boundaries.edges, units[:, 0], axis=1, dtype=np.float64)


def _ranked(text: str, units: np.ndarray, boundaries: Boundaries, search: Search) -> Iterator[Candidate]:
    starts, ends = units.T
    start_scores, end_scores = _summed(units, boundaries)
    firsts = np.argsort(-start_scores, kind="stable")[: max(search.top_k, _STARTS_TRIED), None]
    if search.align_to_words and not search.by_tokens:
        firsts = firsts[[not is_word_ending(text, start) for start in starts[firsts[:, 0]].tolist()]]
    lasts = np.arange(len(units))
    allowed = firsts < lasts  # (starts tried, units)
    if search.most_characters is not None:
        allowed &= ends - starts[firsts] <= search.most_characters
    if search.most_tokens is not None:
        tokens_before = np.searchsorted(boundaries.tokens[:, 0], units)
        allowed &= tokens_before[:, 1] - tokens_before[firsts, 0] <= search.most_tokens
    tried, lasts = np.nonzero(allowed | (firsts == lasts))
    firsts = firsts[tried, 0]
    scores = start_scores[firsts] * end_scores[lasts]
    order: Iterable[Any] = _highest_first(scores)
    if search.length_penalty or search.overlap_references:
        words_before = np.cumsum([0, *(text[start].isalnum() for start in starts)])
        first_words, last_words = words_before[firsts], words_before[lasts + 1]
        weights = scores * np.exp(-search.length_penalty * (last_words - first_words))
        order = _highest_first(weights)
        if search.overlap_references:
            order = by_expected_overlap(first_words, last_words, weights, search.overlap_references, search.top_k)
    return (Candidate(Span(int(starts[firsts[i]]), int(ends[lasts[i]])), float(scores[i])) for i in order)


def _highest_first(scores: np.ndarray) -> Iterator[Any]:
    yield scores.argmax()  # Most calls want only this one, which needs no sort.
    yield from np.argsort(-scores, kind="stable")[1:]


def _ranked_by_tokens(text: str, units: np.ndarray, boundaries: Boundaries, search: Search) -> list[Candidate]:
    """The best spans of tokens grow to whole units, and those that then read alike add up."""
    starts, first_tokens = np.unique(boundaries.tokens[:, 0], return_index=True)  # Bytes may share a character.
    tokens = np.column_stack([starts, np.maximum.reduceat(boundaries.tokens[:, 1], first_tokens)])
    added_up = 2 * search.top_k + 10 if search.align_to_words else search.top_k
    found: dict[str, Candidate] = {}
    for number, ((start, end), probability) in enumerate(_ranked(text, tokens, boundaries, search)):
        if number >= added_up and len(found) >= search.top_k:
            break
        first = min(int(units[:, 1].searchsorted(start, "right")), len(units) - 1)
        last = max(int(units[:, 0].searchsorted(end)) - 1, first)
        first -= search.align_to_words and is_word_ending(text, int(units[first, 0]))
        span = Span(int(units[first, 0]), int(units[last, 1]))
        words = span.of(text).lower()
        earlier = found.get(words, Candidate(span, 0.0))
        found[words] = Candidate(earlier.span, earlier.probability + probability)
    return sorted(found.values(), key=lambda candidate: -candidate.probability)[: search.top_k]


def _pieces(text: str, span: Span, units: np.ndarray, boundaries: Boundaries, threshold: float) -> list[Span]:
    """The span, less its words that are surely no part of the answer, and with other words that surely are."""
    if span == NO_ANSWER or boundaries.inside is None:
        return [] if span == NO_ANSWER else [span]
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
