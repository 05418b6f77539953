"""Between one tag a word, such as B-PER, and labelled runs of words."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

OUTSIDE = "O"
UNNAMED = "SPAN"  # The label where tags are a bare B and I.
_PREFIXED = re.compile(r"([BIESLUM])(?:-(\S(?:.*\S)?))?")
_AS_BIOES = {"L": "E", "U": "S", "M": "I"}


class Labelled(NamedTuple):
    """From `start` to before `end`, in words or in characters."""

    start: int
    end: int
    label: str


def is_tag(cell: str) -> bool:
    """Whether it is O, or has a prefix of BIOES, BILOU or BMES."""
    return cell == OUTSIDE or _PREFIXED.fullmatch(cell) is not None


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str]:
    """The prefix as BIOES has it, and the label. A bare label counts as inside.

    >>> split_tag("U-creative-work"), split_tag("PERSON"), split_tag("O")
    (('S', 'creative-work'), ('I', 'PERSON'), ('O', ''))
    """
    if match := _PREFIXED.fullmatch(tag):
        return _AS_BIOES.get(match[1], match[1]), match[2] or UNNAMED
    return (OUTSIDE, "") if tag == OUTSIDE else ("I", tag)


def as_iob2(tag: str) -> str:
    """
    >>> as_iob2("S-PER"), as_iob2("L-PER"), as_iob2("O")
    ('B-PER', 'I-PER', 'O')
    """
    prefix, label = split_tag(tag)
    return OUTSIDE if prefix == OUTSIDE else f"{'B' if prefix in 'BS' else 'I'}-{label}"


def runs_of(tags: Sequence[str]) -> list[Labelled]:
    """The runs that tags of any scheme mark, as conlleval reads them: an I with nothing to continue starts one.

    >>> [tuple(run) for run in runs_of(["I-LOC", "I-LOC", "B-LOC", "O", "S-PER"])]
    [(0, 2, 'LOC'), (2, 3, 'LOC'), (4, 5, 'PER')]
    """
    runs: list[Labelled] = []
    open_label = None
    for i, (prefix, label) in enumerate(map(split_tag, tags)):
        if prefix in "IE" and label == open_label:
            runs[-1] = Labelled(runs[-1].start, i + 1, label)
        elif prefix != OUTSIDE:
            runs.append(Labelled(i, i + 1, label))
        open_label = label if prefix in "BI" else None
    return runs


def tags_of(runs: Iterable[Labelled], words: int) -> list[str]:
    """IOB2 tags for runs that do not overlap."""
    tags = [OUTSIDE] * words
    for start, end, label in runs:
        tags[start:end] = [f"B-{label}", *[f"I-{label}"] * (end - start - 1)]
    return tags


def tag_set(labels: Iterable[str]) -> list[str]:
    """O, then B and I for each label. `labels` may be tags too, as a ClassLabel names them.

    >>> tag_set(["PER"]) == tag_set(["O", "B-PER", "E-PER"]) == ["O", "B-PER", "I-PER"]
    True
    """
    return [OUTSIDE, *(f"{prefix}-{label}" for label in span_labels(labels) for prefix in "BI")]


def span_labels(labels: Iterable[str]) -> list[str]:
    """Labels as they are; or if O is among them, which shows them to be tags, the labels in those."""
    labels = list(labels)
    return list(dict.fromkeys(split_tag(tag)[1] for tag in labels if tag != OUTSIDE)) if OUTSIDE in labels else labels
