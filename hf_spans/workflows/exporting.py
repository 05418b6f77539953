"""A saved model as ONNX, with what that does to its score."""

import copy
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from hf_spans.core.exported import require_onnx
from hf_spans.core.loading import refuse_exported
from hf_spans.core.publishing import Publishable, save
from hf_spans.core.registry import get_task
from hf_spans.core.tracing import turn_into_onnx
from hf_spans.data.rows import TEXT_ROLES, Row
from hf_spans.data.saving import check_new_folder, new_folder, write_json
from hf_spans.hub.cards import Score
from hf_spans.workflows.comparing import compare
from hf_spans.workflows.loading import load_pipeline, rows_for

# Ours, so that nothing of the user's rows gets into the graph, and the rows that score it choose nothing.
_PROBES = (
    "The soup was cold, but our waiter was lovely! I don't know why... We paid 12.50 in Lisbon. 服务很好。",
    "What a day. Ana won the race :) Is it far?",
    "no. not again, please",
)


def export(
    model: Any, output_dir: str | Path, *, int8: bool = False, eval_data: Any = None, **reading: Any
) -> dict[str, Any]:
    """Save a model whose encoders run in ONNX Runtime. The folder loads in the same pipeline.

    `model` is a folder, a Hub id or a pipeline, which stays as it is. With labelled `eval_data`, the report has the
    `score` after the export, and under `before` the earlier one with the difference. It is also saved as export.json.
    """
    require_onnx("onnx", "onnxruntime", "onnxscript")
    check_new_folder(Path(output_dir))
    original = load_pipeline(model, device="cpu")
    refuse_exported(original.model, "exported again")
    task = get_task(original.task)
    examples = None if eval_data is None else rows_for(original, eval_data, "evaluate", **reading)
    own = copy.deepcopy(original.model.merged() if isinstance(original.model, Publishable) else original.model)
    pipeline = task.pipeline(own.cpu().float(), original.tokenizer, task=task.name, device="cpu")
    example = task.example(pipeline.settings)
    probes = [example | {role: text for role in TEXT_ROLES if role in example} for text in _PROBES]
    report: dict[str, Any] = {"precision": "int8" if int8 else "float32"}
    with TemporaryDirectory() as graphs, new_folder(Path(output_dir)) as folder:
        turn_into_onnx(own, lambda: pipeline.outputs(probes), Path(graphs), int8)
        scores = {}
        if examples:
            metric, rows = task.metric(original.settings, examples.columns), examples.rows
            (before, seconds_before), (after, seconds) = _timed(original, rows), _timed(pipeline, rows)
            report |= {
                "metric": metric,
                "rows": len(rows),
                "score": task.score(metric, rows, after),
                "seconds": seconds,
            }
            report["before"] = compare(task, metric, rows, after, before) | {"seconds": seconds_before}
            result = Score("exported", examples.hub_id, len(rows), next(iter(pipeline.decodings)), report["score"])
            scores = {"metric": metric, "results": [result]}
        if isinstance(own, Publishable):
            own.keep_scores(scores)
        save(own, original.tokenizer, folder)
        write_json(report, folder / "export.json")
    return report


def _timed(pipeline: Any, rows: list[Row]) -> tuple[list[Any], float]:
    started = time.perf_counter()
    return pipeline.default_results(rows), round(time.perf_counter() - started, 2)
