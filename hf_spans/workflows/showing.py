"""A model's results, for people to look at."""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

from hf_spans.data.problems import DataError
from hf_spans.reports.highlights import Highlighted
from hf_spans.workflows.loading import load_pipeline, rows_for


def show(model: Any, inputs: Any) -> Highlighted:
    """The inputs with their results highlighted. A notebook displays them, and `.save(path)` writes a page.

    `model` is a folder, a Hub id or a pipeline. `inputs` is a text or a row, many of either, or a `Path`.
    """
    pipeline = load_pipeline(model)
    pipeline.check_highlights()
    inputs = [inputs] if isinstance(inputs, str | Mapping) else inputs
    rows = rows_for(pipeline, inputs, "predict").rows
    return Highlighted.of(pipeline, rows, pipeline.results(rows))


def demo(model: Any) -> Any:
    """A Gradio page for the model's task, to `.launch()`. It sends no telemetry and keeps no input."""
    if not find_spec("gradio"):
        raise DataError("The demo page needs gradio: pip install 'hf-spans[demo]'")
    from hf_spans.reports.demo import demo_page

    return demo_page(load_pipeline(model))
