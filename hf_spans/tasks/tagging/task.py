"""Span tagging, as the shared code sees it."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

import numpy as np
from transformers import AutoModelForTokenClassification

from hf_spans.core.pipeline import Highlight
from hf_spans.core.task import Columns, Roles, Task
from hf_spans.data.columns import TEXT, Role
from hf_spans.data.problems import RowProblems
from hf_spans.data.rows import Examples, Row
from hf_spans.data.table import Table
from hf_spans.encoders.defaults import pretrained_for
from hf_spans.tasks.tagging import columns, scoring, tuning
from hf_spans.tasks.tagging.checkpoints import DEFAULT_CHECKPOINT, AutoModelForSpanTagging, is_token_classifier
from hf_spans.tasks.tagging.modeling import HEADS, SpanTaggingEnsembleModel, SpanTaggingModel
from hf_spans.tasks.tagging.pipeline import SpanTaggingPipeline
from hf_spans.tasks.tagging.words import as_runs, labels_handles_whole, spans_in, word_tags
from hf_spans.text.tags import as_iob2, tag_set
from hf_spans.text.words import word_spans


class SpanTagging(Task):
    name = "span-tagging"
    hub_tag = "token-classification"
    default_model = DEFAULT_CHECKPOINT
    models = (SpanTaggingModel, SpanTaggingEnsembleModel)
    tuned_setting = "outside_offset"
    ensemble = SpanTaggingEnsembleModel
    auto_model = AutoModelForSpanTagging
    stock_auto_model = AutoModelForTokenClassification
    pipeline = SpanTaggingPipeline
    flags: ClassVar[dict[str, dict[str, Any]]] = {
        "head": {"choices": HEADS, "help": "by default, softmax"},
        "outside_offset": {"type": float, "help": "added to the log-probability of O; below 0 finds more spans"},
    }

    def runs(self, model_or_config: Any) -> bool:
        return super().runs(model_or_config) or is_token_classifier(model_or_config)

    def gather_targets(
        self, table: Table, free: Sequence[str], targets: Sequence[str], named: Columns
    ) -> tuple[Table, list[str]]:
        return columns.without_refused_rows(table), []

    def roles(self, trained_on: Columns, has: Callable[[Role], bool], needs_targets: bool) -> Roles:
        is_split = has(columns.WORDS) and (not has(TEXT) or (needs_targets and has(columns.TAGS)))
        if is_split:
            return (columns.WORDS,), (columns.TAGS,)
        has_lists = has(columns.SPANS._replace(usual_columns=("entities",)))
        return (TEXT,), columns.ONE_SPAN if all(map(has, columns.ONE_SPAN)) and not has_lists else (columns.SPANS,)

    def read_texts(self, rows: list[Row], assigned: Columns, problems: RowProblems) -> None:
        if columns.WORDS.name in assigned:
            columns.read_words(rows, assigned[columns.WORDS.name], problems)

    def find_labels(self, examples: Examples) -> list[str]:
        return columns.find_labels(examples.rows) if examples.columns.keys() & {"tags", "spans", "label"} else []

    def check_targets(self, examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
        return columns.check_targets(examples, problems, teaches)

    def join_references(self, rows: list[Row], assigned: Columns) -> list[Row]:
        return columns.join_spans(rows) if "start" in assigned else rows

    def marks(self, row: Row, labels: Sequence[str] = ()) -> list[Highlight]:
        return [Highlight("text", *span) for span in row["spans"]]

    def unreachable(self, row: Row, tokens: Mapping[str, Any]) -> bool:
        starts, ends = tokens["text"].T
        has_overlap = len(as_runs(row["spans"], word_spans(row["text"]))) < len(row["spans"])
        return has_overlap or not all(((starts < end) & (ends > start)).any() for start, end, _ in row["spans"])

    def metric(self, settings: Any, columns: Columns) -> str:
        return "span_f1"

    def score(self, metric: str, rows: Sequence[Row], results: Sequence[Any]) -> float:
        return scoring.scores(rows, list(map(spans_in, results)))["f1"]

    def details(self, settings: Any, rows: Sequence[Row], results: Sequence[Any]) -> dict[str, Any]:
        return scoring.details(rows, results)

    def scores_and_outcomes(self, row: Row, result: Any) -> list[tuple[float, bool]]:
        return list(zip((span["score"] for span in result), scoring.outcomes(row, spans_in(result)), strict=True))

    def disagreement(self, row: Row, result: Any) -> tuple[list[str], list[str]] | None:
        sides = row["spans"], scoring.as_scored(row, spans_in(result))
        gold, found = (
            [f"{label}: {row['text'][start:end]} ({start}-{end})" for start, end, label in own] for own in sides
        )
        return None if gold == found else (gold, found)

    def example(self, settings: Any) -> Row:
        return {"text": "news about the floods in Lisbon"}

    def default_encoder(self, examples: Examples, device_type: str) -> str:
        return pretrained_for(examples.rows, device_type)

    def encoder_settings(self, encoder: str, examples: Examples, device_type: str) -> dict[str, Any]:
        return {"layers": 1, "lstm_size": 150, "dropout": 0.2, "character_size": 50} if encoder == "bilstm" else {}

    def shape(self, examples: Examples) -> dict[str, Any]:
        return {"labels": examples.labels}

    def trainable(self, model: Any, tokenizer: Any) -> Any:
        if is_token_classifier(model):
            raise TypeError("Train a new head on this checkpoint: SpanTaggingModel.from_encoder(its name, labels=...).")
        return model

    def describe_data(self, config: Any, examples: Examples) -> None:
        def tag_counts() -> list[int]:
            counts = Counter(tag for row in examples.rows for tag in word_tags(row["spans"], word_spans(row["text"])))
            return [counts[tag] for tag in config.tags]

        if not config.columns:
            config.columns, config.whole_handles = dict(examples.columns), labels_handles_whole(examples.rows)
        config.weigh_classes(tag_counts)

    def lessons(self, pipeline: Any, outputs: Sequence[Any]) -> list[Any]:
        """The spans, and where each word starts with the probabilities of our tags, whatever the teacher's scheme."""
        ours = tag_set(pipeline.settings.labels)
        as_ours = np.array([[as_iob2(tag) == own for own in ours] for tag in pipeline.settings.tags])
        return [
            (spans, [start for start, _ in each.words], (each.by_member.mean(0) @ as_ours).tolist())
            for each, spans in zip(outputs, pipeline.decode(outputs), strict=True)
        ]

    def taught(self, row: Row, lesson: Any) -> Row:
        spans, starts, probabilities = lesson
        return row | {
            "spans": row.get("spans", spans_in(spans)),
            "teacher": dict(zip(starts, probabilities, strict=True)),
        }

    def tune(self, pipeline: Any, outputs: Sequence[Any], may_change_answers: bool) -> dict[str, Any]:
        return tuning.fit_settings(pipeline, outputs, may_change_answers)


TASK = SpanTagging()
