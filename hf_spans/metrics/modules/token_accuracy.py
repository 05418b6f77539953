"""evaluate copies this file into its cache and takes its first metric class, so the base comes by its full name."""

import typing

import hf_spans.metrics.tag_metric
import hf_spans.metrics.tagging


class TokenAccuracy(hf_spans.metrics.tag_metric.TagMetric):
    description_line = "The share of words whose tag is right."

    def score(self, references: typing.Any, predictions: typing.Any) -> dict[str, typing.Any]:
        return {"token_accuracy": hf_spans.metrics.tagging.token_accuracy(references, predictions)}
