"""The `span-tagging` pipeline."""

import math
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from hf_spans.core.decisions import at_temperature, combine, with_offsets
from hf_spans.core.ensemble import members_of
from hf_spans.core.pipeline import Highlight, Result, SpansPipeline, check_positive
from hf_spans.core.registry import untrained_message
from hf_spans.data.cells import is_list
from hf_spans.data.columns import TEXT, find_column
from hf_spans.data.rows import Row
from hf_spans.tasks.tagging.chains import best_valid_paths
from hf_spans.tasks.tagging.checkpoints import describe_checkpoint, is_token_classifier
from hf_spans.tasks.tagging.columns import WORDS, words_in
from hf_spans.tasks.tagging.modeling import SpanTaggingEnsembleModel, SpanTaggingModel
from hf_spans.tasks.tagging.processing import Reading, SpanTaggingProcessor
from hf_spans.tasks.tagging.words import as_characters, from_words, row_words, spans_in, word_tags
from hf_spans.text.tags import OUTSIDE, Labelled, runs_of


class RowOutput(NamedTuple):
    row: Row
    words: list[tuple[int, int]]
    by_member: np.ndarray  # (members, words, tags)


class Found(NamedTuple):
    """A span, with the probabilities and the chosen tag of its least sure word."""

    span: Labelled
    probabilities: np.ndarray
    tag: int


