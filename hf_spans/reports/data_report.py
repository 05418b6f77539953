"""What `check` found in a file, for the terminal and as a page."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from hf_spans.data.saving import write_file
from hf_spans.reports.pages import check_replaceable, render

_MOST_IN_A_TERMINAL, _MOST_ON_A_PAGE = 25, 200


class Lengths(NamedTuple):
    median: int
    longest: int
    bins: list[int]


class LabelFigures(NamedTuple):
    name: str
    rows: int
    texts: Lengths
    spans: Lengths | None


@dataclass
class DataReport:
    """`counts` has the number of rows behind each of the `findings`, by name. `labels` has the commonest first."""

    name: str
    task: str
    summary: str
    columns: dict[str, str]
    labels: list[LabelFigures]
    counts: dict[str, int]
    has_bad_rows: bool
    findings: list[str]
    command: str

    @property
    def has_spans(self) -> bool:
        return any(label.spans for label in self.labels)

    def save(self, path: str | Path) -> None:
        check_replaceable(Path(path))
        write_file(render("data_report.html", title=self.name, report=self, most_labels=_MOST_ON_A_PAGE), Path(path))

    def print(self) -> None:
        console = Console(highlight=False, markup=False, emoji=False)
        console.print(f"{self.name}: {self.summary}", soft_wrap=True)
        console.print("Columns: " + ", ".join(f"{role} from {name!r}" for role, name in self.columns.items()) + ".")
        headings = ["label", "rows", "text length", *(["span length"] if self.has_spans else [])]
        more = len(self.labels) - _MOST_IN_A_TERMINAL
        caption = "Characters: median (longest)." + (f" {more:,} rarer labels are not shown." if more > 0 else "")
        table = Table(*headings, box=box.SIMPLE_HEAD, caption=caption)
        for name, rows, *lengths in self.labels[:_MOST_IN_A_TERMINAL]:
            table.add_row(Text(name), f"{rows:,}", *(f"{own.median:,} ({own.longest:,})" for own in lengths if own))
        console.print(table)
        for line in [*(f"- {finding}" for finding in self.findings), "", "To train:", f"  {self.command}"]:
            console.print(line, soft_wrap=True)
