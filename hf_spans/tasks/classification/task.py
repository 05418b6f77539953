"""Document classification, as the shared code sees it."""

from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any, ClassVar

from transformers import AutoModelForSequenceClassification

from hf_spans.core.checkpoints import is_classifier
from hf_spans.core.decisions import at_temperature
from hf_spans.core.pipeline import Highlight, Result
from hf_spans.core.task import Columns, Roles, Task
from hf_spans.data.columns import TEXT, Role
from hf_spans.data.problems import DataError, RowProblems
from hf_spans.data.rows import Examples, Row
from hf_spans.data.table import Table
from hf_spans.encoders.defaults import pretrained_for
from hf_spans.metrics.ranking import LabelTable
from hf_spans.tasks.classification import columns, scoring, skew, tuning
from hf_spans.tasks.classification.checkpoints import DEFAULT_CHECKPOINT, AutoModelForDocumentClassification
from hf_spans.tasks.classification.configuration import CHOICES
from hf_spans.tasks.classification.modeling import DocumentClassificationEnsembleModel, DocumentClassificationModel
from hf_spans.tasks.classification.pipeline import DocumentClassificationPipeline

_MOST_LABELS_FOR_SIGMOIDS = 100  # Among more, nearly every answer is no, and a softmax learns to rank far sooner.
_MOST_WEIGHTS_IN_BUCKETS = 16_000_000


