"""What the evaluate modules for tags share."""

from collections.abc import Sequence
from typing import Any, ClassVar

import datasets
import evaluate

from hf_spans.metrics.tagging import Tags

_PADDING = ("-100", "None", "", "<pad>", "[pad]", "pad")


class TagMetric(evaluate.Metric):
    description_line: ClassVar[str]

    def _info(self) -> evaluate.MetricInfo:
        tags = datasets.List(datasets.Value("string"))
        return evaluate.MetricInfo(
            description=self.description_line,
            citation="",
            inputs_description="predictions and references: for each sentence, its tags, or their numbers in "
            "tag_names. Where a reference is -100, None or a pad token, that position is left out.",
            features=datasets.Features(predictions=tags, references=tags),
        )

    def add_batch(self, *, predictions: Any, references: Any) -> None:
        """Arrays and tensors of numbers work too."""
        super().add_batch(predictions=list(map(_as_text, predictions)), references=list(map(_as_text, references)))

    def add(self, *, prediction: Any, reference: Any) -> None:
        """One sentence."""
        self.add_batch(predictions=[prediction], references=[reference])

    def _compute(self, predictions: Tags, references: Tags, tag_names: Sequence[str] = (), **options: Any) -> Any:
        names = {str(number): name for number, name in enumerate(tag_names)}
        expected, found = [], []
        for number, (own, theirs) in enumerate(zip(references, predictions, strict=True)):
            own, theirs = ([names.get(tag, tag) for tag in tags] for tags in (own, theirs))
            kept = [i for i, tag in enumerate(own) if tag not in _PADDING and tag.lower() not in _PADDING]
            if len(own) != len(theirs):
                raise ValueError(f"Sentence {number} has {len(own)} references and {len(theirs)} predictions.")
            if kept:
                expected.append([own[i] for i in kept])
                found.append([theirs[i] for i in kept])
        return self.score(expected, found, **options)

    def score(self, references: Tags, predictions: Tags) -> dict[str, Any]:
        raise NotImplementedError


def _as_text(tags: Any) -> list[str]:
    tags = tags.tolist() if hasattr(tags, "tolist") else tags
    if isinstance(tags, str | int):
        raise ValueError(f"Give each sentence as a list of tags, not as {tags!r}.")
    return list(map(str, tags))
