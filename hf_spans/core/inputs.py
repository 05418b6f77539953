"""The part of a pipeline that turns any shape of input into checked rows."""

from collections.abc import Iterable, Iterator, Mapping, Sized
from functools import cached_property
from numbers import Real
from typing import Any, ClassVar

import pandas as pd
import torch

from hf_spans.data.cells import is_blank, is_list, is_missing, named
from hf_spans.data.columns import Role, find_column
from hf_spans.data.labels import match_label
from hf_spans.data.limits import LONGEST_TEXT, TOO_LONG
from hf_spans.data.rows import Row, has_text

_MOST_KEYS_KEPT = 64


class RowInputs:
    # An input that takes one of the model's labels. Folds are stratified, and scores broken down, by it.
    label_role: ClassVar[str] = ""
    optional_roles: ClassVar[tuple[str, ...]] = ()  # A row that lacks one has it empty.

    roles: tuple[Role, ...]
    settings: Any  # The model's config, or for a stock checkpoint one of ours that describes it.

    def check_columns(self, columns: Mapping[str, str]) -> None:
        """Refuse rows whose columns show that this model does not suit them."""

    def _rows_in(self, inputs: Any, unnamed: Any, options: dict[str, Any]) -> tuple[Iterator[Row], bool, bool]:
        """The rows, whether they came as a single one, and whether as a stream. Fields are taken out of `options`."""
        if unnamed:
            raise TypeError(f"Name the fields: pipe({', '.join(f'{role.name}=...' for role in self.roles)}).")
        if isinstance(inputs, Mapping) and is_list(inputs.get(self._columns(tuple(inputs)).get("text"))):
            inputs = pd.DataFrame({key: inputs[key] for key in self._columns(tuple(inputs)).values()})  # dataset[:8]
        fields = {role: options.pop(key) for role, key in self._columns(tuple(options)).items()}
        lists = {role: list(fields.pop(role)) for role in list(fields) if pd.api.types.is_list_like(fields[role])}
        if inputs is None and (fields or lists):
            inputs = [{}] * max(map(len, lists.values())) if lists else {}
        if self.label_role and isinstance(features := getattr(inputs, "features", None), Mapping):
            column = self._columns(tuple(features)).get(self.label_role)
            if names := getattr(features.get(column), "names", None):  # A ClassLabel's rows hold only its numbers.
                with_names = (row | {column: named([row[column]], names)[0]} for row in inputs)
                inputs = list(with_names) if isinstance(inputs, Sized) else with_names
        if isinstance(inputs, pd.DataFrame):
            inputs = inputs.to_dict("records")
        if isinstance(inputs, pd.Series) and "text" in self._columns(tuple(inputs.index)):
            inputs = inputs.to_dict()  # One row, as DataFrame.apply passes it.
        if isinstance(inputs, torch.utils.data.Dataset) and isinstance(inputs, Sized):
            inputs = [inputs[i] for i in range(len(inputs))]
        is_one = isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable)
        given = [inputs] if is_one else inputs
        if any(not isinstance(given, Sized) or len(values) != len(given) for values in lists.values()):
            raise ValueError(f"A list given as {' or '.join(lists)} must have one value for each row.")
        rows = (
            self._checked(number, row, fields | {role: values[number] for role, values in lists.items()})
            for number, row in enumerate(given)
        )
        return rows, is_one, not isinstance(given, Sized)

    @cached_property
    def _columns_by_keys(self) -> dict[tuple[Any, ...], dict[str, str]]:
        return {}

    def _columns(self, keys: tuple[Any, ...]) -> dict[str, str]:
        if keys not in self._columns_by_keys:
            found = {role.name: find_column(keys, role, self.settings.columns) for role in self.roles}
            columns = {role: column for role, column in found.items() if column is not None}
            self.check_columns(columns)
            if len(self._columns_by_keys) > _MOST_KEYS_KEPT:
                self._columns_by_keys.clear()
            self._columns_by_keys[keys] = columns
        return self._columns_by_keys[keys]

    def _checked(self, number: int, given: Any, keywords: Row) -> Row:
        """The row under its roles' names. A field given as a keyword of the call overrules the row's own."""
        labels = self.settings.labels
        given = {"text": given} if isinstance(given, str) else given
        columns = self._columns(tuple(given)) if isinstance(given, Mapping) else {}
        row: Row = {}
        for role in self.roles:
            value = keywords.get(role.name, given[columns[role.name]] if role.name in columns else None)
            name = columns.get(role.name) or self.settings.columns.get(role.name, role.name)
            is_left_out = role.name in self.optional_roles and is_blank(value)
            if is_left_out:
                value = ""
            if role.name == self.label_role and isinstance(value, Real) and not is_missing(value):
                value = str(value)
            if not isinstance(value, str):
                fault = "is missing" if is_missing(value) else f"must be a string, not {type(value).__name__}"
                example = {self.settings.columns.get(each.name, each.name): "..." for each in self.roles}
                raise ValueError(f"Row {number}: {name!r} {fault}. Give each row as {example}.")
            if len(value) > LONGEST_TEXT:
                raise ValueError(f"Row {number}: {name!r} {TOO_LONG}. Split it.")
            if role.name == self.label_role and labels and has_text(row) and not is_left_out:
                if (label := match_label(value, labels)) is None:
                    raise ValueError(
                        f"Row {number}: {name!r} is {value!r}, and the model knows only {', '.join(labels)}."
                    )
                value = label
            row[role.name] = value
        return row
