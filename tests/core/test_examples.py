import pytest
from datasets import ClassLabel, Dataset
from tiny import ROWS, TASK, write_rows

from hf_spans import DataError, load_rows

EMPTY = {"textID": "e", "text": "", "selected_text": "", "sentiment": "positive"}
FAULTY = [
    *ROWS,
    ROWS[0] | {"selected_text": "fine"},
    ROWS[0] | {"sentiment": "angry"},
    EMPTY,
    ROWS[0] | {"selected_text": "Great"},
    ROWS[0] | {"sentiment": ""},
]
LABELS = ["negative", "positive"]


def test_every_bad_row_is_named_at_once(tmp_path):
    with pytest.raises(DataError) as error:
        load_rows(TASK, write_rows(tmp_path / "faulty.csv", FAULTY), labels=LABELS)
    for part in (
        "faulty.csv has 4 bad rows",
        "rows 14, 17: 'selected_text' is not in its text. Copy it",
        "row 15: 'angry' is an unknown sentiment. Use one of negative, positive",
        "row 18: 'sentiment' is empty",
        "--skip_bad_rows",
    ):
        assert part in str(error.value)


def test_bad_rows_can_be_skipped_and_empty_ones_are_counted():
    examples = load_rows(TASK, FAULTY, labels=LABELS, skip_bad_rows=True)
    assert [row["id"] for row in examples.rows] == [row["textID"] for row in ROWS]
    assert (examples.counts["skipped"], examples.counts["empty"]) == (4, 1)


def test_rows_to_predict_are_all_kept():
    examples = load_rows(TASK, FAULTY, "predict", labels=LABELS, skip_bad_rows=True)
    assert [bool(row["text"]) for row in examples.rows] == [True] * 13 + [False, False, True, False]


def test_missing_columns_are_named_with_their_flags(tmp_path):
    path = write_rows(tmp_path / "a.csv", [{"body": "so good", "Sentiment ": "positive", "quote": "good"}])
    with pytest.raises(DataError, match=r"(?s)a.csv has the columns 'body'.*--text_column.*--answer_column"):
        load_rows(TASK, path)
    examples = load_rows(TASK, path, columns={"text": "body", "answer": "quote"})
    assert examples.columns == {"text": "body", "query": "Sentiment ", "answer": "quote"}


def test_labels_are_inferred_without_the_slips():
    slips = [ROWS[0] | {"sentiment": value} for value in (" Positive", "postive", "postive", "angry", "mixed", "mixed")]
    rows = [row | {"textID": i} for i, row in enumerate(ROWS * 4 + slips)]
    examples = load_rows(TASK, rows, skip_bad_rows=True)
    assert examples.labels == ["mixed", "negative", "positive"]
    assert [row["query"] for row in examples.rows[48:]] == ["positive", "mixed", "mixed"]


def test_a_label_may_come_in_another_unicode_form():
    rows = [ROWS[0] | {"sentiment": "de\u0301c\u0327u"}]
    assert load_rows(TASK, rows, labels=["déçu"]).rows[0]["query"] == "déçu"


@pytest.mark.parametrize("query", [{"question": "the winner"}, {"query": "Who won?"}])
def test_questions_are_free_text(query):
    rows = [{"context": "Ana won", "answer": "Ana"} | query] * 5
    assert load_rows(TASK, rows).labels == []


def test_class_labels_are_read_by_their_names(one_stage):
    names = ["negative", "neutral", "positive"]
    numbered = [row | {"sentiment": names.index(row["sentiment"])} for row in ROWS]
    dataset = Dataset.from_list(numbered).cast_column("sentiment", ClassLabel(names=names))
    assert load_rows(TASK, dataset).rows == load_rows(TASK, Dataset.from_list(ROWS)).rows
    assert one_stage.pipeline(dataset) == one_stage.pipeline(ROWS)


def test_a_dict_is_not_read_as_its_keys():
    with pytest.raises(DataError, match="is a dict"):
        load_rows(TASK, {"text": ["good soup"]}, "predict")
