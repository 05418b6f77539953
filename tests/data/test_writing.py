import pandas as pd
import pytest

from hf_spans import read_table, write_table
from hf_spans.data.saving import replacing

FRAME = pd.DataFrame({"own": ["=1+1", "007", "a\rb"], "added": ["=1+1", "@you", "fine"]})


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.csv.gz"])
def test_only_added_cells_are_guarded(tmp_path, name):
    write_table(FRAME, tmp_path / name, guard=["added"])
    assert read_table(tmp_path / name).frame.to_dict("list") == {
        "own": ["=1+1", "007", "a\rb"],
        "added": ["'=1+1", "'@you", "fine"],
    }


@pytest.mark.parametrize("name", ["a.jsonl", "a.parquet"])
def test_other_formats_stay_exact(tmp_path, name):
    write_table(FRAME, tmp_path / name, guard=["added"])
    assert read_table(tmp_path / name).frame.to_dict("list") == FRAME.to_dict("list")


def test_a_failed_write_leaves_the_old_file(tmp_path):
    (tmp_path / "a.csv").write_text("old")
    with pytest.raises(OSError), replacing(tmp_path / "a.csv") as scratch:
        scratch.write(b"ha")
        raise OSError("disk full")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
