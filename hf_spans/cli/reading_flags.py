"""The flags that say how to read a file."""

import argparse
from typing import Any

from hf_spans.cli.running import given

_ROLES = (
    "text",
    "query",
    "answer",
    "start",
    "end",
    "second_text",
    "second_answer",
    "words",
    "tags",
    "spans",
    "label",
    "id",
)


def layout_flags() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(add_help=False)
    parser.add_argument("--encoding", help="such as cp1252 or gbk; by default, found from the file")
    parser.add_argument("--delimiter", help="such as ';' or tab; by default, found from the file")
    parser.add_argument("--header_row", type=int, metavar="N", help="the row with the columns' names, from 1")
    parser.add_argument("--column_names", nargs="+", metavar="NAME", help="for a file with no header")
    parser.add_argument("--sheet", metavar="NAME", help="of an xlsx file that has several")
    return parser


def layout_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The parsed flags that say how a file is laid out, as keywords for `read_table`."""
    return given(flags, "encoding", "delimiter", "header_row", "column_names", "sheet")


def reading_flags() -> argparse.ArgumentParser:
    parser = layout_flags()
    for role in _ROLES:
        parser.add_argument(f"--{role}_column", metavar="NAME", help=f"the {role} column, if it has no usual name")
    parser.add_argument("--skip_bad_rows", action="store_true", help="report bad rows and go on without them")
    return parser


def reading_options(flags: argparse.Namespace) -> dict[str, Any]:
    """The parsed flags that concern reading, as keywords for `load_rows`."""
    columns = {role: column for role in _ROLES if (column := getattr(flags, f"{role}_column"))}
    return {"columns": columns, "skip_bad_rows": flags.skip_bad_rows, **layout_options(flags)}
