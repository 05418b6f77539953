"""What the evaluate modules for answers share."""

from statistics import fmean
from typing import Any, ClassVar

import evaluate
from datasets import Features, List, Value

from hf_spans.metrics.scores import SCORES, best_over_references

_INPUTS = """predictions: a string a row. references: a string a row, or a list of them, of which the best counts.
For two texts, a prediction is a pair of strings and its references are a list of pairs."""


class AnswerMetric(evaluate.Metric):
    """The mean over rows of one of `SCORES`, from 0 to 1."""

    score_name: ClassVar[str]

    def _info(self) -> evaluate.MetricInfo:
        one, several = Value("string"), List(Value("string"))
        shapes = [(one, one), (one, several), (several, List(several))]
        return evaluate.MetricInfo(
            description=SCORES[self.score_name].__doc__,
            citation="",
            inputs_description=_INPUTS,
            features=[Features(predictions=predictions, references=references) for predictions, references in shapes],
        )

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, float]:
        scores = (
            best_over_references(SCORES[self.score_name], map(_listed, _listed(own) or [""]), _listed(prediction))
            for prediction, own in zip(predictions, references, strict=True)
        )
        return {self.score_name: fmean(scores)}


def _listed(given: Any) -> Any:
    return [given] if isinstance(given, str) else given
