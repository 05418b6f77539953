"""The `span-extraction` pipeline."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hf_spans.core.ensemble import members_of
from hf_spans.core.pipeline import Highlight, Result, SpansPipeline, check_positive
from hf_spans.core.registry import untrained_message
from hf_spans.data.columns import Role
from hf_spans.data.rows import TEXT_ROLES, Row, texts_of
from hf_spans.tasks.extraction import answers
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.characters import CharacterSpanModel, with_boundaries
from hf_spans.tasks.extraction.columns import QUERY, input_roles
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.modeling import SpanExtractionModel
from hf_spans.tasks.extraction.processing import SpanExtractionProcessor
from hf_spans.tasks.extraction.ranking import Search
from hf_spans.tasks.extraction.two_stage import TwoStageSpanModel


class RowOutput(NamedTuple):
    row: Row
    stage_one: list[Boundaries]  # For each text.
    exact: list[Boundaries] | None = None  # Stage 2's, which runs only once its cut is asked for.


class SpanExtractionPipeline(SpansPipeline):
    """Finds the part of a text that answers a query, or the parts of two texts.

    ```python
    extract = pipeline("span-extraction", model="runs/tweets")
    extract({"text": "the DS version sucks", "query": "negative"})
    # {"answer": "sucks", "start": 15, "end": 20, "score": ...}
    pipeline("span-extraction")(question="Who won?", context="Ana won the race.")
    ```

    A list, DataFrame or Dataset of rows gives a list, and a generator gives a generator.

    Options, for the call or for `pipeline()`:
        align_to_words: True gives the whole words that the model meant. False gives the exact cut, which in a
            two-stage model is the character model's, with any habits of the labelling tool that it has learned.
        top_k: Above 1, give a list of this many answers for each text, best first.
        longest_answer, max_answer_len: The most characters, and the most tokens, in an answer.
        handle_impossible_answer: Whether an answer may be empty. By default, if the model was trained on such rows.
        no_answer_threshold, temperature: In place of those that were saved with the model.
        max_length, stride: The tokens in a window, and those that neighbouring windows share.
        max_question_len: Cut the query to this many tokens.
        batch_size: The most windows in a batch. Without it, batches are filled to a budget of tokens.
        cuda_graphs: On a GPU, replay small batches as CUDA graphs.
    """

    processor_class = SpanExtractionProcessor
    label_role = QUERY.name
    decodings: ClassVar[dict[str, dict[str, Any]]] = {
        "whole_words": {"align_to_words": True, "top_k": 1},
        "exact_cut": {"align_to_words": False, "top_k": 1},
    }
    option_aliases: ClassVar[dict[str, str]] = {"max_seq_len": "max_length", "doc_stride": "stride", "topk": "top_k"}

    def __new__(cls, model: Any = None, *args: Any, **kwargs: Any) -> Any:
        """`pipeline()` knows one class a task, and each kind of stock checkpoint has a subclass."""
        return super().__new__(next((each for each in cls.__subclasses__() if each.is_made_for(model)), cls))

    @classmethod
    def is_made_for(cls, model: Any) -> bool:
        return False

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        super().__init__(model, *args, **kwargs)
        self._set_up(model)

    def __call__(self, inputs: Any = None, *unnamed: Any, **options: Any) -> Any:
        is_question = isinstance(inputs, str) and self.settings.columns.get("query") == "question"
        if is_question and len(unnamed) + ("context" in options) == 1 and not options.keys() & {"question", "query"}:
            context = unnamed[0] if unnamed else options.pop("context")  # As transformers 4 took them.
            return super().__call__(question=inputs, context=context, **options)
        return super().__call__(inputs, *unnamed, **options)

    def _set_up(self, model: Any) -> None:
        if isinstance(model, CharacterSpanModel):
            raise ValueError("A character model needs its stage 1. Load the two-stage model that holds both.")
        if not isinstance(model, SpanExtractionModel | TwoStageSpanModel):
            raise ValueError(untrained_message(model.name_or_path or type(model).__name__, "span-extraction"))
        self._members, self._characters = members_of(model, self.tokenizer), list(getattr(model, "characters", []))

        def is_read_untrained(role: Role) -> bool:
            return role.name == QUERY.name or self._members[0][0].config.texts == 2

        self.settings = model.config
        self.roles = input_roles(self.settings.columns, is_read_untrained)

    def preprocess(
        self,
        rows: Sequence[Row],
        *,
        max_length: int | None = None,
        stride: int | None = None,
        max_question_len: int | None = None,
    ) -> Any:
        check_positive(max_length=max_length, max_question_len=max_question_len)
        options = {"max_length": max_length, "stride": stride, "longest_query": max_question_len}
        return self._encoded(rows, **options)

    def _forward(self, inputs: Any, *, batch_size: int | None = None, cuda_graphs: bool = False) -> list[Any]:
        by_member = self._readings(inputs, batch_size, cuda_graphs)
        return list(map(RowOutput, inputs.rows, _combined(by_member, self.combine)))

    def postprocess(
        self,
        outputs: Sequence[RowOutput],
        *,
        align_to_words: bool = True,
        top_k: int = 1,
        longest_answer: int | None = None,
        max_answer_len: int | None = None,
        handle_impossible_answer: bool | None = None,
        no_answer_threshold: float | None = None,
        temperature: float | None = None,
        batch_size: int | None = None,
    ) -> list[Any]:
        check_positive(
            top_k=top_k, longest_answer=longest_answer, max_answer_len=max_answer_len, temperature=temperature
        )
        threshold = self.settings.no_answer_threshold if no_answer_threshold is None else no_answer_threshold
        if threshold is not None and not 0 <= threshold <= 1:
            raise ValueError(f"no_answer_threshold must be from 0 to 1, not {threshold}.")
        if isinstance(handle_impossible_answer, str) or isinstance(align_to_words, str):
            raise TypeError("handle_impossible_answer and align_to_words take True or False, not a string.")
        if handle_impossible_answer is not None:
            threshold = (0.5 if threshold is None else threshold) if handle_impossible_answer else None
        search = self.search(
            top_k=top_k,
            align_to_words=align_to_words,
            most_characters=longest_answer,
            most_tokens=max_answer_len,
            no_answer_threshold=threshold,
            temperature=temperature or self.settings.temperature,
        )
        chosen = (
            [each.stage_one for each in outputs] if align_to_words else self._exact_cuts(outputs, search, batch_size)
        )
        names = [self.settings.columns.get(role, role) for role in TEXT_ROLES]
        texts = [text for output in outputs for text in texts_of(output.row)]
        found = best_spans(texts, [each for by_text in chosen for each in by_text], search)
        best = [spans[0] for spans in found] if top_k == 1 else found
        if len(best) == len(outputs):
            return best
        return [dict(zip(names, pair, strict=True)) for pair in zip(best[::2], best[1::2], strict=True)]

    def highlights(self, row: Row, result: Result) -> list[Highlight]:
        return [
            Highlight(role, start, end, "answer", found["score"])
            for role, found in zip(TEXT_ROLES, answers.parts_of(row, result), strict=False)
            for start, end in found.get("pieces", [(found["start"], found["end"])])
            if start < end
        ]

    def search(self, most_characters: int | None = None, most_tokens: int | None = None, **options: Any) -> Search:
        """The model's own limit on an answer's length holds unless the caller sets one."""
        most_characters = most_characters or (None if most_tokens else self.settings.longest_answer)
        saved = {
            name: getattr(self.settings, name)
            for name in ("pieces", "piece_threshold", "length_penalty", "overlap_references")
        }
        return Search(most_characters=most_characters, most_tokens=most_tokens, **saved, **options)

    def _exact_cuts(
        self, outputs: Sequence[RowOutput], search: Search, batch_size: int | None
    ) -> list[list[Boundaries]]:
        stage_one = [each.stage_one for each in outputs]
        if not self._characters:
            return stage_one
        cuts = [each.exact for each in outputs if each.exact is not None]
        if len(cuts) < len(outputs):
            rows = with_boundaries([each.row for each in outputs], stage_one)
            most = batch_size or self._batch_size
            processor = self._characters[0].processor()  # They all have one alphabet.
            encoded = processor.encode(rows)
            by_model = [processor.read(model, rows, encoded, most) for model in self._characters]
            cuts = _combined(by_model, self.combine)
        # Stage 2 says where the answer lies. Stage 1, which the threshold was fitted to, says if there is one.
        has_answer = [True] * len(outputs)
        if search.no_answer_threshold is not None:
            texts, by_words = [each.row["text"] for each in outputs], replace(search, align_to_words=True, top_k=1)
            has_answer = [
                bool(best["answer"]) for (best,) in best_spans(texts, [own for (own,) in stage_one], by_words)
            ]
        return [
            [own._replace(edges=cut.edges, none=np.zeros(2)) if is_answered else own]
            for (own,), (cut,), is_answered in zip(stage_one, cuts, has_answer, strict=True)
        ]


def _combined(by_model: list[list[list[Boundaries]]], rule: str) -> list[list[Boundaries]]:
    if len(by_model) == 1:
        return by_model[0]
    return [[Boundaries.combined(text, rule) for text in zip(*row, strict=True)] for row in zip(*by_model, strict=True)]
