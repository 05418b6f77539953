"""The README.md of a saved model. It shows scores and settings, and none of the user's rows or paths."""

import hashlib
import json
import logging
import re
from pathlib import Path
from typing import Any

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers.utils import cached_file

from hf_spans.data.writing import write_file

logger = logging.getLogger(__name__)

CARD = "README.md"
_LIBRARY = "hf_spans"
_MODEL_IN_SNIPPET = re.compile(r'^(pipe = pipeline\("[\w-]+", model=)"[^"\n]*"', re.MULTILINE)
_SEAL = re.compile(r"\n<!-- hf_spans replaces this card at the next save, unless it is edited\. (\w+) -->\n\Z")


def new_card(
    task: str,
    hub_tag: str,
    example: dict[str, str],
    bases: list[str],
    data: dict[str, Any],
    metrics: dict[str, Any] | None,
    **shown: Any,
) -> str:
    """`data` describes the training rows, and `metrics` is as metrics.json. The template takes the rest."""
    bases = [name for name in bases if not (Path(name).is_absolute() or Path(name).exists())]
    results = []
    if metrics and metrics["scored_on"]:
        dataset = metrics["splits"][metrics["scored_on"]].get("dataset")
        names = dataset or "custom", dataset or "The trainer's own rows"
        results = [EvalResult(hub_tag, *names, metrics["metric"], round(metrics["score"], 4))]
    metadata = ModelCardData(
        library_name=_LIBRARY,
        pipeline_tag=hub_tag,
        tags=[task, *(["lora"] if shown["is_adapter"] else [])],
        base_model=bases or None,
        datasets=[data["dataset"]] if data.get("dataset") else None,
        language=data.get("language"),
        model_name=f"A model for {task}" if results else None,
        eval_results=results or None,
    )
    facts = {"task": task, "bases": bases, "data": data, "metrics": metrics, "plain": _plain} | shown
    template = str(Path(__file__).with_name("card_template.md"))
    card = ModelCard.from_template(metadata, template, example=json.dumps(example, ensure_ascii=False), **facts)
    return _sealed(str(card).rstrip() + "\n")


def read_card(name: str | Path, **where: Any) -> str | None:
    """The card of a saved model, unless it has none, or its README.md is about something else."""
    try:
        text = Path(cached_file(name, CARD, **where)).read_text(encoding="utf-8")
    except (OSError, ValueError):
        return None
    return text if f"library_name: {_LIBRARY}" in text else None


def write_card(card: str, folder: Path) -> None:
    """A README.md that a person wrote or edited is kept."""
    path = folder / CARD
    there = path.read_text(encoding="utf-8", errors="replace") if path.exists() else None
    if there is None or _is_unedited(there):
        write_file(card, path)
    elif there != card:
        logger.warning(f"{path} was written or edited by hand, so it stays as it is. Delete it to get a new card.")


def with_name(card: str, name: str) -> str:
    """The card, with a snippet that loads the model by this name."""
    renamed = _MODEL_IN_SNIPPET.sub(lambda found: found[1] + json.dumps(name), card)
    return _sealed(_SEAL.sub("", renamed)) if _is_unedited(card) else renamed


def _sealed(text: str) -> str:
    digest = hashlib.sha256(text.encode("utf-8", "backslashreplace")).hexdigest()[:12]
    return f"{text}\n<!-- hf_spans replaces this card at the next save, unless it is edited. {digest} -->\n"


def _is_unedited(card: str) -> bool:
    return _sealed(_SEAL.sub("", card)) == card


def _plain(text: Any) -> str:
    """A user's label as Markdown that shows just those characters."""
    return re.sub(r"[^\w ,-]|_(?!\w)|(?<![^\W_])_", lambda found: f"&#{ord(found[0])};", str(text))
