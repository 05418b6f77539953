"""What a task gives the shared code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.core.pipeline import Decodings, Result, SpansPipeline
from hf_spans.data.columns import Role
from hf_spans.data.problems import RowProblems
from hf_spans.data.rows import Examples, Row


class Task(ABC):
    name: ClassVar[str]
    hub_tag: ClassVar[str]  # The nearest pipeline tag that the Hub knows.
    metric: ClassVar[str]
    models: ClassVar[tuple[type[SpansPreTrainedModel], ...]]
    auto_model: ClassVar[Any]
    pipeline: ClassVar[type[SpansPipeline]]
    targets: ClassVar[tuple[Role, ...]]  # Labelled data has these beside the pipeline's inputs.
    encoders: ClassVar[dict[str, str]]  # The default encoder for each kind of device; others take the CPU's.
    example: ClassVar[str]  # A text for the card's snippet, which must not show the user's own.

    @abstractmethod
    def find_labels(self, rows: Sequence[Row], columns: dict[str, str]) -> list[str]:
        """The values that the label role takes in training rows; none if it is free text."""

    @abstractmethod
    def check_targets(self, rows: Sequence[Row], columns: dict[str, str], problems: RowProblems) -> dict[str, int]:
        """Complete each row's targets or report it, and return counts for the user, by their descriptions."""

    @abstractmethod
    def score(self, row: Row, result: Result) -> float:
        """The main metric on one row."""

    @abstractmethod
    def build(self, encoder: str, examples: Examples, **settings: Any) -> tuple[SpansPreTrainedModel, Any]:
        """A new model on a pretrained encoder, and its tokenizer."""

    @abstractmethod
    def train_on_folds(self, run: Any) -> tuple[SpansPreTrainedModel, Any, Decodings]:
        """Train over a `training.run.Run` of several folds: one model, its tokenizer, and out-of-fold results."""
