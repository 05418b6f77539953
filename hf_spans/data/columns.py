"""Which column plays which role."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from hf_spans.data.problems import DataError, some


class Role(NamedTuple):
    """A field that a task reads, and the column names that stand for it without a flag, in order of preference."""

    name: str
    usual_columns: tuple[str, ...]
    is_nested: bool = False  # Its cells may hold lists or objects, and are passed on as they are.


TEXT = Role("text", ("text", "context", "tweet", "sentence", "review", "content"))
ID = Role("id", ("id", "text_id", "tweet_id"))


def _plain(column: object) -> str:
    return re.sub(r"[\s_-]", "", str(column)).casefold()


def find_column(columns: Iterable[str], role: Role, trained_on: Mapping[str, str]) -> str | None:
    """The column for a role: the one a model was trained on, or a usual one. Case, spaces and `_` do not matter."""
    columns, by_plain_name = list(columns), {}  # type: ignore[var-annotated]
    for column in columns:
        by_plain_name.setdefault(_plain(column), column)
    for wanted in (trained_on.get(role.name, role.name), *role.usual_columns):
        if _plain(wanted) in by_plain_name:
            return wanted if wanted in columns else by_plain_name[_plain(wanted)]
    return None


def assign_columns(
    source: str,
    columns: Sequence[str],
    roles: Sequence[Role],
    chosen: Mapping[str, str] | None = None,
    trained_on: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Map each role to a column, or raise an error that names every role left without one. An id is optional."""
    chosen = chosen or {}
    assigned: dict[str, str] = {}
    missing = []
    for role in (*roles, ID):
        if role.name in chosen:
            column = find_column(columns, Role(chosen[role.name], ()), {})
            fault = f"there is no column {chosen[role.name]!r}. Correct --{role.name}_column."
        else:
            taken = {*assigned.values(), *chosen.values()}
            column = find_column([name for name in columns if name not in taken], role, trained_on or {})
            fault = (
                f"no {role.name} column. Call it {' or '.join(role.usual_columns)}, "
                f"or say which it is with --{role.name}_column NAME."
            )
        if column is not None:
            assigned[role.name] = column
        elif role != ID or role.name in chosen:
            missing.append(f"\n  {fault}")
    if missing and not find_column(columns, TEXT, trained_on or {}):
        missing.append(
            "\n  If those are not its header, pass --header_row N, or with no header --column_names text ..."
        )
    if missing:
        raise DataError(
            f"{source} has the columns {some([repr(str(name)[:60]) for name in columns], 40)}:{''.join(missing)}"
        )
    return assigned
