import pandas as pd
import pytest

from hf_spans import read_table, write_table
from hf_spans.data.saving import replacing
from hf_spans.data.writing import write_parts

FRAME = pd.DataFrame({"own": ["=1+1", "007", "a\rb", "", ""], "added": ["=1+1", "@you", "fine", "-1", "-1+1"]})


def read_back(path):
    with path.open("wb") as stream:
        write_parts([FRAME], path.suffix, stream, lambda column: column == 1)
    return read_table(path).frame.to_dict("list")


@pytest.mark.parametrize("name", ["a.csv", "a.tsv"])
def test_only_added_formulas_are_guarded(tmp_path, name):
    assert read_back(tmp_path / name) == {"own": list(FRAME["own"]), "added": ["'=1+1", "'@you", "fine", "-1", "'-1+1"]}


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_other_formats_stay_exact(tmp_path, name):
    assert read_back(tmp_path / name) == FRAME.to_dict("list")


def test_a_table_is_written_as_it_is_and_may_be_compressed(tmp_path):
    write_table(FRAME, tmp_path / "a.csv.gz")
    assert (tmp_path / "a.csv.gz").read_bytes().startswith(b"\x1f\x8b")
    assert read_table(tmp_path / "a.csv.gz").frame.to_dict("list") == FRAME.to_dict("list")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "a.csv") as scratch:
        scratch.write(b"ha")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
