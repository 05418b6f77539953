"""Word Jaccard as an evaluate module. evaluate copies this file into its cache, so its imports are absolute."""

import statistics

import datasets
import evaluate

import hf_spans.metrics.scores


class WordJaccard(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="The mean overlap of predicted and reference words, as in Kaggle's Tweet Sentiment Extraction.",
            citation="",
            inputs_description="predictions and references: one string a row. Returns word_jaccard, from 0 to 1.",
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, float]:
        return {"word_jaccard": statistics.fmean(map(hf_spans.metrics.scores.word_jaccard, references, predictions))}
