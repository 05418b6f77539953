"""The spans of many texts, each text's in the order of their probability, worked out on whole batches."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from hf_spans.core.batching import as_pairs, batches_by_length
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.overlap import by_expected_overlap
from hf_spans.text.spans import Span
from hf_spans.text.words import is_word_ending

_STARTS_TRIED = 32
_UNITS_IN_A_BATCH = 2048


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


class Units(NamedTuple):
    """Texts of like length, cut into what no span may cut. The arrays are (texts, units), and zero at padding."""

    texts: Sequence[str]
    boundaries: Sequence[Boundaries]
    is_real: np.ndarray
    starts: np.ndarray
    ends: np.ndarray
    masses: np.ndarray  # (2, texts, units): summed, so that a word which the tokenizer split is no rival of itself.

    def tempered(self, probabilities: np.ndarray, temperature: float) -> np.ndarray:
        """(texts, spans) probabilities at a temperature. The order of a text's spans stays as it is."""
        none = np.array([each.none for each in self.boundaries], np.float64).T
        totals = (self.masses ** (1 / temperature)).sum(-1) + none ** (1 / temperature)
        return probabilities ** (1 / temperature) / totals.prod(0)[:, None]

    def ranked(self, search: Search) -> list[Iterator[Candidate]]:
        """Each text's spans, best first. A span's probability is that of its start times that of its end."""
        texts, lasts = np.arange(len(self.texts))[:, None], np.arange(self.starts.shape[1])
        firsts = np.argsort(-self.masses[0], axis=1, kind="stable")[:, : max(search.top_k, _STARTS_TRIED)]
        allowed = firsts[..., None] < lasts  # (texts, starts tried, units)
        if search.most_characters is not None:
            allowed &= self.ends[:, None] - self.starts[texts, firsts, None] <= search.most_characters
        if search.most_tokens is not None:
            each_text = zip(self.boundaries, np.stack([self.starts, self.ends], axis=1), strict=True)
            before, through = np.stack([own.tokens[:, 0].searchsorted(edges) for own, edges in each_text], axis=1)
            allowed &= through[:, None] - before[texts, firsts, None] <= search.most_tokens
        allowed |= firsts[..., None] == lasts
        allowed &= self._may_start(search)[texts, firsts, None] & self.is_real[:, None]
        weights = scores = self.masses[0][texts, firsts, None] * self.masses[1][:, None]
        words = None
        if search.length_penalty or search.overlap_references:
            is_word = [[text[at].isalnum() for at in own] for text, own in zip(self.texts, self.starts, strict=True)]
            through = np.cumsum(is_word, axis=1)
            words = np.broadcast_arrays((through - is_word)[texts, firsts, None], through[:, None])
            weights = scores * np.exp(-search.length_penalty * (words[1] - words[0]).clip(min=0))
        weights = np.where(allowed, weights, -1.0).reshape(len(texts), -1)
        best = weights.argmax(1).tolist()

        def spans(i: int) -> Iterator[Candidate]:
            order: Iterable[Any] = _highest_first(weights[i], best[i])
            if words is not None and search.overlap_references:
                kept = np.flatnonzero(allowed[i])
                first, last = (each[i].ravel()[kept] for each in words)
                order = kept[
                    by_expected_overlap(first, last, weights[i, kept], search.overlap_references, search.top_k)
                ]
            for tried, last in (divmod(int(each), len(lasts)) for each in order):
                span = Span(self.starts.item(i, firsts.item(i, tried)), self.ends.item(i, last))
                yield Candidate(span, scores.item(i, tried, last))

        return list(map(spans, range(len(texts))))

    def _may_start(self, search: Search) -> np.ndarray:
        may_start = self.is_real.copy()
        if search.align_to_words and not search.by_tokens:
            for i, text in enumerate(self.texts):
                if "'" in text or "’" in text:
                    may_start[i] &= [not is_word_ending(text, start) for start in self.starts[i].tolist()]
        return may_start


def in_batches(
    texts: Sequence[str], boundaries: Sequence[Boundaries], units: Sequence[Any]
) -> Iterator[tuple[list[int], Units]]:
    """The texts that have both units and tokens, with their indices."""
    filled = [i for i, own in enumerate(units) if len(own) and len(boundaries[i].tokens)]
    for batch in batches_by_length([len(units[i]) for i in filled], _UNITS_IN_A_BATCH):
        indices = [filled[i] for i in batch]
        own_texts, own = [texts[i] for i in indices], [boundaries[i] for i in indices]
        counts = np.array([len(units[i]) for i in indices])
        is_real = np.arange(counts[0]) < counts[:, None]
        offsets, masses = np.zeros((2, *is_real.shape), np.int64), np.zeros((2, *is_real.shape))
        flat = as_pairs(units[i] for i in indices).T
        offsets[:, is_real] = flat
        # With the texts end to end, a unit's sum runs to the next unit's start, or to the next text's.
        bases = np.cumsum([0, *(each.edges.shape[1] for each in own[:-1])])
        borders = np.insert(flat[0] + bases.repeat(counts), counts.cumsum() - counts, bases)
        sums = np.add.reduceat(np.concatenate([each.edges for each in own], axis=1), borders, axis=1, dtype=np.float64)
        masses[:, is_real] = np.delete(sums, (counts + 1).cumsum() - counts - 1, axis=1)
        yield indices, Units(own_texts, own, is_real, offsets[0], offsets[1], masses)


def _highest_first(weights: np.ndarray, best: int) -> Iterator[Any]:
    yield best  # Most calls want only this one, which needs no sort.
    kept = np.flatnonzero(weights >= 0)
    yield from kept[np.argsort(-weights[kept], kind="stable")[1:]]
