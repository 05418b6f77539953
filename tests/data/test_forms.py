"""Each task's rows, saved in every way that people save them, must read as the clean rows do."""

import codecs
import csv
import gzip
import io
import itertools
import json

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook
from tiny import ASPECT_TASK, CLASSIFYING_TASK, PAIRS, TAGGING_TASK, TASK, as_conll, labelled, sentences

from hf_spans import DataError, load_rows, read_table, write_table

ENDINGS = {"utf-8": " café 好 ☀️", "cp1252": " Größe, “très” bien", "gbk": " 服务很慢但是牛肉面很好吃"}
ENCODINGS = {"utf-8": ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"], "cp1252": ["cp1252"], "gbk": ["gbk"]}
EVERY_ENCODING = [(script, encoding) for script, own in ENCODINGS.items() for encoding in own]
SAMPLES = {"pairs": TASK, **{task: task for task in (TASK, ASPECT_TASK, TAGGING_TASK, CLASSIFYING_TASK)}}
LABEL_COLUMNS = ("sentiment", "s", "label", "food", "staff")


def sample(name, script):
    ending = ENDINGS[script]
    if name == TAGGING_TASK:
        return [
            {"tokens": [*row["tokens"], *ending.split()], "ner_tags": [*row["ner_tags"], *"O" * len(ending.split())]}
            for row in sentences(12)
        ]
    rows = PAIRS * 2 if name == "pairs" else labelled(name)
    text = next(column for column in ("text", "content", "q") if column in rows[0])
    odd = '  ; "so"\n\tNA '
    return [
        row | {text: row[text][:-1] + ending + '"' if name == "pairs" else row[text] + odd + ending} for row in rows
    ]


def meaning(name, source, **options):
    rows = load_rows(SAMPLES[name], source, **options).rows
    return [{role: cell for role, cell in row.items() if role not in ("row", "id")} for row in rows]


def grid(rows):
    return [
        list(rows[0]),
        *(
            [json.dumps(cell, ensure_ascii=False) if isinstance(cell, list) else cell for cell in row.values()]
            for row in rows
        ),
    ]


def retyped(cells):
    def typed(label):
        return f"{label}.0" if label.lstrip("-").isdigit() else f" {label.swapcase()}"

    return [
        *cells[:-1],
        [typed(cell) if name in LABEL_COLUMNS else cell for name, cell in zip(cells[0], cells[-1], strict=True)],
    ]


LAYOUTS = {
    "plain": lambda cells: cells,
    "header in capitals": lambda cells: [
        [f"{name} " if name in ("food", "staff") else f" {name.upper()} " for name in cells[0]],
        *cells[1:],
    ],
    "title": lambda cells: [["My rows"], [], *cells],
    "title and date": lambda cells: [["Exported:", "May"], [], *cells],
    "empty rows": lambda cells: [*cells[:3], [], [""] * len(cells[0]), *cells[3:], [""] * len(cells[0])],
    "empty columns": lambda cells: [[*row, "", ""] for row in cells],
    "header twice": lambda cells: [*cells[:3], cells[0], *cells[3:]],
    "labels retyped": retyped,
    "no header": lambda cells: cells[1:],
}


def options_for(layout, name, rows):
    """Tweets and classes need no header. Other tables say which flag they need."""
    return {"column_names": list(rows[0])} if layout == "no header" and name not in (TASK, CLASSIFYING_TASK) else {}


def text_forms(text, encoding):
    content = text.encode(encoding)
    return {"": content, ".gz": gzip.compress(content)}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("script", "encoding"), EVERY_ENCODING)
def test_delimited(name, script, encoding, tmp_path):
    rows = sample(name, script)
    expected = meaning(name, rows)
    for (layout, change), delimiter, ending in itertools.product(LAYOUTS.items(), ",;\t", ["\n", "\r\n"]):
        csv.writer(text := io.StringIO(), delimiter=delimiter, lineterminator=ending).writerows(change(grid(rows)))
        for packing, content in text_forms(text.getvalue(), encoding).items():
            (path := tmp_path / f"a.{'tsv' if delimiter.isspace() else 'csv'}{packing}").write_bytes(content)
            assert meaning(name, path, **options_for(layout, name, rows)) == expected, (layout, delimiter, ending)


