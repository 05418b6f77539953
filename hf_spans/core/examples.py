"""From a user's file to checked rows."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Literal

from hf_spans.core.garbage import rare_collections
from hf_spans.core.registry import get_task
from hf_spans.core.task import Task
from hf_spans.data.cells import as_text
from hf_spans.data.columns import ID, Role, assign_columns, find_column
from hf_spans.data.labels import infer_labels, match_label
from hf_spans.data.problems import BadRowsError, DataError, RowProblems, count
from hf_spans.data.reading import read_table
from hf_spans.data.rows import TEXT_ROLES, Examples, Row, has_text, rows_by_role
from hf_spans.data.table import Table

logger = logging.getLogger(__name__)


@rare_collections()
def load_rows(
    task: str,
    data: Any,
    purpose: Literal["train", "evaluate", "predict"] = "train",
    *,
    like: Any = None,
    labels: Sequence[str] | None = None,
    targets: Sequence[str] | None = None,
    columns: Mapping[str, str] | None = None,
    skip_bad_rows: bool = False,
    **layout: Any,
) -> Examples:
    """Read and check a file, URL, Hub dataset, DataFrame, Dataset or list of dicts.

    One `DataError` lists every bad row.

    Args:
        purpose: Rows to train on lose the empty ones. Rows to train on or to score are joined where they differ
            only in their answers. Rows to predict need no targets and are all kept: an empty or
            skipped one has its text blanked, so that it gets an empty result.
        like: The training rows, or a model's config, whose columns and labels these rows share.
        labels: The values that a label may take. By default, those that the training rows show.
        targets: The aspects, where the file's own columns should not decide.
        columns: The column for a role, where its name is not a usual one: `{"text": "body"}`.
        skip_bad_rows: Report bad rows and go on without them.
        layout: The options of `read_table`, such as `encoding` or `sheet`.

    ```python
    rows = load_rows("span-extraction", "train.csv", labels=["negative", "neutral", "positive"])
    ```
    """
    if isinstance(data, Examples):
        return data
    definition = get_task(task)
    table = read_table(data, purpose=purpose, **layout)
    table, hub_id = replace(table, frame=table.with_class_names()), table.hub_id
    chosen, trained_on = columns or {}, like.columns if like else {}
    targets = list(targets or (like.targets if like else []))
    if purpose != "predict":
        inputs = _find_columns(definition, table, "predict", chosen, trained_on)[1] if definition.targets_name else {}
        free = [name for name in table.frame if name not in inputs.values()]
        table, targets = definition.gather_targets(table, free, targets, {**trained_on, **chosen})
    roles, assigned = _find_columns(definition, table, purpose, chosen, trained_on)
    problems = RowProblems()
    rows = rows_by_role(table, roles, assigned, problems)
    definition.read_texts(rows, assigned, problems)

    # A text with an empty label beside it is a fault where it should teach or score, and an empty result otherwise.
    label_role = definition.pipeline.label_role
    filled = [row for row in rows if has_text(row) and (purpose != "predict" or row.get(label_role, "-").strip())]
    if labels is None:
        labels = (
            like.labels if like else definition.find_labels(Examples(table.name, filled, assigned, [], {}, targets))
        )
    for what, names in ("labels", labels), (definition.targets_name, targets):
        if purpose == "train" and len(names) > definition.most_labels:
            raise DataError(
                f"{table.name} has {len(names):,} {what}, and the limit for {task} is {definition.most_labels:,}. "
                "Check that the right column holds them."
            )
    counts = {"empty": len(rows) - len(filled) + table.blank_rows}
    if labels and label_role and not like and label_role not in assigned:
        raise DataError(
            f"{table.name} has no column for the labels {', '.join(labels)}. Name it with --{label_role}_column."
        )
    if purpose == "train" and label_role and not like and label_role not in assigned:
        _suggest_columns(table, label_role, assigned)
    if label_role in assigned:
        _check_labels(filled, definition, assigned[label_role], labels, purpose, problems)
    if purpose != "predict":
        labelled = Examples(table.name, filled if purpose == "train" else rows, assigned, list(labels), {}, targets)
        counts |= definition.check_targets(labelled, problems, purpose == "train")

    bad = problems.row_numbers
    counts["skipped"] = len(bad)
    if bad and not skip_bad_rows:
        raise BadRowsError(
            f"{table.name} has {count(len(bad), 'bad row')}:\n{problems}\n"
            "Mend the file, or pass --skip_bad_rows to go on without such rows."
        )
    if bad:
        logger.warning(f"{table.name}: skipping {count(len(bad), 'bad row')}:\n{problems}")

    if counts["empty"] and purpose == "predict":
        logger.warning(f"{table.name}: {count(counts['empty'], 'row')} with nothing to answer, for an empty cell.")

    usable = {row["row"] for row in filled} - bad
    if purpose != "predict" and not usable:
        raise DataError(f"{table.name} has no row with a text and a label that can be used.\n{problems}".strip())
    if purpose == "predict":
        rows = [row if row["row"] in usable else row | {role: "" for role in TEXT_ROLES if role in row} for row in rows]
    else:
        kept = [row for row in rows if row["row"] in usable or (purpose == "evaluate" and row["row"] not in bad)]
        rows = definition.join_references(kept, assigned)
        counts["further_references"] = len(kept) - len(rows)
    return Examples(table.name, rows, assigned, list(labels), counts, targets, hub_id)


def _find_columns(
    task: Task, table: Table, purpose: str, chosen: Mapping[str, str], trained_on: Mapping[str, str]
) -> tuple[tuple[Role, ...], dict[str, str]]:
    names = list(table.frame)
    free = [name for name in names if name not in chosen.values()]
    inputs, targets = task.roles(
        trained_on, lambda role: role.name in chosen or bool(find_column(free, role, trained_on)), purpose != "predict"
    )
    if purpose != "predict" and (unused := chosen.keys() - {role.name for role in (*inputs, *targets, ID)}):
        raise DataError(
            f"--{min(unused)}_column has no use here: {table.name} is read as "
            f"{', '.join(role.name for role in (*inputs, *targets))}."
        )
    roles = inputs if purpose == "predict" else (*inputs, *targets)
    return roles, assign_columns(table.name, names, roles, chosen, trained_on)


def _suggest_columns(table: Table, role: str, assigned: Mapping[str, str]) -> None:
    """An optional input under a name of the user's own would go unread, and the model would have to guess it."""
    unread = (name for name in table.frame if name not in assigned.values())
    if likely := [repr(name) for name in unread if len(infer_labels(map(as_text, table.frame[name]))) > 1]:
        logger.warning(f"{table.name}: if {' or '.join(likely)} says what to find, name it with --{role}_column.")


def _check_labels(
    rows: list[Row], task: Task, column: str, labels: Sequence[str], purpose: str, problems: RowProblems
) -> None:
    """Give each row its label's usual spelling, or report it."""
    mend = f"Use one of {', '.join(labels)}" if labels else "Fill it in"
    for row in rows:
        value = row[task.pipeline.label_role]
        if not value.strip():
            problems.add(row["row"], f"{column!r} is empty", mend)
        elif label := match_label(value, labels):
            row[task.pipeline.label_role] = label
        elif labels:
            declare = ", or list it with them under --labels" if purpose == "train" else ""
            problems.add(row["row"], f"{value!r} is an unknown {column}", mend + declare)
