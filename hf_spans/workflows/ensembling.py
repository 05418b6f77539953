"""Models that were trained apart, joined as one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from hf_spans.core.publishing import save
from hf_spans.core.registry import get_task
from hf_spans.data.saving import check_new_folder, new_folder
from hf_spans.workflows.loading import load_pipeline


def ensemble(models: Sequence[Any], output_dir: str | Path, combine: str = "mean") -> Any:
    """Save models of one task as one, and return its pipeline. It takes the first one's thresholds and temperature.

    Args:
        models: Folders, Hub ids or pipelines, trained on the same labels. Their encoders may differ.
        combine: `mean` of their probabilities, or `vote`.
    """
    if isinstance(models, str | Path) or len(models) < 2:
        raise ValueError("An ensemble needs a list of two models or more.")
    check_new_folder(Path(output_dir))
    pipelines = [load_pipeline(model, device="cpu") for model in models]
    members, tokenizers = [each.model for each in pipelines], [each.tokenizer for each in pipelines]
    joined = get_task(pipelines[0].task).ensemble.from_members(members, tokenizers, combine=combine)
    with new_folder(Path(output_dir)) as folder:
        save(joined, tokenizers[0], folder)
    return load_pipeline(output_dir)
