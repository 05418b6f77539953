"""The threshold for no answer, and the temperature, that suit labelled rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from hf_spans.core.decisions import TEMPERATURES
from hf_spans.data.rows import texts_of
from hf_spans.metrics.scores import token_f1
from hf_spans.tasks.extraction.answers import answers_of
from hf_spans.tasks.extraction.decoding import best_spans, prefers_none
from hf_spans.tasks.extraction.pipeline import RowOutput, SpanExtractionPipeline
from hf_spans.tasks.extraction.ranking import in_batches
from hf_spans.tasks.extraction.scoring import allowing_none, answer_words, is_right
from hf_spans.text.words import word_spans

_FEWEST_EMPTY_ANSWERS = 5
# They run outwards from the value that changes nothing, which therefore wins a tie.
_THRESHOLDS = expit(sorted(np.linspace(-12, 12, 97), key=abs))


def fit_settings(
    pipeline: SpanExtractionPipeline, outputs: Sequence[RowOutput], fits_threshold: bool
) -> dict[str, Any]:
    """The threshold with the best token F1. Then the temperature whose scores best foretell an exact match."""
    cases = [
        (text, boundaries, answers)
        for row, by_text, _ in outputs
        for text, boundaries, answers in zip(texts_of(row), by_text, answers_of(row), strict=True)
        if len(boundaries.tokens)
    ]
    if not cases:
        return {}
    texts, read, references = zip(*cases, strict=True)
    f1, measured = allowing_none(token_f1), []
    for text, own, answers, (best,) in zip(
        texts, read, references, best_spans(texts, read, pipeline.search()), strict=True
    ):
        choices = answer_words(text, best), ""
        own_f1s = [max(f1(answer["text"], choice) for answer in answers) for choice in choices]
        measured.append(([best["score"], own.none.prod()], own_f1s, [is_right(answers, choice) for choice in choices]))
    # Each is (texts, 2): for the best span, and for no answer. `scores` has a last axis of temperatures.
    probabilities, f1s, outcomes = map(np.array, zip(*measured, strict=True))
    scores = np.zeros((*probabilities.shape, len(TEMPERATURES)))
    for indices, batch in in_batches(texts, read, list(map(word_spans, texts))):
        scores[indices] = np.stack([batch.tempered(probabilities[indices], each) for each in TEMPERATURES], axis=-1)

    settings = {}
    threshold = pipeline.settings.no_answer_threshold
    if threshold is not None and fits_threshold and outcomes[:, 1].sum() >= _FEWEST_EMPTY_ANSWERS:
        gains = prefers_none(probabilities[:, 0], probabilities[:, 1], _THRESHOLDS[:, None]) @ (f1s[:, 1] - f1s[:, 0])
        threshold = settings["no_answer_threshold"] = float(_THRESHOLDS[gains.argmax()])
    is_empty = prefers_none(probabilities[:, 0], probabilities[:, 1], 1 if threshold is None else threshold)
    given = np.arange(len(measured)), is_empty.astype(int)
    squared_errors = (scores[given] - outcomes[given][:, None]) ** 2
    return settings | {"temperature": float(TEMPERATURES[squared_errors.sum(0).argmin()])}
