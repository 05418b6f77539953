"""What a task gives the shared code."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, ClassVar

from hf_spans.core.ensemble import EnsembleModel
from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.core.pipeline import Highlight, Result, SpansPipeline
from hf_spans.data.columns import Role
from hf_spans.data.problems import DataError, RowProblems
from hf_spans.data.rows import Examples, Row
from hf_spans.data.table import Table

Columns = Mapping[str, str]  # The column that holds each role.
Roles = tuple[tuple[Role, ...], tuple[Role, ...]]


class Task(ABC):
    name: ClassVar[str]
    hub_tag: ClassVar[str]  # The nearest pipeline tag that the Hub knows.
    default_model: ClassVar[tuple[str, str] | None] = None  # A Hub id and its revision.
    flags: ClassVar[dict[str, dict[str, Any]]]  # Config fields for the command line, with argparse's keywords.
    targets_name: ClassVar[str] = ""  # What users call its targets, if a row has several.
    tuned_setting: ClassVar[str]  # The config field that `tune` fits to change answers, unless the user has set it.
    most_labels: ClassVar[int] = 1000  # Also of targets.
    inherited: ClassVar[tuple[str, ...]] = ("lowercase",)  # The config fields that a student takes from its teacher.
    ensemble: ClassVar[type[EnsembleModel]]
    models: ClassVar[tuple[Any, ...]]  # The first is the one that `build` makes.
    auto_model: ClassVar[Any]
    stock_auto_model: ClassVar[Any] = None  # An Auto class of transformers that should load the models too.
    pipeline: ClassVar[type[SpansPipeline]]

    def runs(self, model_or_config: Any) -> bool:
        """Whether the task's pipeline takes this model."""
        return any(isinstance(model_or_config, (model, model.config_class)) for model in self.models)

    def gather_targets(
        self, table: Table, free: Sequence[str], targets: Sequence[str], named: Columns
    ) -> tuple[Table, list[str]]:
        """The table with its targets in one column, and their names where each had one of the `free` columns."""
        return table, []

    @abstractmethod
    def roles(self, trained_on: Columns, has: Callable[[Role], bool], needs_targets: bool) -> Roles:
        """The inputs and the targets to read from a table, given which roles it `has` a column for."""

    def read_texts(self, rows: list[Row], assigned: Columns, problems: RowProblems) -> None:  # noqa: B027
        """Give each row its `text`, where the table holds that in another form."""

    @abstractmethod
    def find_labels(self, examples: Examples) -> list[str]:
        """The labels that training rows show; none where there is only free text."""

    @abstractmethod
    def check_targets(self, examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
        """Complete each row's targets or report it, and return counts. Rows that only score have `teaches` off."""

    def join_references(self, rows: list[Row], assigned: Columns) -> list[Row]:
        """Checked rows, with those joined that are references for one input."""
        return rows

    @abstractmethod
    def marks(self, row: Row, labels: Sequence[str] = ()) -> list[Highlight]:
        """What a checked row's labels say, as its pipeline would highlight it."""

    def unreachable(self, row: Row, tokens: Mapping[str, Any]) -> bool:
        """Whether it has a span that no model could give, from these (tokens, 2) offsets for each text's role."""
        return False

    def strata(self, examples: Examples) -> list[str]:
        """For each row, the group of which every fold should get its share."""
        return [row.get(self.pipeline.label_role, "") if examples.labels else "" for row in examples.rows]

    @abstractmethod
    def metric(self, settings: Any, columns: Columns) -> str:
        """The name of the main metric for such a model, on rows with these columns."""

    @abstractmethod
    def score(self, metric: str, rows: Sequence[Row], results: Sequence[Result]) -> float: ...

    @abstractmethod
    def details(self, settings: Any, rows: Sequence[Row], results: Sequence[Result]) -> dict[str, Any]:
        """Further scores, by name. One whose name starts with `by_` is a table."""

    def label_table(self, settings: Any, rows: Sequence[Row], results: Sequence[Result]) -> Any:
        """The `LabelTable` that plots are drawn from."""
        raise DataError(f"There are no plots for {self.name}.")

    @abstractmethod
    def scores_and_outcomes(self, row: Row, result: Result) -> list[tuple[float, bool]]:
        """Each `score` in a result, with whether its answer is right."""

    @abstractmethod
    def disagreement(self, row: Row, result: Result) -> tuple[list[str], list[str]] | None:
        """For a wrong result, what was expected and what was found, as lines for a person to read."""

    @abstractmethod
    def example(self, settings: Any) -> Row:
        """An input for the card's snippet, which must not show the user's own text."""

    @abstractmethod
    def default_encoder(self, examples: Examples, device_type: str) -> str: ...

    def encoder_settings(self, encoder: str, examples: Examples, device_type: str) -> dict[str, Any]:
        """For one of our encoders, the settings that suit the task better than its own."""
        return {}

    @abstractmethod
    def shape(self, examples: Examples) -> dict[str, Any]:
        """The config fields on which every fold's model must agree, so that all the rows decide them."""

    def build(
        self, encoder: str, examples: Examples, rows: list[Row] | None = None, **settings: Any
    ) -> tuple[Any, Any]:
        """A new model on a pretrained encoder, and its tokenizer. `rows` are those it will train on, if not all."""
        model = self.models[0].from_encoder(encoder, **self.shape(examples) | settings)
        self.describe_data(model.config, replace(examples, rows=rows or examples.rows))
        return model, model.companions.tokenizer

    def trainable(self, model: Any, tokenizer: Any) -> SpansPreTrainedModel:
        """Any model that the task `runs`, as one that the Trainer can train."""
        return model

    @abstractmethod
    def describe_data(self, config: Any, examples: Examples) -> None:
        """Put into a model's config what its training rows decide and the user has left unset."""

    def training_rows(self, config: Any, rows: list[Row], seed: int) -> list[Row]:
        """The rows that a model learns from, given those that the split left it."""
        return rows

    def lessons(self, pipeline: Any, outputs: Sequence[Any]) -> list[Any]:
        """What a teacher has to say of each row, as JSON can hold it."""
        return pipeline.decode(outputs)

    @abstractmethod
    def taught(self, row: Row, lesson: Any) -> Row:
        """The row with the teacher's probabilities, under `teacher`, and its answer if the row has no label."""

    def needs_tuning_rows(self, examples: Examples) -> bool:
        """Whether to hold training rows out for settings that change answers, which scored rows must not choose."""
        return False

    @abstractmethod
    def tune(self, pipeline: Any, outputs: Sequence[Any], may_change_answers: bool) -> dict[str, Any]:
        """Settings fitted to the outputs for labelled rows. Each is an option of `postprocess` and a config field."""

    def train_on_folds(self, run: Any) -> tuple[SpansPreTrainedModel, Any, list[Any]]:
        """Train over a `training.run.Run` of several folds: one model, its tokenizer, and out-of-fold outputs."""

        def outputs_of(model: Any, tokenizer: Any, rows: list[Row]) -> list[Any]:
            return self.pipeline(model, tokenizer, device=model.device).outputs(rows)

        members = [run.train_member(fold) for fold in range(run.folds)]
        outputs = run.out_of_fold("scoring", run.examples.rows, members, outputs_of)
        models, tokenizers = zip(*members, strict=True)
        return self.ensemble.from_members(models, tokenizers, combine=run.combine), tokenizers[0], outputs
