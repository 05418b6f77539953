import json

import pandas as pd
import pytest
from datasets import Dataset
from tiny import ASPECT_TASK, reviews, write_rows

from hf_spans import DataError, load_rows
from hf_spans.tasks.aspects.columns import not_mentioned_among

ROWS = [{name: cell for name, cell in row.items() if name != "clauses"} for row in reviews(40)]
XML = """<?xml version="1.0" encoding="utf-8"?>
<Reviews><Review><sentences>
  <sentence id="a"><text>Soup &amp; bread, café</text>
    <aspectCategories><aspectCategory category="food" polarity="positive"/></aspectCategories></sentence>
  <sentence id="b"><text>Kind, slow</text><Opinions>
    <Opinion category="staff" polarity="positive"/><Opinion category="staff" polarity="negative"/></Opinions></sentence>
  <sentence id="c"><text>We left</text></sentence>
</sentences></Review></Reviews>"""
XML_LABELS = ["positive", "negative", "conflict", "not mentioned"]


def labels(data, **options):
    return [row["aspects"] for row in load_rows(ASPECT_TASK, data, **options).rows]


def test_other_columns_are_not_taken_for_aspects(caplog):
    rows = [
        row | {"stars": 1 + i % 5, "city": "AB"[i % 2], "date": f"{i} May", "note": ""} for i, row in enumerate(ROWS)
    ]
    examples = load_rows(ASPECT_TASK, rows)
    assert (examples.targets, examples.labels) == (["food", "staff"], ["-1", "-2", "1"])
    assert "not taken for aspects: stars, city, date, note" in caplog.text


def test_json_lines_with_numbers_read_as_the_csv_does(tmp_path):
    numbers = [row | {name: int(row[name]) for name in ("food", "staff")} for row in ROWS]
    (tmp_path / "a.jsonl").write_text("".join(json.dumps(row) + "\n" for row in numbers))
    assert (
        labels(tmp_path / "a.jsonl") == labels(write_rows(tmp_path / "a.csv", ROWS)) == labels(Dataset.from_list(ROWS))
    )


def test_an_empty_cell_is_counted_and_has_no_label():
    frame = pd.DataFrame(ROWS).astype({"food": float})
    frame.loc[0, "food"] = None
    examples = load_rows(ASPECT_TASK, frame)
    assert (examples.rows[0]["aspects"]["food"], examples.counts["empty_cells"]) == (None, 1)
    assert examples.labels == ["-1", "-2", "1"]


def test_a_label_outside_the_set_is_named_with_its_row(tmp_path):
    with pytest.raises(DataError, match="row 42: '7' under 'staff' is an unknown label"):
        labels(write_rows(tmp_path / "a.csv", [*ROWS, ROWS[0] | {"staff": "7"}]))


def test_an_aspect_that_one_file_lacks_is_named():
    with pytest.raises(DataError, match="no column for the aspect 'staff'"):
        labels(pd.DataFrame(ROWS).drop(columns="staff"), purpose="evaluate", like=load_rows(ASPECT_TASK, ROWS))


def test_columns_that_share_no_labels_need_the_flag():
    with pytest.raises(DataError, match="food and city share no labels"):
        labels([{"text": row["content"], "food": row["food"], "city": "AB"[i % 2]} for i, row in enumerate(ROWS)])


def test_an_aspect_that_only_the_scored_file_has_is_named(caplog):
    labels(ROWS, purpose="evaluate", like=load_rows(ASPECT_TASK, pd.DataFrame(ROWS).drop(columns="staff")))
    assert "'staff' holds labels too" in caplog.text


def test_a_test_file_is_no_training_file():
    with pytest.raises(DataError, match="none holds an aspect's labels"):
        labels([row | {"food": "", "staff": ""} for row in ROWS])


def test_xml_leaves_out_what_is_not_mentioned(tmp_path):
    (tmp_path / "a.xml").write_text(XML, encoding="utf-8")
    examples = load_rows(ASPECT_TASK, tmp_path / "a.xml", labels=XML_LABELS)
    assert [(row["id"], row["text"], *row["aspects"].values()) for row in examples.rows] == [
        ("a", "Soup & bread, café", "positive", "not mentioned"),
        ("b", "Kind, slow", "not mentioned", "conflict"),
        ("c", "We left", "not mentioned", "not mentioned"),
    ]
    with pytest.raises(DataError, match="row 2: 'staff' is an unknown aspect"):
        labels(tmp_path / "a.xml", labels=XML_LABELS, targets=["food"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (XML[:-20], "not well-formed XML: .*line 8"),
        ("<a/>", "no <sentence>"),
        ('<!DOCTYPE a [<!ENTITY b "c">]><sentence><text>&b;</text></sentence>', "not expanded"),
    ],
)
def test_bad_xml(tmp_path, content, message):
    (tmp_path / "a.xml").write_text(content, encoding="utf-8")
    with pytest.raises(DataError, match=message):
        labels(tmp_path / "a.xml")


@pytest.mark.parametrize(
    ("given", "absent"),
    [(["-2", "-1", "1"], "-2"), (["-2", "0", "2"], None), (["None", "good"], "None"), (["a", "b"], None)],
)
def test_which_label_means_not_mentioned(given, absent):
    assert not_mentioned_among(given) == absent


def test_blanks_that_may_mean_not_mentioned_are_refused():
    rows = [{"text": "so so", "food": label, "staff": label} for label in ["good", "bad", "", "", ""] * 4]
    with pytest.raises(DataError, match=r"most cells are empty.*--labels bad good none"):
        load_rows(ASPECT_TASK, rows)
    assert load_rows(ASPECT_TASK, rows, labels=["bad", "good", "none"]).counts["empty_cells"] == 24
