import gzip

import pytest
from tiny import CLASSIFYING_TASK, TAGGING_TASK

from hf_spans import DataError, load_rows, read_table
from hf_spans.data.limits import LONGEST_TEXT

LAUGHS = '<!DOCTYPE a [<!ENTITY a "ha"><!ENTITY b "&a;&a;">]><s><sentence><text>&b;</text></sentence></s>'


@pytest.mark.parametrize("depth", [60, 100_000])
@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a.xml"])
def test_deep_nesting(name, depth, tmp_path):
    row = f'{{"text": "a", "more": {"[" * depth}{"]" * depth}}}\n'
    forms = {"a.json": f"[{row}]", "a.jsonl": row * 2, "a.xml": "<sentence>" * depth + "</sentence>" * depth}
    (tmp_path / name).write_text(forms[name])
    with pytest.raises(DataError, match="nested deeper than the limit of 50"):
        read_table(tmp_path / name)


@pytest.mark.parametrize("content", [LAUGHS, LAUGHS.replace('"ha"', 'SYSTEM "secret.txt"')])
def test_xml_entities_are_not_expanded(content, tmp_path):
    (tmp_path / "a.xml").write_text(content)
    with pytest.raises(DataError, match="entities, which are not expanded"):
        read_table(tmp_path / "a.xml")


def test_a_file_that_unpacks_past_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr("hf_spans.data.files.LARGEST_WHOLE_FILE", 1000)
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(b"[" + b" " * 2000 + b"]"))
    with pytest.raises(DataError, match="past the limit"):
        read_table(tmp_path / "a.json.gz")


def test_a_text_that_is_too_long(tagger):
    text = "a" * (LONGEST_TEXT + 1)
    for row in ({"text": text}, {"tokens": [text]}):
        with pytest.raises(DataError, match=r"row 0: .* longer than the limit of 5,000,000"):
            load_rows(TAGGING_TASK, [row], "predict")
        with pytest.raises(ValueError, match=r"Row 0: .* longer than the limit of 5,000,000"):
            tagger.pipeline(row)


@pytest.mark.parametrize(
    ("task", "row", "number"),
    [
        (CLASSIFYING_TASK, lambda i: {"text": "a", "label": f"l{i}"}, 50_001),
        (TAGGING_TASK, lambda i: {"tokens": ["a"], "tags": [f"B-L{i}"]}, 1001),
    ],
)
def test_too_many_labels(task, row, number):
    with pytest.raises(DataError, match=f"has {number:,} labels, and the limit"):
        load_rows(task, list(map(row, range(number))))
