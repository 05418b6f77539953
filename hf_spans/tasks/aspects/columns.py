"""Which columns are aspects, and each row's label for each."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from hf_spans.data.cells import unflattened
from hf_spans.data.columns import Role, find_column
from hf_spans.data.labels import infer_labels, label_text, match_label
from hf_spans.data.problems import DataError, RowProblems
from hf_spans.data.rows import Examples, Row
from hf_spans.data.table import Table

logger = logging.getLogger(__name__)

ASPECTS = Role("aspects", ("aspects",), is_nested=True)
NOT_MENTIONED = "not mentioned"  # What an aspect gets where a row's own list of aspects leaves it out.
_NAMES_FOR_NOT_MENTIONED = (NOT_MENTIONED, "not_mentioned", "unmentioned", "absent", "none", "n/a", "na", "未提及")
_MOST_VALUES_IN_AN_ASPECT = 12


def not_mentioned_among(labels: Sequence[str]) -> str | None:
    """By its usual names, or AI Challenger's -2, unless a 2 shows that to be one end of a scale."""
    names = [*_NAMES_FOR_NOT_MENTIONED, *([] if "2" in labels else ["-2"])]
    return next(filter(None, (match_label(name, labels) for name in names)), None)


def with_aspects_gathered(table: Table, free: Sequence[str], aspects: Sequence[str]) -> tuple[Table, list[str]]:
    """The table with a column `aspects` that maps each aspect to its cell, and the aspects' names.

    It may have that column already, as SemEval's XML gives it. Otherwise each aspect has one of the `free` columns.
    """
    frame = table.frame
    if column := find_column(free, ASPECTS, {}):
        cells = [unflattened(cell) for cell in frame[column]]
        named = {name for cell in cells if isinstance(cell, Mapping) for name in cell}
        return replace(table, frame=frame.assign(**{column: cells})), list(aspects or sorted(map(str, named)))
    aspects = aspects or [str(name).strip() for name in _infer_aspects(table, free)]
    columns = {name: name if name in free else find_column(free, Role(name, ()), {}) for name in aspects}
    if missing := [name for name, column in columns.items() if column is None]:
        raise DataError(f"{table.name}: the header has no column for the aspect {', '.join(map(repr, missing))}.")
    values = {label_text(cell) for column in columns.values() for cell in frame[column]} | {None}
    for name in free:
        if name not in columns.values() and {None} != set(map(label_text, frame[name])) <= values:
            logger.warning(f"{table.name}: {name!r} holds labels too, and is not one of the model's aspects.")
    gathered = [
        {name: label_text(cell) or "" for name, cell in zip(aspects, cells, strict=True)}
        for cells in frame[list(columns.values())].itertuples(index=False)
    ]
    return replace(table, frame=frame.assign(aspects=gathered)), list(aspects)


def find_labels(rows: Sequence[Row], aspects: Sequence[str]) -> list[str]:
    given = [row["aspects"] for row in rows if isinstance(row["aspects"], Mapping)]
    labels = infer_labels(label_text(cell) or "" for own in given for cell in own.values())
    leaves_some_out = any(own.get(name) is None for own in given for name in aspects)
    return [*labels, NOT_MENTIONED] if leaves_some_out and not not_mentioned_among(labels) else labels


def check_targets(examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
    """Give each row a label, or None for an empty cell, under every aspect. Returns the count of empty cells."""
    labels, aspects = examples.labels, examples.targets
    if len(labels) < 2:
        raise DataError(f"{examples.name} shows fewer than two labels that recur. List them with --labels.")
    absent = not_mentioned_among(labels) or NOT_MENTIONED
    mend = f"Use one of {', '.join(labels)}, or list it with them under --labels when you train"
    empty_cells = 0
    for row in examples.rows:
        given, row["aspects"] = row["aspects"], {}
        if not isinstance(given, Mapping):
            problems.add(row["row"], "'aspects' is not an object", 'Write it as {"food": "positive"}')
            continue
        for name in given.keys() - set(aspects):
            if given[name] is not None:
                problems.add(row["row"], f"{name!r} is an unknown aspect", f"Use one of {', '.join(aspects)}")
        for name in aspects:
            value = absent if given.get(name) is None else label_text(given[name])
            row["aspects"][name] = value and match_label(value, labels)
            empty_cells += value is None
            if value is not None and row["aspects"][name] is None:
                problems.add(row["row"], f"{value!r} under {name!r} is an unknown label", mend)
    if teaches and absent not in labels and empty_cells > len(examples.rows) * len(aspects) / 2:
        raise DataError(
            f"{examples.name}: most cells are empty, and no label means not mentioned, so a model would find every "
            "aspect in every text. If that is what an empty cell means, write none in it. If it means unknown, "
            f"pass --labels {' '.join(labels)} none."
        )
    return {"empty_cells": empty_cells}


def _infer_aspects(table: Table, free: Sequence[str]) -> list[str]:
    """The columns that mostly hold values which most such columns share. A date, a city or a rating does not."""
    cells = {name: Counter((label_text(cell) or "").casefold() for cell in table.frame[name]) for name in free}
    filled = {name: own - Counter({"": own[""]}) for name, own in cells.items()}
    few = {name: own for name, own in filled.items() if 0 < len(own) <= _MOST_VALUES_IN_AN_ASPECT}
    columns_with = Counter(value for own in few.values() for value in own)
    most = max(columns_with.values(), default=0)
    shared = {value for value, columns in columns_with.items() if columns > most / 2}
    commonest = max(shared, key=lambda value: sum(own[value] for own in few.values()), default=None)
    aspects = [
        name
        for name, own in few.items()
        if sum(own[value] for value in shared) >= own.total() / 2
        and (commonest in own or len(shared & own.keys()) > len(shared) / 2)
    ]
    if most == 1 and len(few) > 1:
        raise DataError(f"{table.name}: {' and '.join(few)} share no labels. Name the aspects with --aspects.")
    if not aspects:
        raise DataError(
            f"{table.name} has the columns {', '.join(map(repr, table.frame))}, and none holds an aspect's labels. "
            "Give each aspect a column, or name them with --aspects."
        )
    if others := [name for name in free if name not in aspects]:
        logger.warning(f"{table.name}: not taken for aspects: {', '.join(map(str, others))}. --aspects names the list.")
    return aspects
