"""What makes a model fit to hand on: a card at every save, and a push of all that it needs and nothing else."""

from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

from transformers import AutoConfig, AutoTokenizer, PreTrainedModel

from hf_spans.core.adapters import check_pushable
from hf_spans.core.loading import fingerprint, hub_options, model_in
from hf_spans.core.registry import task_of
from hf_spans.data.saving import model_folder
from hf_spans.hub.cards import is_ours, new_card, read_card, with_edits, write_card
from hf_spans.hub.uploads import open_repository, upload

_ANY_NAME = "FOLDER_OR_HUB_ID"
_PUSH_OPTIONS = ("private", "token", "revision", "create_pr", "commit_message", "commit_description")
_READING_SETTINGS = ("window_length", "stride", "pooling", "long_text")
_SHOWN_IF_SET = ("head", "lowercase", "head_layers", "class_weighting", "focal_gamma", "augment", "overlap_smoothing")
_NOT_AN_ENCODERS_OWN = ("model_type", "transformers_version", "dtype", "architectures", "pad_token_id")


@dataclass
class Companions:
    """A model's tokenizer, or where the model was loaded from, which has that and any notes on its card."""

    tokenizer: Any = None
    source: str | Path = ""
    where: dict[str, Any] = field(default_factory=dict, repr=False)


class Publishable(PreTrainedModel):
    def __init__(self, config: Any) -> None:
        super().__init__(config)
        self.companions = Companions()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        loaded = super().from_pretrained(name, *args, **kwargs)
        source = Path(name).resolve() if Path(name).is_dir() else name
        model_in(loaded).companions = Companions(None, source, hub_options(kwargs))
        return loaded

    def merged(self) -> Self:
        model = super().merged()
        if model is not self:
            model.companions = Companions(**vars(self.companions))
            model.keep_scores(self._true_scores())
        return model

    def keep_scores(self, scores: dict[str, Any]) -> None:
        """For the card, which shows them for as long as the weights stay as they are now."""
        self.config.scores = scores and scores | {"weights": fingerprint(self.state_dict())}

    def card(self, name: str = _ANY_NAME, revision: str | None = None) -> str:
        """Its snippet loads the model by this name."""
        return self._card(self._true_scores(), name, revision)

    def _card(self, scores: dict[str, Any], name: str = _ANY_NAME, revision: str | None = None) -> str:
        config, task = self.config, task_of(self)
        members = getattr(config, "members", None) or [config.to_dict()]
        encoders = [member["encoder_config"] for member in members]
        bases = dict.fromkeys(each.get("_name_or_path") for each in encoders)
        return new_card(
            task=task.name,
            hub_tag=task.hub_tag,
            example=task.example(config),
            bases=[base for base in bases if base and base != name],
            data=config.trained_on,
            scores=scores,
            encoders=list(dict.fromkeys(each["model_type"].removeprefix("hf_spans_") for each in encoders)),
            members=len(members),
            exported_in=getattr(getattr(self, "export_config", None), "precision", None),
            is_adapter=bool(config.adapters()),
            settings=_shown_settings(members[0]) | config.trained_with,
            name=name,
            revision=revision,
        )

    def save_pretrained(self, save_directory: Any, push_to_hub: bool = False, **kwargs: Any) -> None:
        pushing = {name: kwargs.pop(name) for name in _PUSH_OPTIONS if name in kwargs}
        repo_id = kwargs.pop("repo_id", Path(save_directory).name)
        self.config.scores = self._true_scores()
        with model_folder(save_directory) as scratch:
            super().save_pretrained(scratch, **kwargs)
            write_card(self._card(self.config.scores), scratch)
            self.save_further_files(scratch)
        if push_to_hub and kwargs.get("is_main_process", True):
            self.push_to_hub(repo_id, notes_from=save_directory, **pushing)

    def save_further_files(self, folder: Path) -> None:
        """What else the model needs, beside its config and weights."""

    def push_to_hub(
        self,
        repo_id: str,
        *,
        tokenizer: Any = None,
        notes_from: str | Path | None = None,
        private: bool | None = None,
        token: Any = None,
        revision: str | None = None,
        **options: Any,
    ) -> Any:
        """Upload the model, its tokenizer and its card from a fresh save, which no file beside them can get into.

        The card gets the edits of the one in the folder `notes_from`, or else of the one that the model was loaded
        with. `options` are `create_pr`, `commit_message` and `commit_description`.
        """
        source, where = self.companions.source, self.companions.where
        tokenizer = self.companions.tokenizer if tokenizer is None else tokenizer
        if tokenizer is None and not source:
            raise ValueError("A model loads only with its tokenizer: push_to_hub(repo_id, tokenizer=...).")
        if tokenizer is None:
            tokenizer = AutoTokenizer.from_pretrained(source, **where)
        check_pushable(each["base"] for each in self.config.adapters().values())
        repo_id = open_repository(repo_id, private, token)
        edited = read_card(Path(notes_from).resolve()) if notes_from else read_card(source, **where) if source else ""
        card = with_edits(self.card(repo_id, revision), edited if is_ours(edited) else "")
        with TemporaryDirectory() as folder:
            self.save_pretrained(folder)
            tokenizer.save_pretrained(folder)
            return upload(Path(folder), card, repo_id, token, revision, **options)

    def _true_scores(self) -> dict[str, Any]:
        scores = self.config.scores
        return scores if scores and scores["weights"] == fingerprint(self.state_dict()) else {}


def save(model: Any, tokenizer: Any, folder: Any) -> None:
    model.save_pretrained(folder)
    if tokenizer is not None:
        tokenizer.save_pretrained(folder)


def _shown_settings(member: dict[str, Any]) -> dict[str, Any]:
    encoder = AutoConfig.for_model(**member["encoder_config"])
    shown = {name: member[name] for name in _SHOWN_IF_SET if member.get(name)}
    if member.get("sampling", "none") != "none":
        shown["sampling"] = member["sampling"]
    if getattr(encoder, "has_token_vectors", True):
        shown |= {name: member[name] for name in _READING_SETTINGS if name in member}
    if encoder.model_type.startswith("hf_spans_"):
        shown |= {name: own for name, own in encoder.to_diff_dict().items() if own and name not in _NOT_AN_ENCODERS_OWN}
    return shown