@pytest.mark.parametrize("name", SAMPLES)
def test_workbooks_and_parquet(name, tmp_path):
    rows = sample(name, "utf-8")
    for layout, change in LAYOUTS.items():
        book = Workbook()
        for cells in change(grid(rows)):
            book.active.append([int(cell) if cell.lstrip("-").isdigit() else cell for cell in cells])
        book.save(tmp_path / "a.xlsx")
        assert meaning(name, tmp_path / "a.xlsx", **options_for(layout, name, rows)) == meaning(name, rows), layout
    pd.DataFrame(rows).to_parquet(tmp_path / "a.parquet")
    assert meaning(name, tmp_path / "a.parquet") == meaning(name, rows)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(("script", "encoding"), EVERY_ENCODING)
def test_json(name, script, encoding, tmp_path):
    rows = sample(name, script)
    frame = pd.DataFrame(rows)
    lines = frame.to_json(orient="records", lines=True, force_ascii=False)
    texts = [
        frame.to_json(orient=orient, force_ascii=False, indent=1) for orient in ("records", "columns", "index", "split")
    ]
    texts += [lines, lines.replace("\n", "\n\n"), json.dumps({"version": 1, "rows": rows}, ensure_ascii=False)]
    for text, ending in itertools.product(texts, ["\n", "\r\n"]):
        for packing, content in text_forms(text.replace("\n", ending), encoding).items():
            (path := tmp_path / f"a.json{packing}").write_bytes(content)
            assert meaning(name, path) == meaning(name, rows), text[:40]


@pytest.mark.parametrize(("script", "encoding"), EVERY_ENCODING)
def test_conll(script, encoding, tmp_path):
    rows = sample(TAGGING_TASK, script)
    for separator, between, ending, suffix in itertools.product(
        ["\t", " "], ["\n\n", "\n \t\n\n"], ["\n", "\r\n"], ["conll", "txt"]
    ):
        text = as_conll(rows).replace("\t", separator).replace("\n\n", between).replace("\n", ending)
        for packing, content in text_forms(text, encoding).items():
            (path := tmp_path / f"a.{suffix}{packing}").write_bytes(content)
            assert meaning(TAGGING_TASK, path) == meaning(TAGGING_TASK, rows)


@pytest.mark.parametrize(("script", "encoding"), EVERY_ENCODING)
def test_xml(script, encoding, tmp_path):
    text = f"a  &amp; b{ENDINGS[script]}"
    body = f'<sentences>\n<sentence><text>{text}</text><a category="food" polarity="good"/></sentence>\n</sentences>'
    declared = encoding.removesuffix("-sig").removesuffix("-le")
    for opening, ending in itertools.product(
        ["", *(f'<?xml version="1.0" encoding="{each}"?>\n' for each in (declared, "UTF-8"))], ["\n", "\r\n"]
    ):
        for packing, content in text_forms((opening + body).replace("\n", ending), encoding).items():
            (path := tmp_path / f"a.xml{packing}").write_bytes(content)
            assert read_table(path).frame.to_numpy().tolist() == [[text.replace("&amp;", "&"), {"food": "good"}]]


def test_a_guess_is_printed_and_can_be_overruled(tmp_path, caplog):
    (path := tmp_path / "a.csv").write_bytes(b"text,q\n" + b"plain,x\n" * 200_000 + "café,x\n".encode("cp1252"))
    assert read_table(path).frame["text"].iloc[-1] == "café"
    assert "as in 'café'. --encoding" in caplog.text
    assert read_table(path, "mac_roman").frame["text"].iloc[-1] == "cafÈ"
    with pytest.raises(DataError, match="line 200002: not utf-8 text"):
        read_table(path, "utf-8")


@pytest.mark.parametrize(
    ("content", "flag", "options", "texts"),
    [
        ("a;b|c\nd;e|f\n", "--delimiter", {"delimiter": "|", "column_names": ["q", "text"]}, ["c", "f"]),
        ("By,me\nbody,class,n\nsoup,a,1\n", "--header_row", {"header_row": 2, "columns": {"text": "body"}}, ["soup"]),
        (
            "body\nfine\nnice ;) really\nok\n",
            "--text_column",
            {"columns": {"text": "body"}},
            ["fine", "nice ;) really", "ok"],
        ),
        ("soup\nbread\n", "--column_names", {"column_names": ["text"]}, ["soup", "bread"]),
    ],
)
def test_an_ambiguous_file_is_refused_with_the_flag_that_settles_it(content, flag, options, texts, tmp_path):
    (path := tmp_path / "a.csv").write_bytes(content.encode())
    with pytest.raises(DataError, match=flag):
        load_rows(CLASSIFYING_TASK, path, "predict")
    assert [row["text"] for row in load_rows(CLASSIFYING_TASK, path, "predict", **options).rows] == texts


