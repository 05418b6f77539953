"""A page to try a model on. It needs gradio, which `hf-spans[demo]` installs."""

from html import escape
from typing import Any

import gradio

from hf_spans.core.registry import get_task
from hf_spans.reports.highlights import Highlighted

_LONGEST_TEXT = 100_000  # Characters. One visitor should not hold a public page up for minutes.


def demo_page(pipeline: Any) -> Any:
    pipeline.check_highlights()
    settings, roles = pipeline.settings, [role.name for role in pipeline.roles]
    example = get_task(pipeline.task).example(settings)

    def field(role: str) -> Any:
        name = settings.columns.get(role, role)
        if role == pipeline.label_role and settings.labels:
            return gradio.Radio(settings.labels, value=settings.labels[0], label=name)
        return gradio.Textbox(example.get(role, ""), label=name, lines=1 if role == pipeline.label_role else 3)

    def answer(*values: str) -> tuple[str, Any]:
        row = dict(zip(roles, values, strict=True))
        if sum(len(value or "") for value in values) > _LONGEST_TEXT:
            raise gradio.Error(f"This page reads up to {_LONGEST_TEXT:,} characters.", print_exception=False)
        try:
            result = pipeline(row)
        except ValueError as error:  # Gradio shows a message as HTML.
            raise gradio.Error(escape(str(error).removeprefix("Row 0: ")), print_exception=False) from error
        return Highlighted([(row, pipeline.highlights(row, result))]).html(), result

    with gradio.Blocks(title=pipeline.task, analytics_enabled=False) as page:
        gradio.Markdown(f"## {pipeline.task}")
        fields = list(map(field, roles))
        button = gradio.Button("Run", variant="primary")
        shown = gradio.HTML(elem_id="result")
        with gradio.Accordion("As JSON", open=False):
            raw = gradio.JSON(show_label=False)
        entered = [each.submit if isinstance(each, gradio.Textbox) else each.input for each in fields]
        gradio.on([button.click, *entered], answer, fields, [shown, raw], api_name="predict")
    return page
