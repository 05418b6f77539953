"""Several trained models, saved and loaded as one."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Self

from torch import nn
from transformers import PreTrainedTokenizerFast

from hf_spans.core.adapters import Adaptable, share_bases
from hf_spans.core.configuration import SpansConfig, without_code
from hf_spans.core.internals import attention_of, keep_weights
from hf_spans.core.loading import DamagedModelError, hub_options, model_in, refuse_exported
from hf_spans.core.modeling import SpansPreTrainedModel
from hf_spans.core.publishing import Publishable

RULES = ("mean", "vote")


class EnsembleConfig(SpansConfig):
    """
    Args:
        members: Each member's config, as a dict.
        member_tokenizers: For each member, the number of its tokenizer. 0 is the one beside the config; `n` is in
            the folder `tokenizer_n`.
        combine: `mean` of the members' probabilities, or `vote`.
    """

    members: list[dict[str, Any]] = field(default_factory=list)
    member_tokenizers: list[int] = field(default_factory=list)
    combine: str = "mean"

    def __post_init__(self, **kwargs: Any) -> None:
        numbers = self.member_tokenizers
        if len(numbers) != len(self.members) or not all(each in range(len(numbers)) for each in numbers):
            raise DamagedModelError("The model's config is damaged: member_tokenizers needs a number for each member.")
        self.members = list(map(without_code, self.members))
        super().__post_init__(**kwargs)

    def adapters(self) -> dict[str, dict[str, Any]]:
        return {f"members.{i}.{own['path']}": own for i, each in enumerate(self.members) if (own := each.get("lora"))}

    def drop_adapters(self) -> None:
        self.members = [each | {"lora": None} for each in self.members]


class EnsembleModel(Publishable, Adaptable, SpansPreTrainedModel):
    """Members meet on raw text, in the pipeline, so they may have different tokenizers.

    The first member's is the folder's own, as `AutoTokenizer` finds it; the model carries any others.
    """

    member_class: ClassVar[type[SpansPreTrainedModel]]
    answer_fields: ClassVar[tuple[str, ...]]  # The config fields that turn outputs into answers.

    def __init__(self, config: EnsembleConfig, members: Sequence[SpansPreTrainedModel] = ()) -> None:
        if config.combine not in RULES:
            raise ValueError(f"combine is {config.combine!r}, and must be {' or '.join(RULES)}.")
        requested = attention_of(config)
        super().__init__(config)
        for member in members:
            keep_weights(member)
        configs = (
            self.member_class.config_class.from_dict(dict(each), attn_implementation=requested)
            for each in config.members
        )
        self.members = nn.ModuleList(members or map(self.member_class, configs))
        self.other_tokenizers: list[Any] = []
        self.post_init()

    @classmethod
    def from_members(cls, members: Sequence[Any], tokenizers: Sequence[Any], **settings: Any) -> Self:
        """Join trained models, which answer by the first one's settings. Use the first tokenizer with the result."""
        if strays := [member for member in members if not isinstance(member, cls.member_class)]:
            raise ValueError(
                f"Each member must be a {cls.member_class.__name__}, and one is a {type(strays[0]).__name__}."
            )
        for member in members:
            refuse_exported(member, "joined with others")
        first = members[0].config
        for name in ("labels", "targets", "columns"):
            if any(list(getattr(member.config, name)) != list(getattr(first, name)) for member in members):
                raise ValueError(
                    f"The members were trained with different {name}, so their outputs cannot be combined."
                )
        definitions = [tokenizer.backend_tokenizer.to_str() for tokenizer in tokenizers]
        distinct = list(dict.fromkeys(definitions))
        copied = ("columns", "labels", "targets", "trained_with", "trained_on", *cls.answer_fields)
        config = cls.config_class(
            members=[member.config.to_diff_dict() for member in members],
            member_tokenizers=[distinct.index(definition) for definition in definitions],
            **{name: getattr(first, name) for name in copied} | settings,
        )
        model = cls(config, members)
        model.other_tokenizers = [tokenizers[definitions.index(definition)] for definition in distinct[1:]]
        model.companions.tokenizer = tokenizers[0]
        share_bases([model])
        return model.eval()

    def merged(self) -> Self:
        model = super().merged()
        model.other_tokenizers = self.other_tokenizers
        return model

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        options = hub_options(kwargs)
        root = options.pop("subfolder", "")
        loaded = super().from_pretrained(name, *args, **kwargs)
        model = model_in(loaded)
        for number in range(1, max(model.config.member_tokenizers) + 1):
            folder = Path(root, f"tokenizer_{number}").as_posix()
            try:
                model.other_tokenizers.append(
                    PreTrainedTokenizerFast.from_pretrained(name, subfolder=folder, **options)
                )
            except (OSError, ValueError) as error:
                raise DamagedModelError(f"{name} is damaged: its {folder} did not load ({error}).") from error
        return loaded

    def save_further_files(self, folder: Path) -> None:
        for number, tokenizer in enumerate(self.other_tokenizers, start=1):
            tokenizer.save_pretrained(folder / f"tokenizer_{number}")

    def processor(self, tokenizer: Any) -> NoReturn:
        raise TypeError("Members train one by one. Use hf_spans.train(..., folds=5), or train one of `members`.")

    def forward(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError("Members meet on raw text. Use the pipeline, or call one of `members`.")


def members_of(model: Any, tokenizer: Any) -> list[tuple[Any, Any]]:
    """Each member with its tokenizer. A single model is its own only member."""
    if not isinstance(model, EnsembleModel):
        return [(model, tokenizer)]
    tokenizers = [tokenizer, *model.other_tokenizers]
    return [(member, tokenizers[i]) for member, i in zip(model.members, model.config.member_tokenizers, strict=True)]
