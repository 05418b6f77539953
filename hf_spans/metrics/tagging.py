"""Scores for labelled spans, and for one tag a word."""

from collections import Counter
from collections.abc import Collection, Sequence
from statistics import fmean
from typing import Any

from hf_spans.metrics.classes import class_scores
from hf_spans.text.tags import Labelled, runs_of, split_tag

Tags = Sequence[Sequence[str]]


def span_scores(references: Sequence[Collection[Labelled]], predictions: Sequence[Collection[Labelled]]) -> Any:
    """Precision, recall and F1 over all spans, and `by_label`. A span is right if its edges and label are."""
    right = [set(expected) & set(found) for expected, found in zip(references, predictions, strict=True)]
    counts = [Counter(span.label for own in side for span in own) for side in (right, references, predictions)]
    by_label = {label: class_scores(*(each[label] for each in counts)) for label in sorted({*counts[1], *counts[2]})}
    return class_scores(*(each.total() for each in counts)) | {"by_label": by_label}


def span_scores_of_tags(references: Tags, predictions: Tags, strict: bool) -> Any:
    """`strict` counts only runs that open as IOB2 asks, and that close as BIOES asks if any tag is of that scheme."""
    has_ends = any(split_tag(tag)[0] in "ES" for tags in (*references, *predictions) for tag in tags)

    def runs(tags: Sequence[str]) -> list[Labelled]:
        return [run for run in runs_of(tags) if not strict or _is_well_formed(tags[run.start : run.end], has_ends)]

    return span_scores(list(map(runs, references)), list(map(runs, predictions)))


def token_accuracy(references: Tags, predictions: Tags) -> float:
    pairs = (pair for both in zip(references, predictions, strict=True) for pair in zip(*both, strict=True))
    return fmean([expected == found for expected, found in pairs] or [0])


def sentence_accuracy(references: Sequence[Any], predictions: Sequence[Any]) -> float:
    return fmean([expected == found for expected, found in zip(references, predictions, strict=True)] or [0])


def _is_well_formed(tags: Sequence[str], has_ends: bool) -> bool:
    return split_tag(tags[0])[0] in "BS" and (not has_ends or split_tag(tags[-1])[0] in "ES")
