"""Mean macro-F1 as an evaluate module. evaluate copies this file into its cache, so its imports are absolute."""

import json
import statistics
import typing

import datasets
import evaluate

import hf_spans.data.labels
import hf_spans.metrics.classes


class MacroF1(evaluate.Metric):
    def _info(self) -> evaluate.MetricInfo:
        return evaluate.MetricInfo(
            description="The mean over aspects of the macro-F1 over their labels, as in AI Challenger 2018.",
            citation="",
            inputs_description="predictions and references: for each row, a dict of each aspect's label, or the "
            "pipeline's result. An empty reference is left out. Returns macro_f1, and by_aspect.",
            features=datasets.Features(predictions=datasets.Value("string"), references=datasets.Value("string")),
        )

    def add_batch(self, *, predictions: typing.Any, references: typing.Any) -> None:
        """As JSON, since Arrow would need the aspects' names in advance."""
        super().add_batch(predictions=list(map(_as_json, predictions)), references=list(map(_as_json, references)))

    def add(self, *, prediction: typing.Any, reference: typing.Any) -> None:
        """One row."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(self, predictions: list[str], references: list[str]) -> dict[str, typing.Any]:
        expected, found = (list(map(json.loads, side)) for side in (references, predictions))
        by_aspect = hf_spans.metrics.classes.macro_f1_by_aspect(expected, found)
        return {"macro_f1": statistics.fmean(by_aspect.values()), "by_aspect": by_aspect}


def _as_json(row: typing.Any) -> str:
    labels = {aspect: cell["label"] if isinstance(cell, dict) else cell for aspect, cell in row.items()}
    return json.dumps({aspect: hf_spans.data.labels.label_text(label) for aspect, label in labels.items()})
