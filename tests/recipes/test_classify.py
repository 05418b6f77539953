import runpy
import sys

import pandas as pd
from tiny import ROOT, documents, write_rows


def test_families_side_by_side(encoder, tmp_path, monkeypatch, capsys):
    data, test = (
        write_rows(tmp_path / "a.csv", documents(100)),
        write_rows(tmp_path / "b.csv", [{"text": "so much snow"}]),
    )
    flags = ["--data", data, "--test_data", test, "--output_dir", str(tmp_path), "--max_steps", "20"]
    monkeypatch.setattr(sys, "argv", ["classify.py", *flags, "--encoder", "cnn", encoder])
    runpy.run_path(str(ROOT / "recipes/classify.py"))["main"]()
    table = pd.read_csv(tmp_path / "comparison.csv")
    assert table["score"][0] == 1 and (table[["training_seconds", "rows_a_second"]] > 0).all(axis=None)
    assert "megabytes" in capsys.readouterr().out
    assert pd.read_csv(tmp_path / "cnn/submission.csv")["found_label"].tolist() == ["weather"]
