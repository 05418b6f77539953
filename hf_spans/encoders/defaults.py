"""The pretrained encoder that suits a language and a device."""

from collections.abc import Callable, Sequence
from statistics import fmean

from hf_spans.data.rows import Row
from hf_spans.text.words import is_unspaced

_ROWS_TO_LOOK_AT = 200


def pretrained_for(rows: Sequence[Row], device_type: str) -> str:
    """A base encoder on CUDA, and elsewhere a small one where the language has one."""
    is_large = device_type == "cuda"
    if is_chinese(rows):
        return "google-bert/bert-base-chinese"
    if _share_of_letters(rows, str.isascii) > 0.995:
        return "FacebookAI/roberta-base" if is_large else "sentence-transformers/all-MiniLM-L6-v2"
    return "FacebookAI/xlm-roberta-base" if is_large else "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"


def is_chinese(rows: Sequence[Row]) -> bool:
    """Japanese has these characters too, but among many more of its own."""
    return _share_of_letters(rows, lambda letter: is_unspaced(letter) and letter >= "\u3400") > 0.7


def _share_of_letters(rows: Sequence[Row], is_counted: Callable[[str], bool]) -> float:
    return fmean([is_counted(each) for row in rows[:_ROWS_TO_LOOK_AT] for each in row["text"] if each.isalpha()] or [0])
