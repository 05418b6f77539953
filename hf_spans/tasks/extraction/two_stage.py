"""The stage 1 and stage 2 models of all folds, saved and loaded as one."""

from collections.abc import Sequence
from inspect import get_annotations
from pathlib import Path
from typing import Any, NoReturn, Self

from torch import nn
from transformers import PreTrainedTokenizerFast

from hf_spans.core.internals import attention_of
from hf_spans.core.modeling import SpansPreTrainedModel, hub_options
from hf_spans.tasks.extraction.characters import CharacterSpanModel
from hf_spans.tasks.extraction.configuration import (
    AnswerSettings,
    CharacterSpanConfig,
    SpanExtractionConfig,
    TwoStageSpanConfig,
)
from hf_spans.tasks.extraction.modeling import SpanExtractionModel


class TwoStageSpanModel(SpansPreTrainedModel):
    """`members` are the stage 1 models, and `characters` the stage 2 models.

    The stages meet on characters, not on tokens, so members may have different tokenizers. The first member's is the
    folder's own, as `AutoTokenizer` finds it; the model carries any others in `other_tokenizers`.
    """

    config_class = TwoStageSpanConfig

    def __init__(
        self,
        config: TwoStageSpanConfig,
        members: Sequence[SpanExtractionModel] = (),
        characters: Sequence[CharacterSpanModel] = (),
    ) -> None:
        requested = attention_of(config)
        super().__init__(config)
        self.members = nn.ModuleList(
            members
            or (
                SpanExtractionModel(SpanExtractionConfig.from_dict(dict(member), attn_implementation=requested))
                for member in config.members
            )
        )
        self.characters = nn.ModuleList(
            characters or (CharacterSpanModel(CharacterSpanConfig(**each)) for each in config.characters)
        )
        self.other_tokenizers: list[Any] = []
        self.post_init()

    @classmethod
    def from_stages(
        cls, members: Sequence[SpanExtractionModel], tokenizers: Sequence[Any], characters: Sequence[CharacterSpanModel]
    ) -> Self:
        """Join trained models. `tokenizers` has one for each member; use the first with the result."""
        definitions = [tokenizer.backend_tokenizer.to_str() for tokenizer in tokenizers]
        distinct = list(dict.fromkeys(definitions))
        first = members[0].config
        config = TwoStageSpanConfig(
            members=[member.config.to_diff_dict() for member in members],
            member_tokenizers=[distinct.index(definition) for definition in definitions],
            characters=[model.config.to_diff_dict() for model in characters],
            **{name: getattr(first, name) for name in ("columns", "labels", *get_annotations(AnswerSettings))},
        )
        model = cls(config, members, characters)
        model.other_tokenizers = [tokenizers[definitions.index(definition)] for definition in distinct[1:]]
        return model.eval()

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        options = hub_options(kwargs)
        root = options.pop("subfolder", "")
        loaded = super().from_pretrained(name, *args, **kwargs)
        model = loaded[0] if isinstance(loaded, tuple) else loaded
        model.other_tokenizers = [
            PreTrainedTokenizerFast.from_pretrained(
                name, subfolder=Path(root, f"tokenizer_{number}").as_posix(), **options
            )
            for number in range(1, max(model.config.member_tokenizers) + 1)
        ]
        return loaded

    def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
        super().save_pretrained(save_directory, **kwargs)
        for number, tokenizer in enumerate(self.other_tokenizers, start=1):
            tokenizer.save_pretrained(Path(save_directory, f"tokenizer_{number}"))

    def processor(self, tokenizer: Any) -> NoReturn:
        raise TypeError("The stages train one after the other. Use hf_spans.train(..., folds=5), or train a member.")

    def forward(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise TypeError('The stages meet on raw text. Use pipeline("span-extraction"), or call one of `members`.')
