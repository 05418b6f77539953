"""Word vectors from the text files of GloVe, word2vec and fastText."""

import gzip
import re
from collections.abc import Callable, Collection
from pathlib import Path

import numpy as np

from hf_spans.data.problems import DataError

_DECIMAL = re.compile(r"-?\d+\.\d{3,}")


def read_vectors(
    path: str | Path, wanted: Collection[str], others: int, normalise: Callable[[str], str]
) -> dict[str, np.ndarray]:
    """The vectors of the wanted words, and of the file's first so many others. The header line is optional.

    Of words that `normalise` makes alike the first is kept, since these files list the commonest first.
    """
    path = Path(path)
    vectors: dict[str, np.ndarray] = {}
    size = 0
    # The word2vec tool cuts long words in the middle of a character.
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8-sig", errors="replace") as lines:
        for number, line in enumerate(lines, start=1):
            fields = [field for field in line.rstrip("\n").replace("\t", " ").split(" ") if field]
            if not fields or (not size and len(fields) == 2 and all(map(str.isdecimal, fields))):
                continue
            size = size or len(fields) - 1
            has_more_numbers = len(fields) > size + 1 and _DECIMAL.fullmatch(fields[-size - 1])
            if len(fields) + line[0].isspace() <= size or not size or has_more_numbers:
                raise _bad_line(path, number, size)
            word = normalise(" ".join(fields[:-size]))  # A few of GloVe's words hold spaces, or are one.
            if word and " " not in word and word not in vectors and (word in wanted or others > 0):
                try:
                    vectors[word] = np.array(fields[-size:], np.float32)
                except ValueError as error:
                    raise _bad_line(path, number, size) from error
                if not np.isfinite(vectors[word]).all():
                    raise _bad_line(path, number, size)
                others -= word not in wanted
    if not vectors:
        raise DataError(f"{path} has a vector for none of the training words.")
    return vectors


def _bad_line(path: Path, number: int, size: int) -> DataError:
    return DataError(
        f"{path}, line {number}: not a word and {size or 'its'} numbers. "
        "Vectors must be text, as GloVe writes them, and not word2vec's binary form."
    )
