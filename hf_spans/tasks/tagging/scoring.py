"""Found spans against their references."""

from collections.abc import Sequence
from typing import Any

from hf_spans.data.rows import Row
from hf_spans.metrics.tagging import sentence_accuracy, span_scores, token_accuracy
from hf_spans.tasks.tagging.words import as_characters, as_runs, covering, placed, row_words, spans_in, word_tags
from hf_spans.text.tags import Labelled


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
