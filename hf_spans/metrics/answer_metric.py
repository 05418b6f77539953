"""What the evaluate modules for answers share."""

from collections.abc import Mapping
from statistics import fmean
from typing import Any, ClassVar

import evaluate
from datasets import Features, List, Value

from hf_spans.metrics.scores import SCORES, best_over_references

_INPUTS = """predictions: a string a row. references: for each row a string, a list of them of which the best counts,
or SQuAD's `answers`. An empty list means no answer. For two texts, each answer is a pair of strings."""


class AnswerMetric(evaluate.Metric):
    """The mean over rows of one of `SCORES`, from 0 to 1."""

    score_name: ClassVar[str]

    def _info(self) -> evaluate.MetricInfo:
        answer = List(Value("string"))
        return evaluate.MetricInfo(
            description=SCORES[self.score_name].__doc__,
            citation="",
            inputs_description=_INPUTS,
            features=Features(predictions=answer, references=List(answer)),
        )

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """All in one shape, since Arrow would take a string among lists for a list of its letters."""
        answers = list(map(_texts, predictions))
        own = [_references(each, len(answer)) for each, answer in zip(references, answers, strict=True)]
        super().add_batch(predictions=answers, references=own)

    def add(self, *, prediction: Any, reference: Any) -> None:
        """One row."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(self, predictions: list[Any], references: list[Any]) -> dict[str, float]:
        scores = (
            best_over_references(SCORES[self.score_name], own, prediction) if own else float(not any(prediction))
            for prediction, own in zip(predictions, references, strict=True)
        )
        return {self.score_name: fmean(scores)}


def _texts(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        if "text" not in given and "answer" not in given:
            raise ValueError(f"An answer needs the field 'text' or 'answer', and this has {', '.join(given)}.")
        given = given["answer" if "answer" in given else "text"]
    return [given] if isinstance(given, str) else list(given)


def _references(given: Any, texts: int) -> list[list[str]]:
    listed = _texts(given)
    is_one_pair = texts > 1 and any(isinstance(each, str) for each in listed)
    return [listed] if is_one_pair else list(map(_texts, listed))
