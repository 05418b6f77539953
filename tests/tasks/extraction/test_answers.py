import json

import pandas as pd
import pytest
from datasets import Dataset
from tiny import PAIRS, TASK, write_rows

from hf_spans import DataError, load_rows

TEXT = "Ana won, so Ana sang"
SQUAD = {
    "version": "v2.0",
    "data": [
        {
            "title": "Race",
            "paragraphs": [
                {
                    "context": TEXT,
                    "qas": [
                        {
                            "id": "a",
                            "question": "Who sang?",
                            "answers": [{"text": "Ana", "answer_start": 12}, {"text": "Ana sang", "answer_start": 12}],
                        },
                        {
                            "id": "b",
                            "question": "Who lost?",
                            "answers": [],
                            "is_impossible": True,
                            "plausible_answers": [{"text": "Ana", "answer_start": 0}],
                        },
                    ],
                }
            ],
        }
    ],
}
HUB_ROWS = [
    {
        "id": "a",
        "context": TEXT,
        "question": "Who sang?",
        "answers": {"text": ["Ana", "Ana sang"], "answer_start": [12, 12]},
    },
    {"id": "b", "context": TEXT, "question": "Who lost?", "answers": {"text": [], "answer_start": []}},
]
PLACED = [[[(12, 15)], [(12, 20)]], [[]]]


def pieces(data, **options):
    return [[answer["pieces"] for answer in row["answers"]] for row in load_rows(TASK, data, **options).rows]


@pytest.mark.parametrize("content", [json.dumps(SQUAD), json.dumps(SQUAD, indent=2), json.dumps({"data": HUB_ROWS})])
def test_squad_json(tmp_path, content):
    (tmp_path / "train.json").write_text(content + "\n")
    assert pieces(tmp_path / "train.json") == PLACED


def test_the_hubs_squad_columns(tmp_path):
    dataset = Dataset.from_list(HUB_ROWS)
    dataset.to_parquet(tmp_path / "a.parquet")
    dataset.to_json(tmp_path / "a.jsonl")
    dataset.to_csv(tmp_path / "a.csv")
    pd.DataFrame(HUB_ROWS).to_excel(tmp_path / "a.xlsx", index=False)
    for data in (dataset, dataset.to_pandas(), *tmp_path.iterdir()):
        assert pieces(data) == PLACED


def test_checked_rows_can_be_read_again():
    assert pieces(load_rows(TASK, HUB_ROWS).rows) == PLACED


def test_a_broken_squad_file_names_its_article(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps({"data": [*SQUAD["data"], {"paragraphs": [{"context": "a"}]}]}))
    with pytest.raises(DataError, match=r"article 2: not in SQuAD's layout \('qas'\)"):
        load_rows(TASK, tmp_path / "a.json")


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        ({"answer": "Ana"}, [(0, 3)]),
        ({"answer": "Ana", "answer_start": "12"}, [(12, 15)]),
        ({"answer": "Ana", "answer_start": "13"}, [(12, 15)]),
        ({"answer": "Ana", "start": "09:30", "end": "10:00"}, [(0, 3)]),
        ({"start": "11.0", "end": "15.0"}, [(12, 15)]),
        ({"start": "", "end": ""}, []),
        ({"start": "-1", "end": "-1"}, []),
        ({"answer": ""}, []),
        ({"answer": "won sang"}, [(4, 7), (16, 20)]),
        ({"pieces": "[[16, 20], [4, 7]]"}, [(4, 7), (16, 20)]),
        ({"answer": "won, so Ana sang", "start": 4, "end": 20, "pieces": "[[4, 7], [16, 20]]"}, [(4, 7), (16, 20)]),
    ],
)
def test_an_answer_as_text_or_as_offsets(tmp_path, cells, expected):
    assert pieces(write_rows(tmp_path / "a.csv", [{"text": TEXT} | cells])) == [[expected]]


@pytest.mark.parametrize(("start", "end"), [(5, 2), (0, 99), ("x", 3), (3, ""), (1.5, 3)])
def test_offsets_outside_the_text_are_named(start, end):
    with pytest.raises(DataError, match="row 0: 'start' does not give offsets within its text"):
        load_rows(TASK, [{"text": TEXT, "start": start, "end": end}])


def test_an_answer_with_an_offset_is_not_pieced_together():
    with pytest.raises(DataError, match="'answer' is not in its text"):
        load_rows(TASK, [{"text": TEXT, "answer": "won sang", "answer_start": 4}])


def test_offsets_that_count_another_way_are_refused():
    with pytest.raises(DataError, match="3 answers' offsets cut a word"):
        load_rows(TASK, [{"text": TEXT, "start": start, "end": start + 2} for start in (0, 4, 12)])


def test_a_question_without_its_answers_is_not_taken_for_impossible(tmp_path):
    (tmp_path / "a.json").write_text(json.dumps(SQUAD).replace('"answers"', '"answer"', 1))
    with pytest.raises(DataError, match="question 1: no `answers`"):
        load_rows(TASK, tmp_path / "a.json")


def test_a_number_beside_an_empty_cell():
    assert pieces(pd.DataFrame({"text": ["in 1900", "never"], "answer": [1900, None]})) == [[[(3, 7)]], [[]]]


def test_what_a_rule_decided_is_counted():
    cells = [{"answer": "Ana"}, {"answer": "Ana", "start": 13}, {"answer": "won sang"}, {"answer": ""}]
    examples = load_rows(TASK, [{"text": TEXT} | each for each in cells])
    assert {what: number for what, number in examples.counts.items() if number} == {
        "repeated_in_text": 1,
        "moved_from_offset": 1,
        "in_pieces": 1,
        "no_answer": 1,
        "further_references": 3,
    }


def test_rows_with_other_ids_or_queries_are_not_references_for_one():
    row = {"id": 1, "text": TEXT, "question": "Who?", "answer": "Ana"}
    assert list(map(len, pieces([row, row | {"id": 2}, row | {"question": "Whom?"}, row]))) == [2, 1, 1]


def test_two_texts_in_literal_quotes():
    examples = load_rows(TASK, PAIRS)
    assert [len(row["answers"]) for row in examples.rows] == [3, 1, 1]
    last = examples.rows[-1]
    assert [piece.of(last["second_text"]) for piece in last["second_answers"][0]["pieces"]] == ["host", "good"]


def test_stray_letters_are_not_taken_for_a_second_text():
    assert list(load_rows(TASK, [{"text": TEXT, "answer": "won", "r": "1", "s": "2"}]).columns) == ["text", "answer"]


def test_a_second_text_needs_its_answer():
    with pytest.raises(DataError, match="no second_answer column"):
        load_rows(TASK, [{"text": TEXT, "answer": "won", "reply": "no"}], columns={"second_text": "reply"})


def test_a_flag_that_nothing_reads_is_refused():
    with pytest.raises(DataError, match="--start_column has no use here"):
        load_rows(TASK, PAIRS, columns={"start": "id"})
