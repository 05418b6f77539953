"""Columns that hold one of a few labels, such as a sentiment."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

from hf_spans.data.cells import is_blank

_MOST_LABELS = 32
_ZERO_DECIMALS = re.compile(r"^(-?\d+)\.0+$")


@lru_cache(maxsize=2**16)
def _plain(label: str) -> str:
    return _ZERO_DECIMALS.sub(r"\1", unicodedata.normalize("NFKC", label).strip().casefold())


def label_text(cell: Any) -> str | None:
    """A cell as a label, or None if it is blank. pandas and spreadsheets make 1.0 of 1 beside an empty cell."""
    return None if is_blank(cell) else _ZERO_DECIMALS.sub(r"\1", str(cell).strip())


def match_label(value: str, labels: Sequence[str]) -> str | None:
    """The label that `value` spells, whatever its case, outer spaces and Unicode form."""
    if value in labels:
        return value
    return next((label for label in labels if _plain(label) == _plain(value)), None)


def commonest_spellings(values: Iterable[str]) -> dict[str, str]:
    """Under the plain form that spellings share."""
    return {_plain(spelling): spelling for spelling, _ in reversed(Counter(values).most_common())}


def infer_labels(values: Iterable[str]) -> list[str]:
    """The labels of a column, each in its commonest spelling; none if the column is free text.

    Slips are left out, so that their rows get reported: a value that nearly spells a much commoner one, or that is
    too rare to learn.
    """
    spellings = Counter(filter(None, map(label_text, values)))
    counts = Counter(map(_plain, spellings.elements()))
    repeated = [times for times in counts.values() if times > 1]
    if len(repeated) > _MOST_LABELS or sum(repeated) < 0.8 * counts.total():
        return []

    def is_slip(label: str) -> bool:
        times, most = counts[label], max(counts.values())
        commoner = [other for other in counts if counts[other] >= 5 * times]
        too_rare = (times == 1 and most >= 10) or (times < 5 and most >= 100 * times)
        return too_rare or bool(get_close_matches(label, commoner, cutoff=0.85))

    commonest_spelling = commonest_spellings(spellings.elements())
    return sorted(commonest_spelling[label] for label in counts if not is_slip(label))
