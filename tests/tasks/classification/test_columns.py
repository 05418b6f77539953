import pytest
from datasets import Dataset
from tiny import CLASSIFYING_TASK

from hf_spans import DataError, load_rows, read_table

TEXTS = ['"hot" soup, please', "a slow bus", "more soup", "the bus again"]
LABELS = ["food", "travel"] * 2


def read(data, *args, **options):
    return sorted((row["text"], row["label"]) for row in load_rows(CLASSIFYING_TASK, data, *args, **options).rows)


@pytest.mark.parametrize(
    ("name", "line"),
    [("a.txt", "__label__{1} {0}"), ("a.train", "{0} __label__{1}"), ("Collection", "{1}\t{0}"), ("a.tsv", "{0}\t{1}")],
)
def test_files_without_a_header(tmp_path, name, line):
    (tmp_path / name).write_text("".join(line.format(*row) + "\n" for row in zip(TEXTS, LABELS, strict=True)))
    assert read(tmp_path / name) == sorted((text, [label]) for text, label in zip(TEXTS, LABELS, strict=True))
    assert read_table(tmp_path / name).frame.index.tolist() == [1, 2, 3, 4]


def test_one_text_a_line(tmp_path):
    (tmp_path / "a.txt").write_text("\n".join(TEXTS))
    assert read_table(tmp_path / "a.txt").frame["text"].tolist() == TEXTS


def test_a_folder_a_class(tmp_path):
    for path in ("food/1.txt", "food/more/2", "travel/1.txt", "travel/.DS_Store", "travel/map.png", "README"):
        (tmp_path / path).parent.mkdir(exist_ok=True)
        (tmp_path / path).write_text(path)
    assert read(tmp_path) == [("food/1.txt", ["food"]), ("food/more/2", ["food"]), ("travel/1.txt", ["travel"])]
    (tmp_path / "food").rename(tmp_path / "train")
    with pytest.raises(DataError, match="holds splits"):
        read(tmp_path)


def test_spellings_numbers_and_class_labels():
    dataset = Dataset.from_dict({"text": TEXTS, "label": LABELS})
    typed = [
        {"text": text, "class": label} for text, label in zip(TEXTS, ["food", "travel", " Food", "travel"], strict=True)
    ]
    assert read(dataset.class_encode_column("label")) == read(typed) == read(dataset)
    assert read([{"text": "a", "label": 1.0}, {"text": "b", "label": 0}]) == [("a", ["1"]), ("b", ["0"])]


@pytest.mark.parametrize(
    "columns",
    [
        {"labels": [["a", "b"], ["a"], ["b"]]},
        {"labels": ['["a", "b"]', "['a']", "b"]},
        {"tags": ["a; b", "a", "b"]},
        {"a": [1, 1, 0], "b": ["1", "0", "1"]},
    ],
)
def test_several_labels_a_row(columns):
    assert read(Dataset.from_dict({"text": ["x", "y", "z"]} | columns)) == [
        ("x", ["a", "b"]),
        ("y", ["a"]),
        ("z", ["b"]),
    ]


def test_a_comma_may_be_part_of_one_label():
    assert read([{"text": "x", "label": "Food, Drink"}, {"text": "y", "label": "Travel"}])[0] == ("x", ["Food, Drink"])


@pytest.mark.parametrize(
    ("labels", "message"),
    [(["a", "b", ""], "row 2: 'label' is empty"), (["a", "a"], "fewer than two"), (list(range(60)), "occur once")],
)
def test_what_cannot_be_learned_is_refused(labels, message):
    with pytest.raises(DataError, match=message):
        read([{"text": "x", "label": label} for label in labels])


def test_a_stray_cell_in_a_labels_column_is_named():
    with pytest.raises(DataError, match="row 2: 'label' is empty"):
        read(Dataset.from_dict({"text": ["x", "y", "z"], "a": ["1", "0", ""], "b": ["0", "1", "1"]}))
