"""The base pipeline: any shape of input in, results out in the same shape and order."""

import inspect
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from functools import lru_cache
from itertools import islice
from typing import Any, ClassVar

import pandas as pd
from transformers import Pipeline

from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.core.registry import untrained_message
from hf_spans.data.columns import Role, find_column
from hf_spans.data.labels import match_label
from hf_spans.data.reading import is_missing
from hf_spans.data.rows import Row

Result = dict[str, Any]
Decodings = dict[str, list[Result]]  # A result for each row, under the name of each way to decode it.

# Rows that are sorted and batched together. A stream takes fewer, so that its first results come soon.
_CHUNK_ROWS = 2048
_STREAM_CHUNK_ROWS = 128


class SpansPipeline(Pipeline):
    """Its `preprocess`, `_forward` and `postprocess` each take many rows, where a stock pipeline's take one."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    roles: ClassVar[tuple[Role, ...]]
    label_role: ClassVar[str | None] = None  # The input, if any, that must be one of the model's labels.
    # The named ways to decode a model's output, as options of `postprocess`. The first is the default.
    decodings: ClassVar[dict[str, dict[str, Any]]]

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if not isinstance(model, SpansPreTrainedModel):
            raise ValueError(untrained_message(model.name_or_path or type(model).__name__, kwargs.get("task", "TASK")))
        kwargs.pop("local_files_only", None)
        super().__init__(model.eval(), *args, **kwargs)

    def __call__(self, inputs: Any = None, **kwargs: Any) -> Any:
        if self._columns(tuple(kwargs)):
            kwargs = kwargs if inputs is None else {"text": inputs, **kwargs}
            inputs = self._rows_from_keywords(kwargs)
        if isinstance(inputs, pd.DataFrame):
            inputs = inputs.to_dict("records")
        if isinstance(inputs, pd.Series) and "text" in self._columns(tuple(inputs.index)):
            inputs = inputs.to_dict()  # One row, as DataFrame.apply passes it.
        if isinstance(inputs, str | Mapping) or not isinstance(inputs, Iterable):
            return next(self._results([inputs], 1, kwargs))
        if isinstance(inputs, Sized):
            return list(self._results(inputs, _CHUNK_ROWS, kwargs))
        return self._results(inputs, _STREAM_CHUNK_ROWS, kwargs)

    def decode_all(self, rows: Sequence[Row]) -> Decodings:
        """Checked rows in every named decoding, for one pass of the model."""
        decoded: Decodings = {name: [] for name in self.decodings}
        for chunk in _chunks(rows, _CHUNK_ROWS):
            outputs = self._forward(self.preprocess(chunk, **self._preprocess_params), **self._forward_params)
            for name, options in self.decodings.items():
                decoded[name] += self.postprocess(outputs, **options)
        return decoded

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        """Hand each option to the step that has it as a keyword-only parameter."""
        names = [inspect.getfullargspec(step).kwonlyargs for step in (self.preprocess, self._forward, self.postprocess)]
        known = [name for step_names in names for name in step_names]
        if unknown := kwargs.keys() - known:
            raise TypeError(f"Unknown option {', '.join(sorted(unknown))}. The options are {', '.join(known)}.")
        return tuple({name: kwargs[name] for name in step_names if name in kwargs} for step_names in names)

    def _results(self, inputs: Iterable[Any], chunk_rows: int, options: dict[str, Any]) -> Iterator[Any]:
        before, during, after = self._sanitize_parameters(**options)
        before, after = self._preprocess_params | before, self._postprocess_params | after
        during = {"batch_size": self._batch_size} | during
        rows = (self._checked(number, row) for number, row in enumerate(inputs))
        for chunk in _chunks(rows, chunk_rows):
            yield from self.postprocess(self._forward(self.preprocess(chunk, **before), **during), **after)

    def _columns(self, keys: tuple[Any, ...]) -> dict[str, str]:
        return _columns_among(keys, self.roles, tuple(self.model.config.columns.items()))

    def _rows_from_keywords(self, kwargs: dict[str, Any]) -> Any:
        """Take the fields out of `pipe(text=..., query=...)`. Beside a list, a single value serves every row."""
        fields = {key: kwargs.pop(key) for key in self._columns(tuple(kwargs)).values()}
        lists = {key: list(value) for key, value in fields.items() if pd.api.types.is_list_like(value)}
        if len({len(values) for values in lists.values()}) > 1:
            raise ValueError(f"{' and '.join(lists)} must have the same length.")
        rows = [fields | dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]
        return rows if lists else fields

    def _checked(self, number: int, given: Any) -> Row:
        config = self.model.config
        given = {"text": given} if isinstance(given, str) else given
        columns = self._columns(tuple(given)) if isinstance(given, Mapping) else {}
        row: Row = {}
        for role in self.roles:
            value = given[columns[role.name]] if role.name in columns else None
            if role.name == self.label_role and isinstance(value, int):
                value = str(value)
            if not isinstance(value, str):
                fault = "is missing" if is_missing(value) else f"must be a string, not {type(value).__name__}"
                example = {config.columns.get(each.name, each.name): "..." for each in self.roles}
                name = columns.get(role.name, config.columns.get(role.name, role.name))
                raise ValueError(f"Row {number}: {name!r} {fault}. Give each row as {example}.")
            if role.name == self.label_role and config.labels and row["text"].strip():
                if (label := match_label(value, config.labels)) is None:
                    raise ValueError(
                        f"Row {number}: {columns[role.name]!r} is {value!r}, and the model knows only "
                        f"{', '.join(config.labels)}."
                    )
                value = label
            row[role.name] = value
        return row


@lru_cache(maxsize=64)
def _columns_among(keys: tuple[Any, ...], roles: tuple[Role, ...], trained_on: tuple[Any, ...]) -> dict[str, str]:
    # A role's own name wins, so that a caller's "query" is not overruled by a "sentiment" beside it.
    found = {role.name: role.name if role.name in keys else find_column(keys, role, dict(trained_on)) for role in roles}
    return {role: column for role, column in found.items() if column is not None}


def _chunks(rows: Iterable[Row], size: int) -> Iterator[list[Row]]:
    remaining = iter(rows)
    while chunk := list(islice(remaining, size)):
        yield chunk
