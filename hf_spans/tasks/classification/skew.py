"""Training rows, redrawn so that rare labels weigh more. A row with several labels counts under its rarest."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from hf_spans.data.rows import Row
from hf_spans.text.words import word_spans

_MOST_REPEATS = 20  # Of one row. More would cost time and teach only that row.


def count_labels(rows: Sequence[Row]) -> Counter[str]:
    return Counter(label for row in rows for label in row["label"])


def rarest_label(row: Row, counts: Mapping[str, int]) -> str:
    return min(row["label"], key=counts.__getitem__, default="")


def rarity(row: Row, counts: Mapping[str, int]) -> float:
    return 1 / max(counts.get(rarest_label(row, counts), max(counts.values())), 1)


def resampled(rows: Sequence[Row], sampling: str, augment: float, seed: int) -> list[Row]:
    """`up` repeats rows until every label has as many as the commonest. `down` cuts each to the lower median."""
    draw, counts = random.Random(seed), count_labels(rows)
    groups = defaultdict(list)
    for row in rows:
        groups[rarest_label(row, counts)].append(row)
    sizes = sorted(map(len, groups.values()))
    if sampling == "down":
        return [row for own in groups.values() for row in draw.sample(own, min(len(own), sizes[(len(sizes) - 1) // 2]))]
    if sampling != "up" and not augment:
        return list(rows)
    repeats = []
    for own in groups.values():
        wanted = min(sizes[-1] - len(own), _MOST_REPEATS * len(own))
        words = [row["text"][start:end] for row in own for start, end in word_spans(row["text"])] if augment else []
        drawn = own * (wanted // len(own)) + draw.sample(own, wanted % len(own))
        repeats += [row | {"text": _reworded(row["text"], words, augment, draw)} if augment else row for row in drawn]
    return [*rows, *repeats]


def _reworded(text: str, words: Sequence[str], share: float, draw: random.Random) -> str:
    """The replacements come from texts with the same label, which needs no thesaurus and so works in any language."""
    parts, done = [], 0
    for start, end in word_spans(text):
        if draw.random() < share:
            parts += [text[done:start], draw.choice(words)]
            done = end
    return "".join(parts) + text[done:]