class SpanTaggingPipeline(SpansPipeline):
    """Finds labelled spans in raw text or in a list of words.

    ```python
    tag = pipeline("span-tagging", model="runs/news")
    tag("news about Obama")
    # [{"label": "NEWSTYPE", "text": "news", "start": 0, "end": 4, "score": ...}, {"label": "KEYWORDS", ...}]
    tag(words=["news", "about", "Obama"], per_word=True)
    # [{"word": "news", "tag": "B-NEWSTYPE", "start": 0, "end": 4}, {"word": "about", "tag": "O", ...}, ...]
    ```

    A list of strings is many texts, unless `is_split_into_words=True`. A list of lists is many lists of words. Their
    offsets index the words joined by spaces.

    Options, for the call or for `pipeline()`:
        per_word: Give one IOB2 tag for each word.
        outside_offset, temperature: In place of those that were saved with the model.
        max_length, stride: The tokens in a window, and those that neighbouring windows share.
        batch_size: The most windows in a batch. Without it, batches are filled to a budget of tokens.
        cuda_graphs: On a GPU, replay small batches as CUDA graphs.
    """

    processor_class = SpanTaggingProcessor
    decodings: ClassVar[dict[str, dict[str, Any]]] = {"spans": {"per_word": False}}

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        self._is_ours = isinstance(model, SpanTaggingModel | SpanTaggingEnsembleModel)
        if not self._is_ours and not is_token_classifier(model):
            raise ValueError(untrained_message(model.name_or_path or type(model).__name__, "span-tagging"))
        super().__init__(model, *args, **kwargs)
        self.settings = model.config if self._is_ours else describe_checkpoint(model, self.tokenizer)
        self.roles, self._members = (TEXT,), members_of(model, self.tokenizer)

    def __call__(self, inputs: Any = None, *unnamed: Any, is_split_into_words: bool = False, **options: Any) -> Any:
        if inputs is None and (keyword := self._words_column(options)):
            inputs = {keyword: options.pop(keyword)}
        elif is_split_into_words and is_list(inputs):
            inputs = {WORDS.name: inputs}
        elif isinstance(inputs, pd.Series) and self._words_column(inputs.index):
            inputs = inputs.to_dict()
        if isinstance(inputs, Mapping) and (column := self._words_column(inputs)):
            is_many = is_list(inputs[column]) and any(map(is_list, inputs[column]))
            inputs = list(inputs[column]) if is_many else {WORDS.name: inputs[column]}
        return super().__call__(inputs, *unnamed, **options)

    def _forward(self, inputs: Any, *, batch_size: int | None = None, cuda_graphs: bool = False) -> list[RowOutput]:
        by_member = self._readings(inputs, batch_size, cuda_graphs)
        return [_on_shared_words(row, own) for row, *own in zip(inputs.rows, *by_member, strict=True)]

    def postprocess(
        self,
        outputs: Sequence[RowOutput],
        *,
        per_word: bool = False,
        outside_offset: float | None = None,
        temperature: float | None = None,
    ) -> list[Any]:
        check_positive(temperature=temperature)
        if not math.isfinite(outside_offset or 0):
            raise ValueError(f"outside_offset must be a number such as -1, not {outside_offset}.")
        by_row = self.find(outputs, self.settings.outside_offset if outside_offset is None else outside_offset)
        weakest = np.array([each.probabilities for own in by_row for each in own]).reshape(-1, len(self.settings.tags))
        scores = iter(at_temperature(weakest, temperature or self.settings.temperature).tolist())
        results = []
        for output, own in zip(outputs, by_row, strict=True):
            text = output.row["text"]
            spans = [
                {"label": label, "text": text[start:end], "start": start, "end": end, "score": next(scores)[tag]}
                for (start, end, label), _, tag in own
            ]
            results.append(_by_word(output.row, spans) if per_word else spans)
        return results

    def find(self, outputs: Sequence[RowOutput], outside_offset: float) -> list[list[Found]]:
        """Each row's spans. A checkpoint's scheme is not known, so its likeliest tags are read leniently."""
        tags, rule = self.settings.tags, self.combine
        offsets = outside_offset * (np.array(tags) == OUTSIDE)
        if not outputs:
            return []
        by_member = np.concatenate([each.by_member for each in outputs], axis=1)  # All rows' words, end to end.
        borders = np.cumsum([0, *(len(each.words) for each in outputs)])
        scores = np.log(with_offsets(by_member, offsets, rule).clip(min=1e-30))
        path = best_valid_paths(scores, borders) if self._is_ours else scores.argmax(1)
        probabilities, chosen = combine(by_member, "mean"), path.tolist()
        sureness = probabilities[np.arange(len(path)), path].tolist()
        by_row: list[list[Found]] = []
        for output, (first, last) in zip(outputs, pairwise(borders.tolist()), strict=True):
            by_row.append([])
            for run in runs_of([tags[tag] for tag in chosen[first:last]]):
                weakest = min(range(first + run.start, first + run.end), key=sureness.__getitem__)
                by_row[-1].append(Found(as_characters(run, output.words), probabilities[weakest], chosen[weakest]))
        return by_row

    def flatten(self, row: Row, result: Any) -> Result:
        """The spans, and for a row of words its tags, under names that tell predictions from a labelled file."""
        if result and "tag" in result[0]:
            raise ValueError("A table gets both spans and tags. Leave per_word out of the pipeline.")
        return {"found_spans": result} | ({"found_tags": self.tagged_words(row, result)[1]} if "words" in row else {})

    def tagged_words(self, row: Row, result: Any) -> tuple[list[str], list[str]]:
        by_word = _by_word(row, result)
        return [each["word"] for each in by_word], [each["tag"] for each in by_word]

    def highlights(self, row: Row, result: Any) -> list[Highlight]:
        return [Highlight("text", span["start"], span["end"], span["label"], span["score"]) for span in result]

    def _config_of(self, member: Any) -> Any:
        return member.config if self._is_ours else self.settings

    def _words_column(self, keys: Any) -> str | None:
        """A row that has a text too is read by that, so that the offsets index it."""
        return (
            None if find_column(keys, TEXT, self.settings.columns) else find_column(keys, WORDS, self.settings.columns)
        )

    def _checked(self, number: int, given: Any, keywords: Row) -> Row:
        column = self._words_column(given) if isinstance(given, Mapping) else None
        if not column and not is_list(given):
            return super()._checked(number, given, keywords)
        if (words := words_in(given[column] if column else given)) is None:
            raise ValueError(f"Row {number}: {column or WORDS.name!r} must be a list of strings.")
        return from_words(words) | super()._checked(number, " ".join(words), {})


def _on_shared_words(row: Row, readings: list[Reading]) -> RowOutput:
    """Members with different tokenizers may drop different words."""
    if len(readings) == 1:
        return RowOutput(row, readings[0].words.tolist(), readings[0].probabilities[None])
    shared = reduce(np.intersect1d, (each.words[:, 0] for each in readings))
    readings = [Reading(*(part[np.isin(each.words[:, 0], shared)] for part in each)) for each in readings]
    return RowOutput(row, readings[0].words.tolist(), np.stack([each.probabilities for each in readings]))


def _by_word(row: Row, spans: list[Result]) -> list[Result]:
    words = row_words(row)
    return [
        {"word": row["text"][start:end], "tag": tag, "start": start, "end": end}
        for (start, end), tag in zip(words, word_tags(spans_in(spans), words), strict=True)
    ]
