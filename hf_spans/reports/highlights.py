"""A row's texts with their spans in colour."""

from collections.abc import Sequence
from itertools import cycle

from rich.text import Text

from hf_spans.core.pipeline import Highlight
from hf_spans.data.rows import TEXT_ROLES, Row

_COLOURS = ("yellow", "cyan", "green", "magenta", "red", "blue")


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
                "  ", (label, styles[label]), f" {row[role][start:end]}".rstrip() + " ", (f"{score:.2f}", "dim")
            )
        )
    return Text("\n").join([*texts.values(), *(lines or [Text("  nothing found", "dim")])])
