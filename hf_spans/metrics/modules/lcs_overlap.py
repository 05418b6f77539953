"""evaluate copies this file into its cache and takes its first metric class, so the base comes by its full name."""

import hf_spans.metrics.answer_metric


class LcsOverlap(hf_spans.metrics.answer_metric.AnswerMetric):
    score_name = "lcs_overlap"
