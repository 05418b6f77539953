"""Scores as tables in the terminal."""

from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hf_spans.data.problems import count

_MOST_PARTS = 60  # A longer table is left to metrics.json.


def print_scores(metrics: dict[str, Any]) -> None:
    """For each split of metrics.json, a table with a column for each label and a line for each decoding and fold."""
    for split, summary in reversed(metrics["splits"].items()):
        labels = list(summary.get("by_label", {}))
        table = Table(title=f"{metrics['metric']}, {split}, {summary['rows']:,} rows", box=box.SIMPLE_HEAD)
        folds = summary.get("by_fold", {})
        for heading in ["decoding", *(["fold"] if folds else []), *labels, "all"]:
            table.add_column(Text(heading), overflow="fold")  # As Text, a label is never read as markup.
        for decoding in summary["scores"]:
            for fold, part in [*folds.items(), ("all", summary)]:
                cells = [part["by_label"].get(label) for label in labels] + [part]
                scores = [f"{cell['scores'][decoding]:.4f}" if cell else "-" for cell in cells]
                style = "bold" if part is summary and decoding == metrics["decoding"] else None
                table.add_row(decoding, *([fold] if folds else []), *scores, style=style)
            if folds:
                table.add_section()
        for name, parts in summary["details"].items():
            if name.startswith("by_") and split == metrics["scored_on"] and len(parts) <= _MOST_PARTS:
                Console().print(_by_part(name.removeprefix("by_"), metrics["metric"], parts))
        Console().print(table)
        if others := [f"{name} {own:.4f}" for name, own in summary["details"].items() if isinstance(own, float)]:
            Console().print(Text(", ".join(others) + "\n"))
    if (calibration := metrics["calibration"]) and calibration["settings"]:
        settings = ", ".join(
            name if isinstance(value, list) else f"{name} {value:.3g}"
            for name, value in calibration["settings"].items()
        )
        errors = f"{calibration['error_before']:.3f} before, {calibration['error_after']:.3f} after"
        Console().print(Text(f"Fitted on {calibration['rows']:,} rows: {settings}. Calibration error {errors}."))


def print_errors(errors: list[dict[str, Any]]) -> None:
    table = Table(title=count(len(errors), "wrong row"), box=box.SIMPLE_HEAD, show_lines=True)
    for heading in errors[0] if errors else ():
        table.add_column(heading, overflow="fold")
    for error in errors:
        table.add_row(*(Text("\n".join(cell) if isinstance(cell, list) else str(cell)) for cell in error.values()))
    Console().print(table)


def _by_part(heading: str, metric: str, parts: dict[str, Any]) -> Table:
    """Each part has its score, or several by name."""
    named = {part: own if isinstance(own, dict) else {metric: own} for part, own in parts.items()}
    table = Table(heading, *next(iter(named.values()), ()), box=box.SIMPLE_HEAD)
    for part, own in named.items():
        table.add_row(Text(part), *(f"{each:,}" if isinstance(each, int) else f"{each:.4f}" for each in own.values()))
    return table
