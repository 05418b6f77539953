"""What a task gives the shared code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.core.pipeline import Result, SpansPipeline
from hf_spans.data.columns import Role
from hf_spans.data.problems import RowProblems
from hf_spans.data.rows import Examples, Row

Columns = Mapping[str, str]  # The column that holds each role.


class Task(ABC):
    name: ClassVar[str]
    hub_tag: ClassVar[str]  # The nearest pipeline tag that the Hub knows.
    default_model: ClassVar[tuple[str, str]]  # A Hub id and its revision.
    models: ClassVar[tuple[type[SpansPreTrainedModel], ...]]
    auto_model: ClassVar[Any]
    pipeline: ClassVar[type[SpansPipeline]]

    def runs(self, model_or_config: Any) -> bool:
        """Whether the task's pipeline takes this model."""
        return any(isinstance(model_or_config, (model, model.config_class)) for model in self.models)

    @abstractmethod
    def roles(self, trained_on: Columns, has: Callable[[Role], bool]) -> tuple[tuple[Role, ...], tuple[Role, ...]]:
        """The inputs and the targets to read from a table, given which roles it `has` a column for."""

    @abstractmethod
    def find_labels(self, rows: Sequence[Row], columns: Columns) -> list[str]:
        """The values that the label role takes in training rows; none if it is free text."""

    @abstractmethod
    def check_targets(self, rows: Sequence[Row], columns: Columns, problems: RowProblems) -> dict[str, int]:
        """Complete each row's targets or report it, and return counts for the user, by their descriptions."""

    def join_references(self, rows: list[Row], columns: Columns) -> list[Row]:
        """Checked rows, with those joined that are references for one input."""
        return rows

    @abstractmethod
    def metrics(self, columns: Columns) -> tuple[str, ...]:
        """The names of the metrics for such data, the main one first."""

    @abstractmethod
    def score(self, metric: str, row: Row, result: Result) -> float: ...

    @abstractmethod
    def scores_and_outcomes(self, row: Row, result: Result) -> list[tuple[float, bool]]:
        """Each `score` in a result, with whether its answer is right."""

    @abstractmethod
    def example(self, examples: Examples) -> Row:
        """An input for the card's snippet, which must not show the user's own text."""

    @abstractmethod
    def default_encoder(self, examples: Examples, device_type: str) -> str: ...

    @abstractmethod
    def build(self, encoder: str, examples: Examples, **settings: Any) -> tuple[SpansPreTrainedModel, Any]:
        """A new model on a pretrained encoder, and its tokenizer."""

    @abstractmethod
    def trainable(self, model: Any, tokenizer: Any) -> SpansPreTrainedModel:
        """Any model that the task `runs`, as one that the Trainer can train."""

    @abstractmethod
    def describe_data(self, config: Any, examples: Examples) -> None:
        """Put into a model's config what its training rows decide and the user has left unset."""

    @abstractmethod
    def needs_tuning_rows(self, examples: Examples) -> bool:
        """Whether to hold training rows out for settings that change answers, which scored rows must not choose."""

    @abstractmethod
    def tune(self, pipeline: Any, outputs: Sequence[Any], may_change_answers: bool) -> dict[str, Any]:
        """Settings fitted to the outputs for labelled rows. Each is an option of `postprocess` and a config field."""

    @abstractmethod
    def train_on_folds(self, run: Any) -> tuple[SpansPreTrainedModel, Any, list[Any]]:
        """Train over a `training.run.Run` of several folds: one model, its tokenizer, and out-of-fold outputs."""
