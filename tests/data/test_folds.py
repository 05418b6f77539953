from collections import Counter

import pytest

from hf_spans import DataError
from hf_spans.data.folds import assign_folds


def test_folds_are_stratified():
    rows = [{"id": str(i), "text": f"text {i}"} for i in range(100)]
    strata = ["rare"] * 10 + ["common"] * 90
    counts = Counter(zip(assign_folds(rows, strata, 5, seed=0), strata, strict=True))
    assert sorted(counts.values()) == [2] * 5 + [18] * 5


def test_rows_linked_by_id_or_text_share_a_fold():
    links = [("a", "x"), ("a", "y"), ("b", "y"), ("b", "z")]
    rows = [{"id": f"{key}{i}", "text": f"{text}{i}"} for i in range(10) for key, text in links]
    folds = assign_folds(rows, [""] * 40, 5, seed=0)
    assert all(len(set(folds[i : i + 4])) == 1 for i in range(0, 40, 4))
    assert set(folds) == set(range(5))


def test_too_few_texts():
    with pytest.raises(DataError, match="5 folds need"):
        assign_folds([{"id": str(i), "text": "same"} for i in range(9)], [""] * 9, 5, seed=0)
