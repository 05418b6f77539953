import json

import pandas as pd
import pytest
from openpyxl import load_workbook
from tiny import ROWS, TASK, sentences, write_rows
from transformers import pipeline

import hf_spans
from hf_spans import DataError, predict, read_table

TEXTS = [f"{row['text']} {i}" for i, row in enumerate(ROWS * 10)]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr("hf_spans.data.table.ROWS_IN_A_PART", 16)


@pytest.fixture
def data(tmp_path):
    return write_rows(
        tmp_path / "in.csv", [{"text": text, "sentiment": "positive", "score": "007"} for text in [*TEXTS, ""]]
    )


@pytest.mark.parametrize("name", ["a.csv", "a.tsv.gz", "a.jsonl", "a.parquet", "a.xlsx"])
def test_parts_make_one_file_with_every_row_and_the_users_columns(name, one_stage, data, tmp_path):
    for _ in range(2):  # The second replaces the first.
        assert predict(one_stage.pipeline, data, tmp_path / name, overwrite=name == "a.xlsx") == len(TEXTS) + 1
    written = read_table(tmp_path / name).frame
    assert written["text"].tolist() == [*TEXTS, ""]
    assert set(written["score"]) == {"007"}
    assert written["predicted_answer"].tolist() == [
        each["answer"] for each in one_stage.pipeline([*TEXTS, ""], query="positive")
    ]
    assert {each.name for each in tmp_path.iterdir()} == {"in.csv", name}


@pytest.mark.parametrize(("options", "parts_answered_again"), [({}, 5), ({"longest_answer": 3}, 8)])
def test_a_stopped_job_carries_on_unless_its_settings_have_changed(
    options, parts_answered_again, one_stage, data, tmp_path
):
    def counting(most, **own):
        pipe, calls = pipeline(TASK, model=one_stage.args.output_dir, **own), []
        forward = pipe._forward

        def counted(inputs, **given):
            if len(inputs.rows) > 1:
                calls.append(inputs)
            if len(calls) > most:
                raise KeyboardInterrupt
            return forward(inputs, **given)

        pipe._forward = counted
        return pipe, calls

    with pytest.raises(KeyboardInterrupt):
        predict(counting(3)[0], data, tmp_path / "out.csv")
    assert not (tmp_path / "out.csv").exists()
    pipe, calls = counting(99, **options)
    predict(pipe, data, tmp_path / "out.csv")
    assert len(calls) == parts_answered_again
    predict(pipe, data, tmp_path / "whole.csv")
    assert (tmp_path / "out.csv").read_bytes() == (tmp_path / "whole.csv").read_bytes()


def test_bad_rows_in_any_part_show_before_any_work(one_stage, tmp_path):
    rows = [{"text": text, "sentiment": "cross" if i in (1, 99) else "positive"} for i, text in enumerate(TEXTS)]
    with pytest.raises(DataError, match=r"(?s)row 3: 'cross'.*row 101: 'cross'"):
        predict(one_stage.pipeline, write_rows(tmp_path / "in.csv", rows), tmp_path / "out.csv")
    assert [each.name for each in tmp_path.iterdir()] == ["in.csv"]


def test_predictions_that_a_person_has_added_to_or_that_are_of_other_rows_stay(one_stage, data, tmp_path):
    output = tmp_path / "out.csv"
    predict(one_stage.pipeline, data, output)
    frame = read_table(output).frame
    for changed in (frame.assign(checked="yes"), frame.assign(text="other")):
        hf_spans.write_table(changed, output)
        with pytest.raises(DataError, match="--overwrite"):
            predict(one_stage.pipeline, data, output)


def test_a_parquet_column_takes_the_type_that_all_parts_share(tagger, tmp_path):
    rows = [{"text": "", "n": None, "mixed": 1, "meta": {}}] * 20 + [
        {"text": " ".join(row["tokens"]), "n": 2**60 + 1, "mixed": "a"} for row in sentences(20)
    ]
    (tmp_path / "in.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    predict(tagger.pipeline, tmp_path / "in.jsonl", tmp_path / "out.parquet")
    written = read_table(tmp_path / "out.parquet").frame
    assert written["n"].tolist() == [row["n"] for row in rows]
    assert written["mixed"].tolist() == ["1"] * 20 + ["a"] * 20
    assert written["found_spans"].iloc[-1][0]["label"] == tagger.pipeline(rows[-1]["text"])[0]["label"]


def test_a_workbook_shows_the_spans_and_runs_no_formula(one_stage, tmp_path):
    rows = [{"id": 2**60 + 1, "text": text, "sentiment": "positive"} for text in (ROWS[4]["text"], "=", "a\x07\r\nb ")]
    predict(one_stage.pipeline, rows, tmp_path / "a.xlsx")
    sheet = load_workbook(tmp_path / "a.xlsx", rich_text=True).active
    assert [each.text for each in sheet["B2"].value if not isinstance(each, str)] == ["loving"]
    assert (sheet["D3"].value, sheet["D3"].data_type, sheet["A2"].value) == ("=", "s", str(2**60 + 1))
    assert read_table(tmp_path / "a.xlsx").frame["text"].tolist() == [row["text"] for row in rows]
    with pytest.raises(DataError, match="--overwrite"):
        predict(one_stage.pipeline, rows, tmp_path / "a.xlsx")


def test_a_text_that_a_sheet_would_cut_is_refused(classifier, tmp_path):
    with pytest.raises(DataError, match="Row 0 has a cell longer than the 32,767"):
        predict(classifier.pipeline, pd.DataFrame({"text": ["soup " * 7000]}), tmp_path / "a.xlsx")
    assert not list(tmp_path.iterdir())
