"""evaluate copies this file into its cache and takes its first metric class, so the base comes by its full name."""

import hf_spans.metrics.answer_metric


class ExactMatch(hf_spans.metrics.answer_metric.AnswerMetric):
    score_name = "exact_match"