class DocumentClassification(Task):
    name = "document-classification"
    hub_tag = "text-classification"
    default_model = DEFAULT_CHECKPOINT
    models = (DocumentClassificationModel, DocumentClassificationEnsembleModel)
    tuned_setting = "thresholds"
    most_labels = 50_000
    inherited = ("lowercase", "multi_label")
    ensemble = DocumentClassificationEnsembleModel
    auto_model = AutoModelForDocumentClassification
    stock_auto_model = AutoModelForSequenceClassification
    pipeline = DocumentClassificationPipeline
    flags: ClassVar[dict[str, dict[str, Any]]] = {
        "head": {
            "choices": CHOICES["head"],
            "help": "by default softmax, or sigmoid for a few labels that may co-occur",
        },
        "pooling": {
            "choices": CHOICES["pooling"],
            "help": "over a window's tokens; by default, the encoder's usual one",
        },
        "long_text": {
            "choices": CHOICES["long_text"],
            "help": "pool all windows, by default by attention, or cut to one",
        },
        "sampling": {"choices": CHOICES["sampling"], "help": "even out the labels of the training rows"},
        "augment": {
            "type": float,
            "metavar": "SHARE",
            "help": "up-sample, and replace this share of the repeats' words",
        },
    }

    def runs(self, model_or_config: Any) -> bool:
        return super().runs(model_or_config) or is_classifier(model_or_config)

    def gather_targets(
        self, table: Table, free: Sequence[str], targets: Sequence[str], named: Columns
    ) -> tuple[Table, list[str]]:
        return columns.with_labels_gathered(table, free, named), []

    def roles(self, trained_on: Columns, has: Callable[[Role], bool], needs_targets: bool) -> Roles:
        return (TEXT,), (columns.LABEL,)

    def find_labels(self, examples: Examples) -> list[str]:
        return columns.find_labels(examples.rows) if "label" in examples.columns else []

    def check_targets(self, examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
        return columns.check_targets(examples, problems, teaches)

    def strata(self, examples: Examples) -> list[str]:
        counts = skew.count_labels(examples.rows)
        return [max(row["label"], key=counts.__getitem__, default="") for row in examples.rows]

    def marks(self, row: Row, labels: Sequence[str] = ()) -> list[Highlight]:
        return [Highlight("text", 0, 0, label) for label in row["label"]]

    def metric(self, settings: Any, columns: Columns) -> str:
        return "precision_at_1" if settings.multi_label else "accuracy"

    def score(self, metric: str, rows: Sequence[Row], results: Sequence[Result]) -> float:
        return fmean(result["label"] in row["label"] for row, result in zip(rows, results, strict=True))

    def details(self, settings: Any, rows: Sequence[Row], results: Sequence[Result]) -> dict[str, Any]:
        return scoring.details(self.label_table(settings, rows, results), settings.multi_label)

    def label_table(self, settings: Any, rows: Sequence[Row], results: Sequence[Result]) -> LabelTable:
        table = scoring.label_table(settings.labels, rows, results)
        if settings.multi_label:
            return table
        # The temperature may have been fitted on these very rows, so it is taken out again.
        untempered = at_temperature(table.probabilities, 1 / settings.temperature) * (table.probabilities > 0)
        return table._replace(probabilities=untempered)

    def scores_and_outcomes(self, row: Row, result: Result) -> list[tuple[float, bool]]:
        return [(result["score"], result["label"] in row["label"])]

    def disagreement(self, row: Row, result: Result) -> tuple[list[str], list[str]] | None:
        return None if {*row["label"]} == {*scoring.chosen(result)} else (row["label"], scoring.chosen(result))

    def example(self, settings: Any) -> Row:
        return {"text": "The soup was cold, but our waiter was lovely."}

    def default_encoder(self, examples: Examples, device_type: str) -> str:
        return pretrained_for(examples.rows, device_type)

    def encoder_settings(self, encoder: str, examples: Examples, device_type: str) -> dict[str, Any]:
        if encoder == "bag":  # Few labels need only short vectors, which leaves room for fewer n-grams to share one.
            size = 16 if len(examples.labels) <= 16 else 64 if len(examples.labels) <= 100 else 128
            characters = sum(len(row["text"]) for row in examples.rows)
            return {"embedding_size": size, "buckets": min(characters, _MOST_WEIGHTS_IN_BUCKETS // size)}
        return {"layers": 1, "lstm_size": 128, "embedding_size": 128} if encoder == "bilstm" else {}

    def shape(self, examples: Examples) -> dict[str, Any]:
        head = {"head": "softmax"} if len(examples.labels) > _MOST_LABELS_FOR_SIGMOIDS else {}
        return {"labels": examples.labels, "multi_label": _is_multi_label(examples), **head}

    def build(
        self, encoder: str, examples: Examples, rows: list[Row] | None = None, **settings: Any
    ) -> tuple[Any, Any]:
        counts = skew.count_labels(rows or examples.rows)  # A Huffman tree is built from them.
        settings.setdefault("label_counts", [counts[label] for label in examples.labels])
        return super().build(encoder, examples, rows, **settings)

    def trainable(self, model: Any, tokenizer: Any) -> Any:
        if is_classifier(model):
            raise TypeError(
                "A Hub classifier gets a new head: DocumentClassificationModel.from_encoder(name, labels=...)."
            )
        return model

    def describe_data(self, config: Any, examples: Examples) -> None:
        if _is_multi_label(examples) and not config.multi_label:
            raise DataError(
                f"Some rows of {examples.name} have no label or several. Build the model with multi_label=True."
            )
        if config.augment and config.sampling in ("down", "balanced"):
            raise DataError(f"--augment rewords the repeats of --sampling up, and {config.sampling} makes none.")
        counts = skew.count_labels(examples.rows)
        config.note_reading(examples)
        config.label_counts = config.label_counts or [counts[label] for label in config.labels]
        config.weigh_classes(lambda: config.label_counts)

    def training_rows(self, config: Any, rows: list[Row], seed: int) -> list[Row]:
        return skew.resampled(rows, config.sampling, config.augment, seed)

    def taught(self, row: Row, lesson: Result) -> Row:
        is_read = bool(lesson["label"])  # A text that gave the teacher no token teaches only its own label.
        label = row.get("label", scoring.chosen(lesson))
        return row | {"label": label, "teacher": list(lesson["probabilities"].values()) if is_read else []}

    def tune(self, pipeline: Any, outputs: Sequence[Any], may_change_answers: bool) -> dict[str, Any]:
        return tuning.fit_settings(pipeline.settings, outputs, may_change_answers)


def _is_multi_label(examples: Examples) -> bool:
    return any(len(row["label"]) != 1 and row.get("teacher") != [] for row in examples.rows)


TASK = DocumentClassification()
