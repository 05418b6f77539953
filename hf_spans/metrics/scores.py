"""The score of one prediction against its reference, and against the best of several."""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from statistics import fmean

from rapidfuzz.distance import LCSseq

from hf_spans.text.spans import unquoted

Score = Callable[[str, str], float]

_NO_PUNCTUATION = str.maketrans("", "", string.punctuation)
_MARKS = frozenset(string.punctuation)


def word_jaccard(reference: str, prediction: str) -> float:
    """Shared words over all words, lower-cased and split at whitespace. Two empty strings score 0.5, as on Kaggle."""
    expected, found = set(reference.lower().split()), set(prediction.lower().split())
    all_words = expected | found
    return len(expected & found) / len(all_words) if all_words else 0.5


def exact_match(reference: str, prediction: str) -> float:
    """Whether the words are the same, less case, punctuation and English articles, as SQuAD counts it."""
    return float(_squad_words(reference) == _squad_words(prediction))


def token_f1(reference: str, prediction: str) -> float:
    """SQuAD's F1 over those same words. Two empty answers score 1."""
    expected, found = Counter(_squad_words(reference)), Counter(_squad_words(prediction))
    all_words = expected.total() + found.total()
    return 2 * (expected & found).total() / all_words if all_words else 1.0


def lcs_overlap(reference: str, prediction: str) -> float:
    """The longest common subsequence of words over their union, as AI CUP 2022 counts it. Two empty strings score 0."""
    expected, found = _treebank_words(reference), _treebank_words(prediction)
    common = LCSseq.similarity(expected, found)
    return common / (len(expected) + len(found) - common) if expected or found else 0.0


def best_over_references(score: Score, references: Iterable[Sequence[str]], predictions: Sequence[str]) -> float:
    """A reference has an answer for each text, and is judged on their mean: the best is one for all texts."""
    return max(fmean(score(*pair) for pair in zip(reference, predictions, strict=True)) for reference in references)


def _squad_words(answer: str) -> list[str]:
    return re.sub(r"\b(?:a|an|the)\b", " ", answer.lower().translate(_NO_PUNCTUATION)).split()


@lru_cache(maxsize=256)  # A prediction meets each of its references in turn.
def _treebank_words(answer: str) -> list[str]:
    from nltk.tokenize import NLTKWordTokenizer  # Late, since nltk is slow to import.

    return [word for word in NLTKWordTokenizer().tokenize(unquoted(answer)) if word not in _MARKS]


SCORES: dict[str, Score] = {score.__name__: score for score in (word_jaccard, exact_match, token_f1, lcs_overlap)}
