import json

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, Features, List, Value
from tiny import TAGGING_TASK

from hf_spans import DataError, load_rows

WORDS = ["Ana", "Reis", "Rui", "left", "Graz"]
TEXT = " ".join(WORDS)
SPANS = [(0, 8, "PER"), (9, 12, "PER"), (18, 22, "LOC")]
NAMES = ["O", "B-PER", "I-PER", "B-LOC"]


def spans(data, **options):
    return load_rows(TAGGING_TASK, data, **options).rows[0]["spans"]


@pytest.mark.parametrize(
    "tags",
    [
        "B-PER I-PER B-PER O B-LOC",
        "I-PER I-PER B-PER O I-LOC",
        "B-PER E-PER S-PER O S-LOC",
        "B-PER L-PER U-PER O U-LOC",
    ],
)
def test_every_scheme_gives_the_same_spans(tags, tmp_path):
    rows = [{"tokens": WORDS, "ner_tags": tags.split()}]
    pd.DataFrame(rows).to_csv(tmp_path / "a.csv")
    assert spans(rows) == spans(tmp_path / "a.csv") == spans([{"words": TEXT, "tags": tags}]) == SPANS


def test_numbers_need_their_names(tmp_path):
    rows = [{"tokens": WORDS, "ner_tags": [1, 2, 1, 0, 3]}]
    dataset = Dataset.from_list(rows, Features(tokens=List(Value("string")), ner_tags=List(ClassLabel(names=NAMES))))
    dataset.to_parquet(tmp_path / "a.parquet")
    dataset.to_csv(tmp_path / "a.csv")
    assert spans(tmp_path / "a.csv", labels=NAMES) == SPANS
    assert spans(dataset) == spans(tmp_path / "a.parquet") == spans(rows, labels=NAMES) == SPANS
    with pytest.raises(DataError, match=r"row 0: the tag 3 has no name.*--labels O B-PER"):
        spans(rows)


@pytest.mark.parametrize(
    "fields",
    [
        {"label": [list(span) for span in SPANS]},
        {"entities": [{"start_offset": a, "end_offset": b, "label": c} for a, b, c in SPANS]},
        {"spans": [{"start": a, "end": b, "label": c} for a, b, c in SPANS], "tokens": [{}], "answer": "accept"},
        {"label": [{"start": a, "end": b, "text": TEXT[a:b], "labels": [c]} for a, b, c in SPANS]},
        {"spans": [[0, 9, "PER"], [8, 12, "PER"], [18, 22, "LOC"], [18, 22, "LOC"]]},
    ],
)
def test_exports_of_annotation_tools(fields, tmp_path):
    lines = [{"text": TEXT} | fields, {"text": "no name"}, {"text": "turned down", "answer": "reject"}]
    (tmp_path / "a.jsonl").write_text("\n".join(map(json.dumps, lines)))
    assert [row["spans"] for row in load_rows(TAGGING_TASK, tmp_path / "a.jsonl").rows] == [SPANS, []]


def test_offsets_from_a_browser_are_mended():
    assert spans([{"text": "😀😀 Ana", "label": [{"start": 5, "end": 8, "text": "Ana", "labels": ["PER"]}]}]) == [
        (3, 6, "PER")
    ]


def test_overlaps_and_cut_words_are_counted_and_the_longest_span_is_taught(tagger):
    row = {"text": "the nice room soup", "spans": [[4, 8, "FOOD"], [0, 13, "PLACE"], [14, 16, "FOOD"]]}
    examples = load_rows(TAGGING_TASK, [row])
    assert (examples.counts["overlapping_spans"], examples.counts["spans_that_cut_a_word"]) == (1, 1)
    model = tagger.pipeline.model
    (window,) = model.processor(tagger.pipeline.tokenizer).windows(examples.rows)
    assert [model.config.tags[i] for i in window["labels"] if i >= 0] == ["B-PLACE", "I-PLACE", "I-PLACE", "B-FOOD"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ({"tokens": WORDS, "tags": ["O"]}, "differ in number"),
        ({"tokens": WORDS, "tags": ["B-PER", "I-PER", "PER", "O", "B-LOC"]}, "'PER' is not a tag"),
        ({"tokens": ["Ana"], "tags": ["B_PER"]}, "'B_PER' is not a tag"),
        ({"tokens": ["a", None], "tags": ["O", "O"]}, "not a list of strings"),
        ({"text": TEXT, "spans": [[18, 99, "LOC"]]}, "outside its text"),
        ({"text": TEXT, "spans": [{"start": 0, "end": 2, "text": "Ana", "label": "PER"}]}, "not at its offsets"),
        ({"text": TEXT, "spans": [[0, 3]]}, "lacks its start, end or one label"),
        ({"text": TEXT, "spans": "PER"}, "not a list"),
        ({"text": TEXT, "spans": [[0, 3, "ORG"]]}, "'ORG' is an unknown label"),
    ],
)
def test_bad_rows_are_named(row, cause):
    with pytest.raises(DataError, match=f"row 0: .*{cause}"):
        spans([row], labels=["PER", "LOC"])


def test_a_table_with_a_word_a_row_is_refused():
    with pytest.raises(DataError, match="one word a row"):
        spans([{"words": "Ana", "tags": "B-PER"}] * 20)


def test_ends_that_count_the_last_character_are_refused():
    with pytest.raises(DataError, match="most spans cut a word"):
        spans([{"text": TEXT, "spans": [[start, end - 1, label] for start, end, label in SPANS]}])


def test_a_span_a_row_gives_the_rows_of_lists():
    spans = [["Ana in Graz", 0, 3, "PER"], ["nobody", None, None, None], ["Ana in Graz", "7", 11.0, "LOC"]]
    table = [dict(zip(["text", "From", "end", "Type"], each, strict=True)) for each in spans]
    examples = load_rows(TAGGING_TASK, table, columns={"start": "From"})
    assert examples.labels == ["LOC", "PER"]
    assert [row["spans"] for row in examples.rows] == [[(0, 3, "PER"), (7, 11, "LOC")], []]
