"""The pipeline over a text classifier, which has never seen a span: it judges phrases on their own."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.special import expit, logsumexp

from hf_spans.core.batching import pad_batch
from hf_spans.core.checkpoints import classifier_logits, is_classifier
from hf_spans.core.configuration import EncoderHeadConfig
from hf_spans.core.inference import batch_outputs
from hf_spans.core.modeling import window_settings
from hf_spans.core.pipeline import Result, check_positive
from hf_spans.core.tokenizing import WindowTokenizer
from hf_spans.data.columns import TEXT
from hf_spans.data.labels import match_label
from hf_spans.data.rows import Row
from hf_spans.tasks.extraction.columns import QUERY
from hf_spans.tasks.extraction.decoding import NO_ANSWER, as_result
from hf_spans.tasks.extraction.pipeline import SpanExtractionPipeline
from hf_spans.text.spans import Span
from hf_spans.text.words import chunk_spans

_NEUTRAL = "neutral"
_COST_OF_DOUBLING = 0.3  # In log-odds. Without it, a classifier nearly always prefers more words.
_WORDS_PROBED, _CONVINCING_SHARE = 256, 0.75
_MOST_GROWTH = 8
_MOST_CHUNKS_IN_A_WHOLE = 64  # Returning a longer text would point at nothing.

Phrase = tuple[int, int]  # Its first and last chunk.


@dataclass
class PhraseSearch:
    """One row's phrases, each with its log-odds for the label less the cost of its length."""

    text: str
    chunks: list[tuple[int, int]]
    label: int | None  # None for a label that the classifier lacks.
    is_predicted: bool
    convincing: float  # The support at which a phrase can stand for its text.
    support: dict[Phrase, float] = field(default_factory=dict)

    def span(self, phrase: Phrase) -> Span:
        return Span(self.chunks[phrase[0]][0], self.chunks[phrase[1]][1])

    def whole(self) -> Phrase:
        return 0, len(self.chunks) - 1

    def is_settled(self) -> bool:
        return max(self.support.values(), default=-math.inf) >= self.convincing

    def ranked(self) -> list[tuple[Phrase, float]]:
        """Where no part convinces, the label comes from the text as a whole."""
        first = None if self.is_settled() else self.whole()
        return sorted(self.support.items(), key=lambda item: (item[0] != first, -item[1]))

    def single_chunks(self) -> list[Phrase]:
        return [(i, i) for i in range(len(self.chunks))]

    def grown(self) -> list[Phrase]:
        """The best phrase so far, with a chunk more on either side."""
        first, last = max(self.support, key=self.support.__getitem__)
        return [(max(first - 1, 0), last), (first, min(last + 1, len(self.chunks) - 1))]

    def short_whole(self) -> list[Phrase]:
        return [self.whole()] if len(self.chunks) <= _MOST_CHUNKS_IN_A_WHOLE else []


