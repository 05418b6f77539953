"""The `aspect-sentiment` pipeline."""

from collections.abc import Sequence
from functools import partial, reduce
from typing import Any, ClassVar

import numpy as np

from hf_spans.core.decisions import at_temperature, stacked, with_offsets
from hf_spans.core.ensemble import members_of
from hf_spans.core.pipeline import Highlight, Result, RowReadings, SpansPipeline, check_positive
from hf_spans.core.registry import untrained_message
from hf_spans.data.columns import TEXT
from hf_spans.data.rows import Row
from hf_spans.tasks.aspects.modeling import AspectSentimentEnsembleModel, AspectSentimentModel
from hf_spans.tasks.aspects.processing import AspectSentimentProcessor


class AspectSentimentPipeline(SpansPipeline):
    """Gives each aspect's label, and the clause that it rests on.

    ```python
    judge = pipeline("aspect-sentiment", model="runs/reviews")
    judge("The soup was cold, but our waiter was lovely.")
    # {"food": {"label": "negative", "score": ..., "evidence": {"text": "The soup was cold", "start": 0, "end": 17}},
    #  "price": {"label": "not mentioned", "score": ..., "evidence": None}, ...}
    ```

    Options, for the call or for `pipeline()`:
        offsets: False takes the likeliest label, without the offsets that were tuned for macro-F1.
        probabilities: Add every label's probability to each verdict.
        temperature: In place of the one that was saved with the model.
        max_length, stride: The tokens in a window, and those that neighbouring windows share.
        batch_size: The most rows in a batch. Without it, batches are filled to a budget of tokens.
        cuda_graphs: On a GPU, replay small batches as CUDA graphs.
    """

    processor_class = AspectSentimentProcessor
    decodings: ClassVar[dict[str, dict[str, Any]]] = {
        "with_offsets": {"probabilities": True},
        "likeliest": {"offsets": False},
    }

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if not isinstance(model, AspectSentimentModel | AspectSentimentEnsembleModel):
            raise ValueError(untrained_message(model.name_or_path or type(model).__name__, "aspect-sentiment"))
        super().__init__(model, *args, **kwargs)
        self.settings, self.roles = model.config, (TEXT,)
        self._members = members_of(model, self.tokenizer)

    def _forward(self, inputs: Any, *, batch_size: int | None = None, cuda_graphs: bool = False) -> list[RowReadings]:
        by_member = self._readings(inputs, batch_size, cuda_graphs)
        return RowReadings.gathered(inputs.rows, by_member)

    def postprocess(
        self,
        outputs: Sequence[RowReadings],
        *,
        offsets: Any = True,
        probabilities: bool = False,
        temperature: float | None = None,
    ) -> list[Result]:
        check_positive(temperature=temperature)
        added = np.array((self.settings.offsets if offsets is True else offsets) or 0.0)
        if read := [each for each in outputs if each.readings]:
            by_member = stacked([[own.probabilities for own in each.readings] for each in read], len(self._members))
            chosen = with_offsets(by_member, added, self.combine).argmax(-1).tolist()
            scores = at_temperature(by_member.mean(0), temperature or self.settings.temperature).tolist()
        decided = map(partial(self._verdicts, probabilities), read, chosen, scores) if read else iter(())
        unread = {"label": self.settings.not_mentioned or "", "score": 0.0, "evidence": None}
        return [
            next(decided) if each.readings else {aspect: dict(unread) for aspect in self.settings.targets}
            for each in outputs
        ]

    def flatten(self, row: Row, result: Result) -> Result:
        no_evidence = {"text": "", "start": 0, "end": 0}
        return super().flatten(
            row, {name: own | {"evidence": own["evidence"] or no_evidence} for name, own in result.items()}
        )

    def highlights(self, row: Row, result: Result) -> list[Highlight]:
        return [
            Highlight("text", evidence["start"], evidence["end"], f"{aspect}: {own['label']}", own["score"])
            for aspect, own in result.items()
            if (evidence := own["evidence"])
        ]

    def _verdicts(self, shows_all: bool, output: RowReadings, chosen: list[int], scores: list[list[float]]) -> Result:
        aspects, labels, absent = self.settings.targets, self.settings.labels, self.settings.not_mentioned
        best_clauses = reduce(np.add, (each.support for each in output.readings)).argmax(1).tolist()
        text, clauses = output.row["text"], output.readings[0].clauses
        verdicts = {}
        for aspect, label, own, best in zip(aspects, chosen, scores, best_clauses, strict=True):
            evidence = None if labels[label] == absent else {"text": clauses[best].of(text), **clauses[best]._asdict()}
            verdicts[aspect] = {"label": labels[label], "score": own[label], "evidence": evidence}
            if shows_all:
                verdicts[aspect]["probabilities"] = dict(zip(labels, own, strict=True))
        return verdicts
