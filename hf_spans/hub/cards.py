"""The README.md of a saved model. It shows scores and settings, and none of the user's rows or paths.

One marked block and a few keys of the metadata are ours, and are written anew each time. The rest is the user's.
"""

import json
import logging
import re
from pathlib import Path
from typing import Any, NamedTuple

from huggingface_hub import EvalResult, ModelCard, ModelCardData
from transformers.utils import cached_file
from yaml import YAMLError, safe_dump, safe_load

from hf_spans.data.saving import final_place, write_file

logger = logging.getLogger(__name__)

CARD = "README.md"
_BLOCK = re.compile(r"<!-- hf_spans writes from here.*<!-- hf_spans stops here\. -->", re.DOTALL)
_METADATA = re.compile(r"\ufeff?\s*---\n(.*?)^---\n", re.DOTALL | re.MULTILINE)
_OUR_KEYS = ("library_name", "pipeline_tag", "base_model", "model-index")


class Score(NamedTuple):
    split: str  # As in metrics.json, or `evaluated`.
    dataset: str | None  # On the Hub, as `owner/name:split`.
    rows: int
    decoding: str
    value: float


def new_card(
    task: str, hub_tag: str, example: Any, bases: list[str], data: dict[str, Any], scores: dict[str, Any], **shown: Any
) -> str:
    """`data` describes the training rows. The template takes what is `shown` too."""
    results = []
    if scores:
        first = Score(*scores["results"][0])
        dataset, _, split = (first.dataset or "custom").partition(":")
        name = dataset if first.dataset else "The trainer's own rows"
        if first.split in ("held_out", "out_of_fold"):
            split = f"{split or 'train'}, {first.split.replace('_', ' ')}"
        results = [
            EvalResult(hub_tag, dataset, name, scores["metric"], round(first.value, 4), dataset_split=split or None)
        ]
    metadata = ModelCardData(
        library_name="hf_spans",
        pipeline_tag=hub_tag,
        tags=[task],
        base_model=bases or None,
        datasets=[data["dataset"].partition(":")[0]] if data.get("dataset") else None,
        language=data.get("language"),
        model_name=f"A model for {task}" if results else None,
        eval_results=results or None,
    )
    facts: dict[str, Any] = {"task": task, "bases": bases, "data": data, "scores": scores, "plain": _plain} | shown
    template = str(Path(__file__).with_name("card_template.md"))
    return f"{ModelCard.from_template(metadata, template, example=json.dumps(example, ensure_ascii=False), **facts)}\n"


def read_card(name: str | Path, **where: Any) -> str:
    """The README.md of a folder or a repository; empty if it has none."""
    try:
        return Path(cached_file(name, CARD, **where)).read_text(encoding="utf-8")
    except (OSError, ValueError):
        return ""


def is_ours(card: str) -> bool:
    return bool(_BLOCK.search(card))


def write_card(card: str, folder: Path) -> None:
    """A README.md without our block may be about something else, and is left alone."""
    if (folder / CARD).exists() and not is_ours(read_card(folder)):
        logger.warning(
            f"{final_place(folder) / CARD} is not a card of hf_spans, so it stays as it is. Delete it to get one."
        )
    else:
        write_file(with_edits(card, read_card(folder)), folder / CARD)


def with_edits(card: str, earlier: str) -> str:
    """The card, with what people added to an earlier one: metadata such as a licence, and text outside the block."""
    (ours, body), (theirs, their_body) = _parts(card), _parts(earlier)
    metadata = ours | {key: value for key, value in theirs.items() if key not in (*_OUR_KEYS, *ours)}
    if isinstance(theirs.get("tags"), list):
        metadata["tags"] = ours["tags"] + [tag for tag in theirs["tags"] if tag not in ours["tags"]]
    if _BLOCK.sub("", their_body).strip() and not _BLOCK.sub("", body).strip():
        before, *after = _BLOCK.split(their_body)
        body = "\n\n".join(part.strip() for part in (before, body, *after))
    return f"---\n{safe_dump(metadata, sort_keys=False, allow_unicode=True)}---\n\n{body.strip()}\n"


def _parts(card: str) -> tuple[dict[str, Any], str]:
    """Metadata that does not parse is kept as text."""
    try:
        if (found := _METADATA.match(card)) and isinstance(metadata := safe_load(found[1]) or {}, dict):
            return metadata, card[found.end() :]
    except YAMLError:
        pass
    return {}, card


def _plain(text: Any) -> str:
    """A user's label as Markdown that shows just those characters."""
    return re.sub(r"[^\w ,-]|_(?![^\W_])|(?<![^\W_])_", lambda found: f"&#{ord(found[0])};", str(text))
