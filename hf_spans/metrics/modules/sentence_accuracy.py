"""evaluate copies this file into its cache and takes its first metric class, so the base comes by its full name."""

import typing

import hf_spans.metrics.tag_metric
import hf_spans.metrics.tagging


class SentenceAccuracy(hf_spans.metrics.tag_metric.TagMetric):
    description_line = "The share of sentences whose tags are all right."

    def score(self, references: typing.Any, predictions: typing.Any) -> dict[str, typing.Any]:
        return {"sentence_accuracy": hf_spans.metrics.tagging.sentence_accuracy(references, predictions)}
