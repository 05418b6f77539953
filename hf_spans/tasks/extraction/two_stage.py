"""The stage 1 and stage 2 models of all folds, saved and loaded as one."""

from collections.abc import Sequence
from inspect import get_annotations
from typing import Any, Self

from torch import nn

from hf_spans.core.ensemble import EnsembleModel
from hf_spans.tasks.extraction.characters import CharacterSpanModel
from hf_spans.tasks.extraction.configuration import AnswerSettings, CharacterSpanConfig, TwoStageSpanConfig
from hf_spans.tasks.extraction.modeling import SpanExtractionModel


class TwoStageSpanModel(EnsembleModel):
    """`members` are the stage 1 models, and `characters` the stage 2 models, if there are any."""

    config_class = TwoStageSpanConfig
    member_class = SpanExtractionModel
    answer_fields = tuple(get_annotations(AnswerSettings))

    def __init__(self, config: TwoStageSpanConfig, members: Sequence[SpanExtractionModel] = ()) -> None:
        super().__init__(config, members)
        self.characters = nn.ModuleList(CharacterSpanModel(CharacterSpanConfig(**each)) for each in config.characters)

    @classmethod
    def from_stages(
        cls,
        members: Sequence[Any],
        tokenizers: Sequence[Any],
        characters: Sequence[CharacterSpanModel],
        **settings: Any,
    ) -> Self:
        if len({(each.config.alphabet, *each.config.labels) for each in characters}) > 1:
            raise ValueError("The character models must share their alphabet and labels.")
        model = cls.from_members(members, tokenizers, **settings)
        model.characters.extend(characters)
        model.config.characters = [each.config.to_diff_dict() for each in characters]
        return model.eval()
