"""A prompt that answers line by line."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from rich.console import Console

from hf_spans.data.rows import Row
from hf_spans.reports.highlights import highlighted


def answer_lines(pipeline: Any) -> None:
    """Answers are coloured on a terminal, and JSON lines anywhere else."""
    for row in _rows({role.name: pipeline.settings.columns.get(role.name, role.name) for role in pipeline.roles}):
        try:
            result = pipeline(row)
        except ValueError as error:
            print(f"error: {str(error).removeprefix('Row 0: ')}", file=sys.stderr)
            if not sys.stdin.isatty():  # Later answers would stand beside the wrong lines.
                sys.exit(1)
            continue
        if sys.stdout.isatty():
            Console().print(highlighted(row, pipeline.highlights(row, result)))
        else:
            print(json.dumps(result, ensure_ascii=False), flush=True)


def _rows(fields: dict[str, str]) -> Iterator[Row]:
    """A line for each field, until `exit` or the end of the input."""
    if is_typed := sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  It gives `input` editing and history.
        print("Type exit to stop.", file=sys.stderr)
    while True:
        row = {}
        for field, name in fields.items():
            try:
                row[field] = input(f"{name}> " if is_typed and sys.stdout.isatty() else "")
            except EOFError:
                return
            if row[field].strip() == "exit":
                return
        yield row
