import gzip

import pandas as pd
import pytest

from hf_spans import DataError, read_table

CELLS = ["NA", "null", "007", "1e5", "  two  spaces ", 'a "quote", a; b', "one\ntwo", "café 好 ☀️"]
FRAME = pd.DataFrame({"text": CELLS, "sentiment": "neutral"})
CSV = FRAME.to_csv(index=False)

WRITERS = {
    "plain.csv": lambda path: path.write_bytes(CSV.encode()),
    "bom.csv": lambda path: path.write_bytes(CSV.encode("utf-8-sig")),
    "utf16.txt": lambda path: FRAME.to_csv(path, index=False, sep="\t", encoding="utf-16"),
    "semicolons.CSV": lambda path: FRAME.to_csv(path, index=False, sep=";", lineterminator="\r\n"),
    "title.csv": lambda path: path.write_bytes(f"My tweets\n\n{CSV}\n,\n".encode()),
    "trailing.csv": lambda path: FRAME.assign(**{"": ""}).to_csv(path, index=False),
    "tabs.tsv": lambda path: FRAME.to_csv(path, index=False, sep="\t"),
    "packed.csv.gz": lambda path: path.write_bytes(gzip.compress(CSV.encode())),
    "book.xlsx": lambda path: FRAME.to_excel(path, index=False),
    "lines.jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "lines.jsonl.gz": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "array.json": lambda path: FRAME.to_json(path, orient="records", indent=2),
    "columns.parquet": lambda path: FRAME.to_parquet(path),
}


@pytest.mark.parametrize("name", WRITERS)
def test_cells_are_kept_as_typed(tmp_path, name):
    WRITERS[name](tmp_path / name)
    assert read_table(tmp_path / name).frame.to_dict("list") == FRAME.to_dict("list")


def test_rows_are_numbered_as_in_a_spreadsheet(tmp_path):
    (tmp_path / "a.csv").write_text('text,q\n"one\ntwo",x\n\nthree,y\n')
    table = read_table(tmp_path / "a.csv")
    assert (table.frame.index.tolist(), table.blank_rows) == ([2, 4], 1)


def test_a_workbook_may_have_notes_but_only_one_table(tmp_path):
    def write(other_sheet):
        with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
            other_sheet.to_excel(book, sheet_name="Other", index=False)
            FRAME.to_excel(book, sheet_name="Rows", index=False)
        return tmp_path / "a.xlsx"

    assert read_table(write(pd.DataFrame({"Read me": ["May"]}))).frame["text"].tolist() == CELLS
    with pytest.raises(DataError, match=r"several sheets \(Other, Rows\)"):
        read_table(write(FRAME))


def test_tabs_without_quoting(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tq\n"Hi" she said\tx\n"so good\ty\n')
    assert read_table(tmp_path / "a.tsv").frame["text"].tolist() == ['"Hi" she said', '"so good']


def test_a_quote_in_unquoted_tabs_swallows_no_rows(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tq\n"so good\tx\nbad\ty\nmy tv is 40"\tz\n')
    assert read_table(tmp_path / "a.tsv").frame["q"].tolist() == ["x", "y", "z"]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", b"", "has no rows"),
        ("a.csv", b"text,q\n", "has no rows"),
        ("a.csv", b"text,q\na,x\nb,c,x\n", "row 3: more cells"),
        ("a.csv", b'text,q\na,x\n"b,x\nc,x\n', "row 3: a quote"),
        ("a.csv", b"id,text,x\n1,Hi, parcel lost,\n2,box,b\n3,ok,c\n", "row 2: more cells"),
        ("a.csv", b"text,text\na,b\n", "'text' twice"),
        ("a.jsonl", b'{"text": "a"}\n{"text"\n', "line 2: not JSON"),
        ("a.jsonl", b'{"text": "a"}\n3\n', "row 2: not an object"),
        ("a.xlsx", b"text,q", "damaged"),
        ("a.parquet", b"text,q", "damaged"),
        ("a.csv.gz", gzip.compress(CSV.encode())[:40], "damaged"),
        ("a.docx", b"", "cannot read .docx"),
    ],
)
def test_bad_files_are_named(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(DataError, match=f"{name}.*{message}"):
        read_table(tmp_path / name)
