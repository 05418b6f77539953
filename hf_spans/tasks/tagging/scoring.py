"""Found spans against their references, and the settings that suit labelled rows."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from hf_spans.core.decisions import fit_temperature
from hf_spans.data.rows import Row
from hf_spans.metrics.tagging import sentence_accuracy, span_scores, token_accuracy
from hf_spans.tasks.tagging.pipeline import RowOutput, SpanTaggingPipeline
from hf_spans.tasks.tagging.words import as_characters, as_runs, covering, placed, row_words, spans_in, word_tags
from hf_spans.text.tags import Labelled

_OUTSIDE_OFFSETS = sorted(np.linspace(-4, 1, 11).tolist(), key=abs)  # 0 comes first, and so wins a tie.


def as_scored(row: Row, spans: list[Labelled]) -> list[Labelled]:
    """A row of words is scored by those words, as seqeval would score their tags."""
    if "words" not in row:
        return spans
    words = placed(row["words"])
    return [as_characters(run, words) for run in as_runs(spans, words)]


def scores(rows: Sequence[Row], found: Sequence[list[Labelled]]) -> dict[str, Any]:
    return span_scores([row["spans"] for row in rows], list(map(as_scored, rows, found)))


def details(rows: Sequence[Row], results: Sequence[Any]) -> dict[str, Any]:
    expected, found = [row["spans"] for row in rows], list(map(spans_in, results))
    words = list(map(row_words, rows))
    by_span = scores(rows, found)
    return {
        "precision": by_span["precision"],
        "recall": by_span["recall"],
        "token_accuracy": token_accuracy(list(map(word_tags, expected, words)), list(map(word_tags, found, words))),
        "sentence_accuracy": sentence_accuracy(expected, list(map(as_scored, rows, found))),
        "by_label": by_span["by_label"],
    }


def outcomes(row: Row, spans: list[Labelled]) -> list[bool]:
    """Whether each found span is right."""
    if "words" in row:
        words = placed(row["words"])
        spans = [as_characters(covering(span, words), words) for span in spans]
    return list(map(set(row["spans"]).__contains__, spans))


def fit_settings(pipeline: SpanTaggingPipeline, outputs: Sequence[RowOutput], fits_offset: bool) -> dict[str, Any]:
    """The offset with the best span F1, if it gains more than chance would, and then the temperature."""
    rows = [each.row for each in outputs]

    def f1_at(offset: float) -> float:
        return scores(rows, [[each.span for each in own] for own in pipeline.find(outputs, offset)])["f1"]

    settings = {}
    if fits_offset:
        chance = 0.25 / math.sqrt(1 + sum(len(row["spans"]) for row in rows))  # About half of F1's standard error.
        settings["outside_offset"] = max(_OUTSIDE_OFFSETS, key=lambda offset: f1_at(offset) - chance * bool(offset))
    by_row = pipeline.find(outputs, settings.get("outside_offset", pipeline.settings.outside_offset))
    is_right = [each for row, own in zip(rows, by_row, strict=True) for each in outcomes(row, [it.span for it in own])]
    if is_right:
        _, probabilities, tags = zip(*(each for own in by_row for each in own), strict=True)
        settings["temperature"] = fit_temperature(np.array(probabilities), np.array(tags), np.array(is_right))
    return settings
