"""A row's texts with their spans in colour, for a terminal or as HTML."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any, Self

from rich.text import Text

from hf_spans.core.pipeline import Highlight
from hf_spans.data.rows import TEXT_ROLES, Row
from hf_spans.data.saving import write_file
from hf_spans.data.sheets import Coloured
from hf_spans.reports.pages import check_replaceable, render

_COLOURS = ("yellow", "cyan", "green", "magenta", "red", "blue")
_FONT_COLOURS = ("C2410C", "1D4ED8", "15803D", "A21CAF", "B91C1C", "0E7490")
_PAGE_COLOURS = ("#fde68a", "#a5f3fc", "#bbf7d0", "#f5d0fe", "#fecaca", "#bfdbfe", "#fed7aa", "#ddd6fe")


def highlighted(row: Row, highlights: Sequence[Highlight]) -> Text:
    """The texts, then a line for each span. Spans with one label share a colour."""
    labels = dict.fromkeys(each.label for each in highlights)
    styles = {label: f"black on {colour}" for label, colour in zip(labels, cycle(_COLOURS))}
    texts = {role: Text(row[role]) for role in TEXT_ROLES if role in row}
    lines = []
    for role, start, end, label, score in highlights:
        texts[role].stylize(styles[label], start, end)
        lines.append(
            Text.assemble(
                "  ",
                (label, styles[label]),
                f" {row[role][start:end]}".rstrip() + " ",
                ("" if score is None else f"{score:.2f}", "dim"),
            )
        )
    return Text("\n").join([*texts.values(), *(lines or [Text("  nothing found", "dim")])])


@dataclass
class Highlighted:
    """Rows with their highlights. A notebook displays it."""

    rows: list[tuple[Row, list[Highlight]]]

    @classmethod
    def of(cls, pipeline: Any, rows: Sequence[Row], results: Iterable[Any]) -> Self:
        return cls([(row, pipeline.highlights(row, result)) for row, result in zip(rows, results, strict=True)])

    def html(self, template: str = "results.html") -> str:
        labels = dict.fromkeys(mark.label for _, marks in self.rows for mark in marks)
        rows = [
            {
                "query": row.get("query"),
                "texts": [_stretches(row, role, marks) for role in TEXT_ROLES if role in row],
                "marks": [mark for mark in marks if mark.label],
            }
            for row, marks in self.rows
        ]
        return render(template, title="Results", rows=rows, colours=dict(zip(labels, cycle(_PAGE_COLOURS))))

    def save(self, path: str | Path) -> None:
        check_replaceable(Path(path))
        write_file(self.html("page.html"), Path(path))

    def _repr_html_(self) -> str:
        return f'<div class="tex2jax_ignore mathjax_ignore">{self.html()}</div>'  # Or `$5 or $6` would be a formula.


def coloured_cell(role: str, colours: dict[str, str], cell: Any, row: Row, marks: Sequence[Highlight]) -> Any:
    """A sheet's cell with the spans of its text in colour. `colours` gains each new label's."""
    for mark in marks:
        colours.setdefault(mark.label, _FONT_COLOURS[len(colours) % len(_FONT_COLOURS)])
    parts = [(text, colours[over[0].label] if over else None) for text, over in _stretches(row, role, marks)]
    return Coloured(parts) if isinstance(cell, str) and cell == row[role] and any(own for _, own in parts) else cell


def _stretches(row: Row, role: str, marks: Sequence[Highlight]) -> list[tuple[str, list[Highlight]]]:
    """The text, cut at every edge, with the marks over each part. Marks may overlap, as aspects share a clause."""
    own = [mark for mark in marks if mark.role == role]
    edges = sorted({0, len(row[role]), *(edge for mark in own for edge in (mark.start, mark.end))})
    over: dict[int, list[Highlight]] = {edge: [] for edge in edges}
    for mark in own:
        for edge in edges[bisect_left(edges, mark.start) : bisect_left(edges, mark.end)]:
            over[edge].append(mark)
    return [(row[role][start:end], over[start]) for start, end in pairwise(edges)]
