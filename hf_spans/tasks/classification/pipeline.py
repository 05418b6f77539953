"""The `document-classification` pipeline."""

from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np

from hf_spans.core.checkpoints import is_classifier
from hf_spans.core.decisions import at_temperature, stacked, with_offsets
from hf_spans.core.ensemble import members_of
from hf_spans.core.pipeline import Highlight, Result, RowReadings, SpansPipeline, check_positive
from hf_spans.core.registry import untrained_message
from hf_spans.data.columns import TEXT
from hf_spans.data.rows import Row
from hf_spans.tasks.classification.checkpoints import WindowedCheckpoint
from hf_spans.tasks.classification.modeling import DocumentClassificationEnsembleModel, DocumentClassificationModel
from hf_spans.tasks.classification.processing import DocumentClassificationProcessor


class DocumentClassificationPipeline(SpansPipeline):
    """Gives a text's label, however long the text is.

    ```python
    classify = pipeline("document-classification", model="runs/sms")
    classify("You have won a cruise")  # {"label": "spam", "score": ...}
    classify("You have won a cruise", top_k=2)  # [{"label": "spam", "score": ...}, {"label": "ham", "score": ...}]
    ```

    A multi-label model adds `labels`, those that pass their thresholds, and one on the `han` encoder `evidence`.

    Options, for the call or for `pipeline()`:
        top_k: Give a list of so many labels, the likeliest first.
        thresholds: False leaves out those that were tuned. For a multi-label model, a number serves for every label.
        probabilities, features: Add every label's probability, or the vector that the head reads.
        temperature: In place of the one that was saved with the model.
        max_length, stride: The tokens in a window, and those that neighbouring windows share.
        batch_size: The most rows in a batch. Without it, batches are filled to a budget of tokens.
        cuda_graphs: On a GPU, replay small batches as CUDA graphs.
    """

    processor_class = DocumentClassificationProcessor
    decodings: ClassVar[dict[str, dict[str, Any]]] = {
        "with_thresholds": {"top_k": None, "probabilities": True},
        "likeliest": {"top_k": None, "thresholds": False},
    }

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        is_ours = isinstance(model, DocumentClassificationModel | DocumentClassificationEnsembleModel)
        if not is_ours and not is_classifier(model):
            raise ValueError(untrained_message(model.name_or_path or type(model).__name__, "document-classification"))
        super().__init__(model, *args, **kwargs)
        reader = model if is_ours else WindowedCheckpoint(model, self.tokenizer)
        self.settings, self.roles, self._members = reader.config, (TEXT,), members_of(reader, self.tokenizer)

    def _forward(
        self,
        inputs: Any,
        *,
        batch_size: int | None = None,
        cuda_graphs: bool = False,
        top_k: int | None = None,
        temperature: float | None = None,
    ) -> list[RowReadings]:
        check_positive(top_k=top_k)
        # A search for the best few leaves out labels that a mean over members, or a temperature, would need.
        searched = top_k if len(self._members) == 1 and (temperature or self.settings.temperature) == 1 else None
        by_member = self._readings(inputs, batch_size, cuda_graphs, top_k=searched)
        return RowReadings.gathered(inputs.rows, by_member)

    def postprocess(
        self,
        outputs: Sequence[RowReadings],
        *,
        top_k: int | None = None,
        thresholds: Any = True,
        probabilities: bool = False,
        features: bool = False,
        temperature: float | None = None,
    ) -> list[Any]:
        check_positive(temperature=temperature)
        if top_k and (probabilities or features):
            raise ValueError("top_k gives a list of labels, which has no place for probabilities or features.")
        given = self.settings.thresholds if thresholds is True else None if thresholds is False else thresholds
        read = [each for each in outputs if each.readings]
        decided = iter(zip(*self._decide(read, given, temperature or self.settings.temperature), strict=True))
        labels, results = self.settings.labels, []
        for output in outputs:
            result: Any = (
                [] if top_k else {"label": "", "score": 0.0} | ({"labels": []} if self.settings.multi_label else {})
            )
            if output.readings:
                scores, best, passes = next(decided)
                result = {"label": labels[best], "score": float(scores[best])}
                if top_k:
                    order = np.argsort(-scores, kind="stable")[:top_k].tolist()
                    results.append([{"label": labels[i], "score": float(scores[i])} for i in order])
                    continue
                if self.settings.multi_label:
                    result["labels"] = [labels[i] for i in sorted(np.flatnonzero(passes), key=lambda i: -scores[i])]
                if probabilities:
                    result["probabilities"] = dict(zip(labels, scores.tolist(), strict=True))
                if (evidence := output.readings[0].evidence) is not None:
                    result["evidence"] = evidence
            if features:
                result["features"] = self._features(output)
            results.append(result)
        return results

    def flatten(self, row: Row, result: Any) -> Result:
        """Under names that tell predictions from a labelled file."""
        return {f"found_{name}": cell for name, cell in super().flatten(row, result).items()}

    def highlights(self, row: Row, result: Result) -> list[Highlight]:
        """Only the best label's score is in a result. A sentence of evidence has its weight."""
        others = [Highlight("text", 0, 0, label) for label in result.get("labels", []) if label != result["label"]]
        evidence = [
            Highlight("text", each["start"], each["end"], "evidence", each["weight"])
            for each in result.get("evidence", [])
        ]
        return [Highlight("text", 0, 0, result["label"], result["score"]), *others, *evidence]

    def _decide(self, outputs: Sequence[RowReadings], thresholds: Any, temperature: float) -> tuple[Any, Any, Any]:
        """For each row: every label's score, the best label, and which labels pass their thresholds."""
        if not outputs:
            return [], [], []
        by_member = stacked([[own.probabilities for own in each.readings] for each in outputs], len(self._members))
        mean, rule = by_member.mean(0), self.combine
        if self.settings.multi_label:
            is_shared = self._members[0][0].config.head != "sigmoid"  # True labels then split one whole among them.
            unfitted = mean.max(1, keepdims=True) / 2 if is_shared else 0.5
            limits = np.array(unfitted if thresholds is None else thresholds)
            passes = (by_member >= limits).mean(0) > 0.5 if rule == "vote" else mean >= limits
            return mean, mean.argmax(1).tolist(), passes
        best = with_offsets(by_member, -np.log(1.0 if thresholds is None else thresholds), rule).argmax(1).tolist()
        return mean if temperature == 1 else at_temperature(mean, temperature), best, [None] * len(best)

    def _features(self, output: RowReadings) -> list[float]:
        """The members' vectors end to end. A text without tokens has zeros."""
        if any(isinstance(member, WindowedCheckpoint) for member, _ in self._members):
            raise ValueError("Only a model that hf_spans trained gives features.")
        if len(output.readings) < len(self._members):
            return [0.0] * sum(member.head.in_features for member, _ in self._members)
        return np.concatenate([each.features for each in output.readings]).tolist()
