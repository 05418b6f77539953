"""Each row's labels, however the table gives them."""

import logging
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from hf_spans.data.cells import is_list, unflattened
from hf_spans.data.columns import Role, find_column
from hf_spans.data.labels import commonest_spellings, label_text, match_label
from hf_spans.data.problems import DataError, RowProblems, count, list_rows, some
from hf_spans.data.rows import Examples, Row
from hf_spans.data.table import Table
from hf_spans.tasks.classification.skew import count_labels

logger = logging.getLogger(__name__)

LABEL = Role("label", ("label", "labels", "class", "category", "target", "sentiment", "tags"), is_nested=True)
_YES, _NO = ("1", "True", "true", "TRUE"), ("0", "False", "false", "FALSE")
_SEPARATOR = re.compile(r"\s*[,;|]\s*")
_FEWEST_ROWS_TO_SUSPECT = 50


def with_labels_gathered(table: Table, free: Sequence[str], named: Mapping[str, str]) -> Table:
    """Where no column holds the labels, columns of 0 and 1, one a label, become one column of lists."""
    frame = table.frame
    if not find_column(free, LABEL, named):
        cells = {name: list(map(label_text, frame[name])) for name in free}
        flags = [name for name, own in cells.items() if sum(cell in _YES + _NO for cell in own) > len(own) / 2]
        if len(flags) > 1:
            logger.warning(f"{table.name}: the columns {some(flags)} are the labels. --label_column names another.")
            by_row = zip(*(cells[name] for name in flags), strict=True)
            frame = frame.assign(label=[_marked(flags, own) for own in by_row])
    return replace(table, frame=frame)


def find_labels(rows: Sequence[Row]) -> list[str]:
    return sorted(commonest_spellings(label for own in _as_lists(rows, []) for label in own or ()).values())


def check_targets(examples: Examples, problems: RowProblems, teaches: bool) -> dict[str, int]:
    """Give each row its `label` as a list. In rows that only score, one that the model lacks stays, as a miss."""
    rows, labels, known = examples.rows, examples.labels, set(examples.labels)
    for row, given in zip(rows, _as_lists(rows, labels), strict=True):
        if given is None:
            problems.add(
                row["row"],
                f"{examples.columns['label']!r} is empty",
                "Fill it in, with [] for no label, or 0 or 1 in a label's own column",
            )
        matched = (each if each in known else match_label(each, labels) or each for each in given or ())
        row["label"] = list(dict.fromkeys(matched))
        for label in row["label"] if teaches else ():
            if label not in known:
                problems.add(row["row"], f"{label!r} is an unknown label", f"Use one of {some(labels)}")
    counts = count_labels(rows)
    if not teaches:
        if unknown := [label for label in counts if label not in known]:
            logger.warning(f"{examples.name}: the model has no label {some(unknown)}, so those count as missed.")
        return {"unknown_labels": sum(counts[label] for label in unknown)}
    lone = [label for label, times in counts.items() if times == 1]
    if len(labels) < 2:
        raise DataError(f"{examples.name} has fewer than two labels, so there is nothing to tell apart.")
    if len(rows) >= _FEWEST_ROWS_TO_SUSPECT and len(lone) > counts.total() / 2:
        raise DataError(f"{examples.name}: most of {examples.columns['label']!r} occur once. Name the --label_column.")
    others = {row["row"] for row in rows if len(row["label"]) != 1} - problems.row_numbers
    if 0 < len(others) < len(rows) / 10:
        logger.warning(f"{examples.name}, {list_rows(others)}: not just one label, so the model will be multi-label.")
    if lone:
        logger.warning(f"{examples.name}: {count(len(lone), 'label')} with one row, too few to learn: {some(lone)}.")
    return {"labels_with_one_row": len(lone)}


def _marked(names: Sequence[str], cells: Sequence[str | None]) -> list[str] | None:
    """None, which makes the row a bad one, where a cell says neither yes nor no."""
    is_clear = all(cell in _YES + _NO for cell in cells)
    return [name for name, cell in zip(names, cells, strict=True) if cell in _YES] if is_clear else None


def _as_lists(rows: Sequence[Row], known: Sequence[str]) -> list[list[str] | None]:
    """None for a blank. `a, b` is two labels if most such parts also stand alone or in other company."""
    cells = [unflattened(row["label"]) for row in rows]
    spelled = {text for cell in cells if not is_list(cell) and (text := label_text(cell))}
    parts = Counter(part for text in {*spelled, *known} for part in _SEPARATOR.split(text))
    joined = [text for text in spelled if _SEPARATOR.search(text)]
    is_split = (
        not {*joined} & {*known}
        and sum(all(parts[part] > 1 for part in _SEPARATOR.split(text)) for text in joined) > len(joined) / 2
    )

    def listed(cell: Any) -> list[str] | None:
        if is_list(cell):
            return list(filter(None, map(label_text, cell)))
        text = label_text(cell)
        return None if text is None else list(filter(None, _SEPARATOR.split(text))) if is_split else [text]

    return list(map(listed, cells))
