"""What makes a model fit to hand on: a card at every save, and a push of all that it needs and nothing else."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from transformers import AutoTokenizer, PreTrainedModel

from hf_spans.core.loading import hub_options, model_in
from hf_spans.core.registry import get_task, task_of
from hf_spans.hub.cards import new_card, read_card, write_card
from hf_spans.hub.uploads import open_repository, upload

_SHOWN_SETTINGS = ("head", "window_length", "stride", "lowercase", "pooling", "long_text", "sampling")
_SHOWN_IF_SET = ("head_layers", "class_weighting", "focal_gamma", "augment", "overlap_smoothing")


@dataclass
class Companions:
    """What goes with a model's weights. Its tokenizer is loaded from `source` only when a push needs it."""

    tokenizer: Any = None
    source: dict[str, Any] = field(default_factory=dict, repr=False)
    card: str | None = None  # The one that it was loaded with, or that has its scores.


class Publishable(PreTrainedModel):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.companions = Companions()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        where = hub_options(kwargs)
        loaded = super().from_pretrained(name, *args, **kwargs)
        source = where | {"pretrained_model_name_or_path": Path(name).resolve() if Path(name).is_dir() else name}
        model_in(loaded).companions = Companions(source=source, card=read_card(name, **where))
        return loaded

    def train(self, mode: bool = True) -> Self:
        if mode:  # The scores were those of other weights.
            self.companions.card = None
        return super().train(mode)

    def merged(self) -> Self:
        model = super().merged()
        model.companions = Companions(**vars(self.companions))
        return model

    def save_pretrained(self, save_directory: Any, push_to_hub: bool = False, **kwargs: Any) -> None:
        pushing = {name: kwargs.pop(name) for name in ("private", "token", "commit_message") if name in kwargs}
        repo_id = kwargs.pop("repo_id", Path(save_directory).name)
        super().save_pretrained(save_directory, **kwargs)
        if kwargs.get("is_main_process", True):
            write_card(self.companions.card or card_for(self.config), Path(save_directory))
            if push_to_hub:
                self.push_to_hub(repo_id, **pushing)

    def push_to_hub(self, repo_id: str, *, tokenizer: Any = None, **options: Any) -> Any:
        """Upload the model with its tokenizer and its card. `options` are those of the pipeline's `push_to_hub`."""
        tokenizer = self.companions.tokenizer if tokenizer is None else tokenizer
        if tokenizer is None and not self.companions.source:
            raise ValueError("A model loads only with its tokenizer: push_to_hub(repo_id, tokenizer=...).")
        if tokenizer is None:
            tokenizer = AutoTokenizer.from_pretrained(**self.companions.source)
        return push(self, tokenizer, self.companions.card or card_for(self.config), repo_id, **options)


def card_for(settings: Any, metrics: dict[str, Any] | None = None, task_name: str | None = None) -> str:
    """The card of a model with this config, and with scores as metrics.json has them."""
    task = get_task(task_name) if task_name else task_of(settings)
    members = getattr(settings, "members", None) or [settings.to_dict()]
    encoders = [member["encoder_config"] for member in members if member.get("encoder_config")]
    shown = {name: members[0][name] for name in _SHOWN_SETTINGS if name in members[0]}
    shown |= {name: members[0][name] for name in _SHOWN_IF_SET if members[0].get(name)}
    return new_card(
        task=task.name,
        hub_tag=task.hub_tag,
        example=task.example(settings),
        encoders=list(dict.fromkeys(each["model_type"].removeprefix("hf_spans_") for each in encoders)),
        bases=list(dict.fromkeys(filter(None, (each.get("_name_or_path") for each in encoders)))),
        members=len(members),
        is_adapter=bool(settings.adapters()),
        settings=shown | settings.trained_with,
        data=settings.trained_on,
        metrics=metrics,
    )


def check_pushable(bases: Any) -> None:
    if any(Path(base).is_absolute() or Path(base).exists() for base in bases):
        raise ValueError(
            "The adapter's base is a folder on this machine, so nobody else could load it. "
            "Push merged weights (model.merged(), or no --adapter_only), or start from an encoder on the Hub."
        )


def push(
    model: Any, tokenizer: Any, card: str, repo_id: str, private: bool | None = None, token: Any = None, **options: Any
) -> Any:
    """The upload is a fresh save, so no file that merely lies beside the model can get into it."""
    if isinstance(model, Publishable):
        check_pushable(each["base"] for each in model.config.adapters().values())
    repo_id = open_repository(repo_id, private, token)
    with TemporaryDirectory() as folder:
        model.save_pretrained(folder)
        tokenizer.save_pretrained(folder)
        return upload(Path(folder), card, repo_id, token, **options)