class ClassifierPipeline(SpanExtractionPipeline):
    """Starts from the word that best supports the label, and grows it until it convinces or stops gaining."""

    optional_roles = (QUERY.name,)

    @classmethod
    def is_made_for(cls, model: Any) -> bool:
        return is_classifier(model)

    def _set_up(self, model: Any) -> None:
        self._labels = [model.config.id2label[i] for i in range(model.config.num_labels)]
        accepted = self._labels if match_label(_NEUTRAL, self._labels) else [*self._labels, _NEUTRAL]
        self.settings = EncoderHeadConfig(labels=accepted, **window_settings(model, self.tokenizer))
        self.roles = (TEXT, QUERY)
        self._tokenize = WindowTokenizer(self.tokenizer, self.settings)

    def preprocess(self, rows: Sequence[Row]) -> Sequence[Row]:  # type: ignore[override]
        return rows

    def _forward(self, rows: Sequence[Row], *, batch_size: int | None = None) -> list[PhraseSearch]:  # type: ignore[override]
        log_odds: dict[str, np.ndarray] = {}

        def judge(strings: Iterable[str]) -> None:
            new = [each for each in dict.fromkeys(strings) if each not in log_odds]
            log_odds.update(zip(new, self._log_odds(new, batch_size), strict=True))

        judge(row["text"].strip() for row in rows if not row.get("query"))
        searches = []
        for row in rows:
            query = row.get("query") or self._labels[log_odds[row["text"].strip()].argmax()]
            label = self._labels.index(query) if query in self._labels else None
            convincing = math.inf if label is None else self._convincing[label]
            searches.append(
                PhraseSearch(row["text"], chunk_spans(row["text"]), label, not row.get("query"), convincing)
            )

        active = [search for search in searches if search.chunks and search.label is not None]
        for step in (PhraseSearch.single_chunks, *[PhraseSearch.grown] * _MOST_GROWTH, PhraseSearch.short_whole):
            active = [each for each in active if not each.is_settled()]
            new = [(each, phrase) for each in active for phrase in step(each) if phrase not in each.support]
            strings = [search.span(phrase).of(search.text) for search, phrase in new]
            judge(strings)
            for (search, (first, last)), string in zip(new, strings, strict=True):
                cost = _COST_OF_DOUBLING * math.log2(last - first + 1)
                search.support[first, last] = float(log_odds[string][search.label]) - cost
        return searches

    @cached_property
    def _convincing(self) -> list[float]:
        """For each label, most of the best support in a sample of the vocabulary: classifiers differ in boldness."""
        ids = np.linspace(0, len(self.tokenizer) - 1, _WORDS_PROBED).astype(int)
        words = list(dict.fromkeys(self.tokenizer.batch_decode(ids[:, None].tolist(), skip_special_tokens=True)))
        return (_CONVINCING_SHARE * np.max(self._log_odds(words, None), axis=0).clip(min=0)).tolist()

    def _log_odds(self, strings: list[str], batch_size: int | None) -> list[np.ndarray]:
        """Each label against the rest, from the mean logits of a string's windows. Without tokens, none has support."""
        config = self.model.config
        encoded = self._tokenize([[string] for string in strings])
        outputs = iter(
            batch_outputs(
                lambda text_mask, **batch: (classifier_logits(self.model, **batch),),
                [window for each in encoded for window in each.inputs],
                partial(pad_batch, padding={}),
                self.model.device,
                batch_size,
            )
        )
        has_tokens = np.array([bool(each.inputs) for each in encoded], bool)
        logits = np.zeros((len(strings), config.num_labels))
        for i in has_tokens.nonzero()[0]:
            logits[i] = np.mean([next(outputs)[0] for _ in encoded[i].inputs], axis=0)
        if len(logits) and config.num_labels > 1 and config.problem_type != "multi_label_classification":
            rivals = [logsumexp(np.delete(logits, label, axis=1), axis=1) for label in range(config.num_labels)]
            logits -= np.column_stack(rivals)
        return list(np.where(has_tokens[:, None], logits, -np.inf))

    def postprocess(  # type: ignore[override]
        self,
        outputs: Sequence[PhraseSearch],
        *,
        top_k: int = 1,
        longest_answer: int | None = None,
        align_to_words: bool = True,  # Its spans are whole words either way.
    ) -> list[Any]:
        check_positive(top_k=top_k, longest_answer=longest_answer)
        found = [self._best(search, top_k, longest_answer or math.inf) for search in outputs]
        return [spans[0] for spans in found] if top_k == 1 else found

    def _best(self, search: PhraseSearch, top_k: int, longest: float) -> list[Result]:
        ranked = [
            as_result(search.text, span, float(expit(support)))
            for (first, last), support in search.ranked()
            if (span := search.span((first, last))).end - span.start <= longest or first == last
        ]
        ranked = ranked or [as_result(search.text, search.span(search.whole()) if search.chunks else NO_ANSWER, 0.0)]
        label = self._labels[search.label] if search.label is not None and search.chunks else ""
        return [result | {"label": label} if search.is_predicted else result for result in ranked[:top_k]]
