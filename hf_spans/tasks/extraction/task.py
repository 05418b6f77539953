"""Span extraction, as the shared code sees it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from statistics import fmean
from typing import Any, ClassVar

from hf_spans.core.checkpoints import is_classifier
from hf_spans.core.pipeline import Highlight, Result
from hf_spans.core.task import Columns, Roles, Task
from hf_spans.data.columns import Role
from hf_spans.data.labels import infer_labels
from hf_spans.data.problems import DataError, RowProblems
from hf_spans.data.rows import TEXT_ROLES, Examples, Row, texts_of
from hf_spans.tasks.extraction import scoring, teaching
from hf_spans.tasks.extraction.answers import Answer, answers_of, check_targets, join_references
from hf_spans.tasks.extraction.characters import CharacterSpanModel
from hf_spans.tasks.extraction.checkpoints import (
    DEFAULT_CHECKPOINT,
    AutoModelForSpanExtraction,
    is_question_answering,
)
from hf_spans.tasks.extraction.classifiers import ClassifierPipeline
from hf_spans.tasks.extraction.columns import input_roles, refuse_predictions_beside_labels, target_roles
from hf_spans.tasks.extraction.heads import HEADS
from hf_spans.tasks.extraction.modeling import SpanExtractionModel
from hf_spans.tasks.extraction.pipeline import SpanExtractionPipeline
from hf_spans.tasks.extraction.questions import QuestionPipeline
from hf_spans.tasks.extraction.tuning import fit_settings
from hf_spans.tasks.extraction.two_stage import TwoStageSpanModel
from hf_spans.text.spans import Span, WordEdges

_SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_CHARACTERS_IN_A_SMALL_FILE = 80_000
_EMPTY_ANSWERS_WORTH_A_THRESHOLD = 100


class SpanExtraction(Task):
    name = "span-extraction"
    hub_tag = "question-answering"
    default_model = DEFAULT_CHECKPOINT
    models = (SpanExtractionModel, CharacterSpanModel, TwoStageSpanModel)
    auto_model = AutoModelForSpanExtraction
    pipeline = SpanExtractionPipeline
    tuned_setting = "no_answer_threshold"
    inherited = ("lowercase", "length_penalty", "overlap_references")
    ensemble = TwoStageSpanModel
    flags: ClassVar[dict[str, dict[str, Any]]] = {
        "head": {"choices": list(HEADS), "help": "by default cnn, or a question-answering encoder's own"},
    }

    def runs(self, model_or_config: Any) -> bool:
        stock = (QuestionPipeline, ClassifierPipeline)
        return super().runs(model_or_config) or any(each.is_made_for(model_or_config) for each in stock)

    def roles(self, trained_on: Columns, has: Callable[[Role], bool], needs_targets: bool) -> Roles:
        if needs_targets and not trained_on:
            refuse_predictions_beside_labels(has)
        inputs = input_roles(trained_on, has)
        return inputs, target_roles(inputs, has)

    def find_labels(self, examples: Examples) -> list[str]:
        is_free_text = _has_questions(examples.columns, examples.rows)
        return [] if is_free_text else infer_labels(row.get("query", "") for row in examples.rows)

    def check_targets(self, examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
        return check_targets(examples.rows, examples.columns, problems)

    def join_references(self, rows: list[Row], assigned: Columns) -> list[Row]:
        return join_references(rows, "id" in assigned)

    def marks(self, row: Row, labels: Sequence[str] = ()) -> list[Highlight]:
        label = row["query"] if row.get("query") in labels else "answer"  # A question is the user's text.
        return [
            Highlight(role, start, end, label)
            for role, answers in zip(TEXT_ROLES, answers_of(row), strict=False)
            for answer in answers
            for start, end in answer["pieces"] or [(0, 0)]
        ]

    def unreachable(self, row: Row, tokens: Mapping[str, Any]) -> bool:
        """An answer starts and ends where a token does. One that cuts a word is widened to it first."""
        spans = [(role, Span(start, end)) for role, start, end, *_ in self.marks(row) if start < end]
        widened = [(tokens[role], WordEdges(row[role]).widened(span)) for role, span in spans]
        return any(start not in own[:, 0] or end not in own[:, 1] for own, (start, end) in widened)

    def metric(self, settings: Any, columns: Columns) -> str:
        columns = settings.columns or columns
        return "lcs_overlap" if "second_text" in columns else "token_f1" if _has_questions(columns) else "word_jaccard"

    def score(self, metric: str, rows: Sequence[Row], results: Sequence[Result]) -> float:
        return fmean(map(partial(scoring.score_row, metric), rows, results))

    def details(self, settings: Any, rows: Sequence[Row], results: Sequence[Result]) -> dict[str, Any]:
        return {metric: self.score(metric, rows, results) for metric in ("token_f1", "exact_match")}

    def scores_and_outcomes(self, row: Row, result: Result) -> list[tuple[float, bool]]:
        return scoring.scores_and_outcomes(row, result)

    def disagreement(self, row: Row, result: Result) -> tuple[list[str], list[str]] | None:
        return scoring.disagreement(row, result)

    def example(self, settings: Any) -> Row:
        fields = {
            "text": "the soup was cold but the bread was lovely",
            "second_text": "no, the bread was stale",
            "query": settings.labels[0] if settings.labels else "What was cold?",
        }
        usual = ["text", "query", *(["second_text"] if getattr(settings, "texts", 1) == 2 else [])]
        return {role: value for role, value in fields.items() if role in (settings.columns or usual)}

    def default_encoder(self, examples: Examples, device_type: str) -> str:
        # A small encoder that has never pointed at an answer learns neither questions nor from a few hundred rows,
        # and on so few even a CPU trains a base one in minutes.
        is_small = sum(len(text) for row in examples.rows for text in texts_of(row)) <= _CHARACTERS_IN_A_SMALL_FILE
        is_large_affordable = device_type == "cuda" or is_small
        has_questions = _has_questions(examples.columns, examples.rows)
        return DEFAULT_CHECKPOINT[0] if is_large_affordable or has_questions else _SMALL_ENCODER

    def shape(self, examples: Examples) -> dict[str, Any]:
        return {
            "texts": len(texts_of(examples.rows[0])),
            "pieces": any(len(answer["pieces"]) > 1 for _, answer in _answers(examples)),
            "labels": examples.labels,
        }

    def trainable(self, model: Any, tokenizer: Any) -> Any:
        if is_classifier(model):
            raise TypeError("A classifier has no head for spans. Train SpanExtractionModel.from_encoder(its name).")
        return SpanExtractionModel.from_checkpoint(model, tokenizer) if is_question_answering(model) else model

    def describe_data(self, config: Any, examples: Examples) -> None:
        if not isinstance(config, SpanExtractionModel.config_class):
            return
        if not any(answer["pieces"] for _, answer in _answers(examples)):
            raise DataError(f"Every answer in {examples.name} is empty, so there is nothing to learn.")
        if _empty_answers(examples) and config.no_answer_threshold is None:
            config.no_answer_threshold = 0.5
        if config.class_weighting and not config.labels:
            raise DataError(f"--class_weighting weighs rows by their label, and {examples.name} has no labels.")
        config.weigh_classes(lambda: [sum(row["query"] == label for row in examples.rows) for label in config.labels])
        if config.columns:
            return
        config.note_reading(examples)
        # Without a limit, a long text's best start and best end could belong to two distant mentions. Answers that
        # fill their text say nothing about how long an answer gets, so then there is none.
        lengths = [
            (answer["pieces"][-1].end - answer["pieces"][0].start, len(text.strip()))
            for text, answer in _answers(examples)
            if answer["pieces"]
        ]
        if config.longest_answer is None and sum(own == whole for own, whole in lengths) < len(lengths) / 10:
            config.longest_answer = 2 * max(lengths)[0]

    def lessons(self, pipeline: Any, outputs: Sequence[Any]) -> list[Any]:
        return pipeline.postprocess_with_own_options(outputs, top_k=teaching.SPANS_TAUGHT)

    def taught(self, row: Row, lesson: Any) -> Row:
        return teaching.taught(row, lesson)

    def needs_tuning_rows(self, examples: Examples) -> bool:
        return _empty_answers(examples) >= _EMPTY_ANSWERS_WORTH_A_THRESHOLD

    def tune(self, pipeline: Any, outputs: Sequence[Any], may_change_answers: bool) -> dict[str, Any]:
        return fit_settings(pipeline, outputs, may_change_answers)

    def train_on_folds(self, run: Any) -> tuple[TwoStageSpanModel, Any, list[Any]]:
        from hf_spans.tasks.extraction.training import train_two_stages  # Prediction does not wait for the Trainer.

        return train_two_stages(run)


def _has_questions(columns: Columns, rows: Sequence[Row] = ()) -> bool:
    asked = sum(row.get("query", "").rstrip().endswith(("?", "？")) for row in rows)
    return "question" in columns.get("query", "").lower() or asked > len(rows) / 2


def _empty_answers(examples: Examples) -> int:
    return sum(bool(text.strip()) and not answer["pieces"] for text, answer in _answers(examples))


def _answers(examples: Examples) -> Iterator[tuple[str, Answer]]:
    for row in examples.rows:
        for text, answers in zip(texts_of(row), answers_of(row), strict=True):
            yield from ((text, answer) for answer in answers)


TASK = SpanExtraction()
