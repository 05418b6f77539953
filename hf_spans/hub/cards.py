"""The README.md of a saved model. It shows scores and settings, and none of the user's rows or paths."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import ModelCard, ModelCardData

from hf_spans.data.writing import replacing


def write_card(
    folder: Path,
    task: str,
    hub_tag: str,
    encoders: Sequence[str],
    folds: int,
    example: dict[str, str],
    metrics: dict[str, Any],
) -> None:
    on_hub = list(dict.fromkeys(name for name in encoders if not Path(name).exists()))
    card = ModelCard.from_template(
        ModelCardData(library_name="hf_spans", pipeline_tag=hub_tag, tags=[task], base_model=on_hub or None),
        template_path=str(Path(__file__).with_name("card_template.md")),
        task=task,
        encoders=on_hub,
        folds=folds,
        example=json.dumps(example, ensure_ascii=False),
        metrics=metrics,
    )
    with replacing(folder / "README.md") as scratch:
        card.save(scratch)
