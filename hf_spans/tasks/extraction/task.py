"""Span extraction, as the shared code sees it."""

from collections.abc import Sequence
from typing import Any, ClassVar

from transformers import AutoTokenizer

from hf_spans.core.internals import BaseAutoModel, empty_model_mapping
from hf_spans.core.pipeline import Decodings, Result
from hf_spans.core.task import Task
from hf_spans.data.labels import infer_labels
from hf_spans.data.problems import RowProblems
from hf_spans.data.rows import Examples, Row
from hf_spans.metrics.scores import word_jaccard
from hf_spans.tasks.extraction.characters import CharacterSpanModel
from hf_spans.tasks.extraction.modeling import SpanExtractionModel
from hf_spans.tasks.extraction.pipeline import SpanExtractionPipeline
from hf_spans.tasks.extraction.roles import ANSWER
from hf_spans.tasks.extraction.training import train_two_stages
from hf_spans.tasks.extraction.two_stage import TwoStageSpanModel
from hf_spans.text.spans import locate
from hf_spans.training.run import Run


class AutoModelForSpanExtraction(BaseAutoModel):
    """Loads any saved span model: `AutoModelForSpanExtraction.from_pretrained("runs/tweets")`."""

    _model_mapping = empty_model_mapping()


class SpanExtraction(Task):
    name = "span-extraction"
    hub_tag = "question-answering"
    metric = "word_jaccard"
    models = (SpanExtractionModel, CharacterSpanModel, TwoStageSpanModel)
    auto_model = AutoModelForSpanExtraction
    pipeline = SpanExtractionPipeline
    targets = (ANSWER,)
    encoders: ClassVar[dict[str, str]] = {
        "cpu": "sentence-transformers/all-MiniLM-L6-v2",
        "cuda": "deepset/roberta-base-squad2",
    }
    example = "the soup was cold but the bread was lovely"

    def find_labels(self, rows: Sequence[Row], columns: dict[str, str]) -> list[str]:
        is_question = "question" in columns["query"].lower()
        return [] if is_question else infer_labels(row["query"] for row in rows)

    def check_targets(self, rows: Sequence[Row], columns: dict[str, str], problems: RowProblems) -> dict[str, int]:
        answer, text = columns["answer"], columns["text"]
        repeated = 0
        for row in rows:
            if span := locate(row["answer"], row["text"]):
                row.update(answer=span.of(row["text"]), start=span.start, end=span.end)
                repeated += row["text"].count(row["answer"]) > 1
            elif row["answer"].strip():
                mend = f"Copy it from {text!r} exactly, with the same case and spaces"
                problems.add(row["row"], f"{answer!r} is not in its text", mend)
            else:
                problems.add(row["row"], f"{answer!r} is empty", f"Fill it with a part of {text!r}")
        return {"with an answer that occurs more than once": repeated}

    def score(self, row: Row, result: Result) -> float:
        return word_jaccard(row["answer"], result["answer"])

    def build(self, encoder: str, examples: Examples, **settings: Any) -> tuple[SpanExtractionModel, Any]:
        # Without a limit, a long text's best start and best end could belong to two distant mentions. Answers that
        # fill their text say nothing about how long an answer gets, so then there is none.
        rows = examples.rows
        if sum(row["answer"] == row["text"].strip() for row in rows) < len(rows) / 10:
            settings.setdefault("longest_answer", 2 * max(len(row["answer"]) for row in rows))
        model = SpanExtractionModel.from_encoder(encoder, columns=examples.columns, labels=examples.labels, **settings)
        return model, AutoTokenizer.from_pretrained(encoder)

    def train_on_folds(self, run: Run) -> tuple[TwoStageSpanModel, Any, Decodings]:
        return train_two_stages(run)


TASK = SpanExtraction()
