"""Aspect sentiment, as the shared code sees it."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, ClassVar

from hf_spans.core.pipeline import Highlight, Result
from hf_spans.core.task import Columns, Roles, Task
from hf_spans.data.columns import TEXT, Role
from hf_spans.data.problems import DataError, RowProblems
from hf_spans.data.rows import Examples, Row
from hf_spans.data.table import Table
from hf_spans.encoders.defaults import is_chinese, pretrained_for
from hf_spans.tasks.aspects import columns, scoring, tuning
from hf_spans.tasks.aspects.modeling import (
    AspectSentimentEnsembleModel,
    AspectSentimentModel,
    AutoModelForAspectSentiment,
)
from hf_spans.tasks.aspects.pipeline import AspectSentimentPipeline


class AspectSentiment(Task):
    name = "aspect-sentiment"
    hub_tag = "text-classification"
    models = (AspectSentimentModel, AspectSentimentEnsembleModel)
    tuned_setting = "offsets"
    inherited = ("lowercase", "not_mentioned")
    ensemble = AspectSentimentEnsembleModel
    auto_model = AutoModelForAspectSentiment
    pipeline = AspectSentimentPipeline
    targets_name = "aspects"
    flags: ClassVar[dict[str, dict[str, Any]]] = {
        "head": {"choices": ["decoder", "plain"], "help": "by default, the decoder"},
        "decoder_size": {"type": int, "help": "by default, 300"},
        "not_mentioned": {"metavar": "LABEL", "help": "the label that gets no evidence, if it has no usual name"},
    }

    def gather_targets(
        self, table: Table, free: Sequence[str], targets: Sequence[str], named: Columns
    ) -> tuple[Table, list[str]]:
        return columns.with_aspects_gathered(table, free, targets)

    def roles(self, trained_on: Columns, has: Callable[[Role], bool], needs_targets: bool) -> Roles:
        return (TEXT,), (columns.ASPECTS,)

    def find_labels(self, examples: Examples) -> list[str]:
        return columns.find_labels(examples.rows, examples.targets) if examples.targets else []

    def check_targets(self, examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
        return columns.check_targets(examples, problems, teaches)

    def marks(self, row: Row, labels: Sequence[str] = ()) -> list[Highlight]:
        return [Highlight("text", 0, 0, f"{name}: {label}") for name, label in row["aspects"].items() if label]

    def metric(self, settings: Any, columns: Columns) -> str:
        return "macro_f1"

    def score(self, metric: str, rows: Sequence[Row], results: Sequence[Result]) -> float:
        if not (by_aspect := scoring.f1_by_aspect(rows, results)):
            raise DataError("Every aspect's cell is empty in these rows, so there is nothing to score.")
        return fmean(by_aspect.values())

    def details(self, settings: Any, rows: Sequence[Row], results: Sequence[Result]) -> dict[str, Any]:
        return {
            "polarity_accuracy": scoring.polarity_accuracy(rows, results, settings.not_mentioned),
            "by_aspect": scoring.f1_by_aspect(rows, results),
        }

    def scores_and_outcomes(self, row: Row, result: Result) -> list[tuple[float, bool]]:
        return scoring.scores_and_outcomes(row, result)

    def disagreement(self, row: Row, result: Result) -> tuple[list[str], list[str]] | None:
        wrong = {name: label for name, label in row["aspects"].items() if label and result[name]["label"] != label}
        found = [f"{name}: {result[name]['label']}" for name in wrong]
        return ([f"{name}: {label}" for name, label in wrong.items()], found) if wrong else None

    def example(self, settings: Any) -> Row:
        return {
            "text": "服务很慢，但是牛肉面很好吃"
            if settings.trained_on.get("language") == "zh"
            else "The soup was cold, but our waiter was lovely."
        }

    def default_encoder(self, examples: Examples, device_type: str) -> str:
        is_slow = is_chinese(examples.rows) and device_type != "cuda"  # Chinese has no small pretrained encoder.
        return "bilstm" if is_slow else pretrained_for(examples.rows, device_type)

    def encoder_settings(self, encoder: str, examples: Examples, device_type: str) -> dict[str, Any]:
        is_too_slow = encoder == "bilstm" and device_type == "cpu"  # At full size it does twenty times the work.
        return {"layers": 1, "lstm_size": 128, "embedding_size": 128} if is_too_slow else {}

    def shape(self, examples: Examples) -> dict[str, Any]:
        return {"targets": examples.targets, "labels": examples.labels}

    def describe_data(self, config: Any, examples: Examples) -> None:
        config.note_reading(examples)
        config.not_mentioned = config.not_mentioned or columns.not_mentioned_among(config.labels)
        if config.not_mentioned not in (None, *config.labels):
            raise DataError(f"--not_mentioned {config.not_mentioned} is not one of {', '.join(config.labels)}.")
        given = [[row["aspects"][name] for row in examples.rows] for name in config.targets]
        config.weigh_classes(lambda: [[own.count(label) for label in config.labels] for own in given])

    def taught(self, row: Row, lesson: Result) -> Row:
        given = row.get("aspects", {})
        return row | {
            "aspects": {name: given.get(name) or verdict["label"] or None for name, verdict in lesson.items()},
            "teacher": [each for verdict in lesson.values() for each in verdict.get("probabilities", {}).values()],
        }

    def tune(self, pipeline: Any, outputs: Sequence[Any], may_change_answers: bool) -> dict[str, Any]:
        return tuning.fit_settings(pipeline.settings, outputs, may_change_answers)


TASK = AspectSentiment()
