"""A teacher's best spans as references for a student."""

from itertools import cycle, islice
from typing import Any

import numpy as np

from hf_spans.core.pipeline import Result
from hf_spans.data.rows import Row, texts_of
from hf_spans.tasks.extraction.answers import ANSWERS_OF, Answer, answer_at, parts_of
from hf_spans.text.spans import Span

SPANS_TAUGHT = 12
_DRAWS = 8


def taught(row: Row, lesson: Any) -> Row:
    """References share a row's weight, so the teacher's probabilities are spans that recur in proportion to them."""
    references = {}
    for key, text, found in zip(ANSWERS_OF.values(), texts_of(row), parts_of(row, lesson), strict=False):
        spans: Any = found
        own = row.get(key) or [_as_answer(text, spans[0])]
        half = max(_DRAWS, len(own))
        reached = np.cumsum([each["score"] for each in spans])
        drawn = reached.searchsorted(reached[-1] * (np.arange(half) + 0.5) / half)
        references[key] = [*islice(cycle(own), half), *(_as_answer(text, spans[i]) for i in drawn)]
    return row | references | {"teacher": True}


def _as_answer(text: str, found: Result) -> Answer:
    pieces = found.get("pieces", [(found["start"], found["end"])])
    return answer_at(text, *(Span(start, end) for start, end in pieces if start < end))