def test_a_wrong_guess_shows_in_the_word_that_is_printed(tmp_path, caplog):
    (path := tmp_path / "a.csv").write_bytes("text,q\nСуп был холодный,1\n".encode("cp1251"))
    read_table(path)
    assert "as in 'Ñóï'. --encoding" in caplog.text
    assert read_table(path, "cp1251").frame["text"].tolist() == ["Суп был холодный"]


def test_a_sheet_is_chosen_by_name_and_its_odd_cells_stay_text(tmp_path):
    book = Workbook()
    for sheet in (book.active, book.create_sheet("New")):
        for cells in (["text", "q"], ["=) thanks", sheet.title], ["one_x000D_\ntwo", "#N/A"]):
            sheet.append(cells)
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(DataError, match="--sheet"):
        read_table(tmp_path / "a.xlsx")
    assert read_table(tmp_path / "a.xlsx", sheet="New").frame.to_numpy().tolist() == [
        ["=) thanks", "New"],
        ["one\r\ntwo", "#N/A"],
    ]


@pytest.mark.parametrize(
    ("name", "content", "texts"),
    [
        ("a.csv", 'text\nslow, but good\n""\nfine\n', ["slow, but good", "", "fine"]),
        ("a.csv", "My rows\n\ntext\nfine\n", ["fine"]),
        ("a.csv", "sep=;\ntext;n\nslow, but good;1\n", ["slow, but good"]),
        ("a.txt", "Slow, but good.\nWell, no.\nYes, yes.\n", ["Slow, but good.", "Well, no.", "Yes, yes."]),
        ("a.csv", 'id, text\n1, "slow, but good"\n2, fine\n', ["slow, but good", "fine"]),
        ("a.csv", "Review\ntext,label\ngood soup,a\n", ["good soup"]),
        ("a.csv", "text\none\n\nthree\n\n", ["one", "", "three"]),
        (
            "a.csv",
            "great phone,review\nhow much?,ask\nwhy that?,ask\nbad phone,review\n",
            ["great phone", "how much?", "why that?", "bad phone"],
        ),
        ("a.txt", "Happy, content, relaxed\nSad\n", ["Happy, content, relaxed", "Sad"]),
        ("a.json", '{"text": "Our survey", "rows": [{"text": "slow"}, {"text": "fine"}]}', ["slow", "fine"]),
        ("a.json", '{"text": "slow but fine", "spans": [{"text": "slow"}, {"text": "fine"}]}', ["slow but fine"]),
        ("a.csv", "Text,text\nthis,that\n", ["that"]),
    ],
)
def test_tables_that_could_be_taken_for_others(name, content, texts, tmp_path):
    (tmp_path / name).write_bytes(codecs.BOM_UTF8 + content.encode())
    assert [row["text"] for row in load_rows(CLASSIFYING_TASK, tmp_path / name, "predict").rows] == texts


def test_a_number_is_read_as_it_shows_and_written_back_as_it_was(tmp_path):
    book, numbers = Workbook(), [(12.5, "0.00"), (123, "00000"), (1200, "#,##0"), (0.15, "0%")]
    book.active.append(["text", "answer"])
    for number, number_format in numbers:
        book.active.append(["15% of 1,200 is not 12.50 for order 00123", number])
        book.active.cell(book.active.max_row, 2).number_format = number_format
    book.save(tmp_path / "a.xlsx")
    (row,) = load_rows(TASK, tmp_path / "a.xlsx").rows
    assert [answer["text"] for answer in row["answers"]] == ["12.50", "00123", "1,200", "15%"]
    write_table(read_table(tmp_path / "a.xlsx").frame, tmp_path / "b.xlsx")
    assert [(cell.value, cell.number_format) for cell in load_workbook(tmp_path / "b.xlsx").active["B"][1:]] == numbers
