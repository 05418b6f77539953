import itertools

import pandas as pd
import pytest
from datasets import Dataset
from tiny import ROWS
from torch.utils.data import Subset

ANSWERS = [row["selected_text"] for row in ROWS]
TEXT = "nice room, rude host"


@pytest.fixture
def pipe(one_stage):
    return one_stage.pipeline


@pytest.mark.parametrize(
    "container", [list, tuple, pd.DataFrame, Dataset.from_list, iter, lambda rows: Subset(rows, range(12))]
)
def test_many_rows_come_back_in_order(pipe, container):
    assert [result["answer"] for result in pipe(container(ROWS))] == ANSWERS


def test_one_row_gives_one_result(pipe):
    result = pipe({"text": TEXT, "query": "negative"})
    assert result == {"answer": "rude", "start": 11, "end": 15, "score": result["score"]}
    assert pipe({"text": TEXT, "sentiment": " Negative"}) == result
    assert pipe({"text": TEXT, "sentiment": "positive"}, query="negative") == result
    assert pipe(pd.DataFrame({"text": [TEXT]}), query="negative") == [result]
    assert pipe(TEXT, query="negative") == result
    assert pipe(pd.Series({"text": TEXT, "sentiment": "negative"})) == result
    assert pipe(text=TEXT, sentiment="negative") == result
    assert pipe([{"text": TEXT, "query": "negative"}]) == [result]
    assert pipe([]) == []


def test_lazy_columns(pipe):
    dataset = Dataset.from_list(ROWS)
    assert [result["answer"] for result in pipe(text=dataset["text"], query=dataset["sentiment"])] == ANSWERS
    assert [result["answer"] for result in pipe(dataset["text"], query="positive")][::2] == ANSWERS[::2]


def test_lists_of_unequal_length_are_refused(pipe):
    with pytest.raises(ValueError, match="one value for each row"):
        pipe(text=["a", "b"], query=["positive"])


def test_a_generator_is_a_stream(pipe):
    endless = (row for row in itertools.cycle(ROWS))
    assert [result["answer"] for result in itertools.islice(pipe(endless), 12)] == ANSWERS


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (None, "Row 1: 'text' is missing"),
        ({"text": None, "query": "positive"}, "Row 1: 'text' is missing"),
        ({"text": 3.5, "query": "positive"}, "Row 1: 'text' must be a string"),
        ({"text": "a"}, "Row 1: 'sentiment' is missing"),
        ("a", "Row 1: 'sentiment' is missing"),
        ({"text": "a", "query": "angry"}, "Row 1: 'query' is 'angry'.*negative, positive"),
    ],
)
def test_a_bad_row_is_named(pipe, row, message):
    with pytest.raises(ValueError, match=message):
        pipe([ROWS[0], row])


def test_an_unknown_option_is_refused(pipe):
    with pytest.raises(TypeError, match=r"top_n.*top_k"):
        pipe(ROWS, top_n=2)


def test_saving_copies_no_code(pipe, tmp_path):
    pipe.save_pretrained(tmp_path)
    assert {path.suffix for path in tmp_path.iterdir()} == {".json", ".md", ".safetensors"}
    assert "custom_pipelines" not in (tmp_path / "config.json").read_text()
