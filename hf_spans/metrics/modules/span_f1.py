"""evaluate copies this file into its cache and takes its first metric class, so the base comes by its full name."""

import typing

import hf_spans.metrics.tag_metric
import hf_spans.metrics.tagging


class SpanF1(hf_spans.metrics.tag_metric.TagMetric):
    description_line = "Span precision, recall and F1, in all and by label. mode is lenient, as conlleval, or strict."

    def score(self, references: typing.Any, predictions: typing.Any, mode: str = "lenient") -> dict[str, typing.Any]:
        if mode not in ("lenient", "strict"):
            raise ValueError(f"mode is {mode!r}, and must be lenient or strict.")
        if numbers := [tag for tags in (*references, *predictions) for tag in tags if tag.isdecimal()]:
            raise ValueError(
                f"The tag {numbers[0]} has no name. Name all numbers from 0, as in tag_names=['O', 'B-PER', ...]."
            )
        return hf_spans.metrics.tagging.span_scores_of_tags(references, predictions, mode == "strict")
