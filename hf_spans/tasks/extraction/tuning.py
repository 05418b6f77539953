"""The threshold for no answer, and the temperature, that suit labelled rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.special import expit

from hf_spans.data.rows import texts_of
from hf_spans.metrics.scores import exact_match, token_f1
from hf_spans.tasks.extraction.answers import answers_of
from hf_spans.tasks.extraction.decoding import best_spans, tempered, units_of
from hf_spans.tasks.extraction.pipeline import RowOutput, SpanExtractionPipeline
from hf_spans.text.spans import join_pieces

# Both run outwards from the value that changes nothing, which therefore wins a tie.
_THRESHOLDS = expit(sorted(np.linspace(-6, 6, 49), key=abs))
_TEMPERATURES = np.exp2(sorted(np.linspace(-3, 3, 97), key=abs))


def fit_settings(pipeline: SpanExtractionPipeline, outputs: Sequence[RowOutput]) -> dict[str, Any]:
    """The threshold with the best token F1. Then the temperature whose scores best foretell an exact match."""
    search = pipeline.search()
    doubts, gains, scores, is_right = [], [], [], []
    for row, by_text, _ in outputs:
        for text, boundaries, answers in zip(texts_of(row), by_text, answers_of(row), strict=True):
            if not len(boundaries.tokens):
                continue
            (best,) = best_spans(text, boundaries, search)
            choices = join_pieces(text, best["pieces"]) if search.pieces else best["answer"], ""
            span, none = best["score"], float(boundaries.none.prod())
            doubts.append(none / max(none + span, 1e-300))
            f1s = [max(token_f1(answer["text"], choice) for answer in answers) for choice in choices]
            gains.append(f1s[1] - f1s[0])
            scores.append(tempered(np.array([[span], [none]]), units_of(text, True), boundaries, _TEMPERATURES))
            is_right.append([any(exact_match(answer["text"], choice) for answer in answers) for choice in choices])
    if not doubts:
        return {}

    settings = {}
    is_silent = np.zeros(len(doubts), int)
    if pipeline.settings.no_answer_threshold is not None:
        threshold = _THRESHOLDS[((np.array(doubts) > _THRESHOLDS[:, None]) @ np.array(gains)).argmax()]
        settings["no_answer_threshold"] = float(threshold)
        is_silent += np.array(doubts) > threshold
    given = np.arange(len(doubts)), is_silent
    squared_errors = (np.array(scores)[given] - np.array(is_right)[given][:, None]) ** 2  # (answers, temperatures)
    return settings | {"temperature": float(_TEMPERATURES[squared_errors.sum(0).argmin()])}
