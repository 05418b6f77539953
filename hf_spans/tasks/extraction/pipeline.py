"""The `span-extraction` pipeline."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hf_spans.core.pipeline import SpansPipeline
from hf_spans.data.rows import Row
from hf_spans.tasks.extraction.characters import CharacterSpanModel, with_boundaries
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.processing import SpanExtractionProcessor
from hf_spans.tasks.extraction.roles import QUERY, TEXT
from hf_spans.tasks.extraction.two_stage import TwoStageSpanModel


class Boundaries(NamedTuple):
    rows: Sequence[Row]
    stage_one: list[np.ndarray]
    exact: Callable[[], list[np.ndarray]]  # Stage 2 runs only if its cut is asked for.


class SpanExtractionPipeline(SpansPipeline):
    """Finds the part of a text that answers a query.

    ```python
    extract = pipeline("span-extraction", model="runs/tweets")
    extract({"text": "the DS version sucks", "query": "negative"})
    # {"answer": "sucks", "start": 15, "end": 20, "score": ...}
    ```

    A list, DataFrame or Dataset of rows gives a list, and a generator gives a generator.

    Options, for the call or for `pipeline()`:
        align_to_words: True gives the whole words that the model meant. False gives the exact cut, which in a
            two-stage model is the character model's, with any habits of the labelling tool that it has learned.
        top_k: Give a list of this many spans for each row, best first.
        longest_answer: In characters, in place of the limit that was saved with the model.
        max_length, stride: The tokens in a window, and those that neighbouring windows share.
        batch_size: The most windows in a batch. Without it, batches are filled to a budget of tokens.
    """

    roles = (TEXT, QUERY)
    label_role = QUERY.name
    decodings: ClassVar[dict[str, dict[str, Any]]] = {
        "whole_words": {"align_to_words": True},
        "exact_cut": {"align_to_words": False},
    }

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        if isinstance(model, CharacterSpanModel):
            raise ValueError("A character model needs its stage 1. Load the two-stage model that holds both.")
        super().__init__(model, *args, **kwargs)
        self._members: list[tuple[Any, Any]] = [(model, self.tokenizer)]
        self._characters: list[Any] = []
        if isinstance(model, TwoStageSpanModel):
            tokenizers = [self.tokenizer, *model.other_tokenizers]
            self._members = list(
                zip(model.members, (tokenizers[i] for i in model.config.member_tokenizers), strict=True)
            )
            self._characters = list(model.characters)
        self._processors: dict[tuple[int | None, int | None], list[SpanExtractionProcessor]] = {}

    def preprocess(self, rows: Sequence[Row], *, max_length: int | None = None, stride: int | None = None) -> Any:
        if (max_length, stride) not in self._processors:
            self._processors[max_length, stride] = [
                SpanExtractionProcessor(tokenizer, member.config, max_length, stride)
                for member, tokenizer in self._members
            ]
        return rows, self._processors[max_length, stride]

    def _forward(self, inputs: Any, *, batch_size: int | None = None) -> Boundaries:
        rows, processors = inputs
        stage_one = _mean(
            processor.boundaries(member, rows, batch_size)
            for (member, _), processor in zip(self._members, processors, strict=True)
        )

        def exact() -> list[np.ndarray]:
            if not self._characters:
                return stage_one
            refined = with_boundaries(rows, stage_one)
            return _mean(model.processor().boundaries(model, refined, batch_size) for model in self._characters)

        return Boundaries(rows, stage_one, exact)

    def postprocess(
        self,
        outputs: Boundaries,
        *,
        align_to_words: bool = True,
        top_k: int | None = None,
        longest_answer: int | None = None,
    ) -> list[Any]:
        if top_k is not None and top_k < 1:
            raise ValueError(f"top_k must be 1 or more, not {top_k}.")
        longest = longest_answer or self.model.config.longest_answer
        found = [
            best_spans(row["text"], boundaries, top_k or 1, align_to_words, longest)
            for row, boundaries in zip(
                outputs.rows, outputs.stage_one if align_to_words else outputs.exact(), strict=True
            )
        ]
        return [spans[0] for spans in found] if top_k is None else found


def _mean(by_model: Iterable[list[np.ndarray]]) -> list[np.ndarray]:
    return [sum(each[1:], each[0]) / len(each) for each in zip(*by_model, strict=True)]
