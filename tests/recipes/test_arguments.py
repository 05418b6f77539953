import runpy
import sys

from tiny import PAIRS, ROOT, write_rows

from hf_spans import read_table

recipe = runpy.run_path(str(ROOT / "recipes/arguments.py"))


def test_the_submission_has_each_id_once_with_its_pieces_in_quotes(encoder, tmp_path, monkeypatch, capsys):
    test = [{name: row[name] for name in ("id", "q", "r", "s")} for row in PAIRS]
    test.append({"id": "007", "q": '""', "r": "", "s": "AGREE"})
    flags = [
        "--data",
        write_rows(tmp_path / "train.csv", PAIRS),
        "--test_data",
        write_rows(tmp_path / "test.csv", test),
    ]
    flags += ["--encoder", encoder, "--learning_rate", 1e-2, "--max_steps", 80, "--output_dir", tmp_path / "run"]
    monkeypatch.setattr(sys, "argv", ["arguments.py", "--repeat_half", *map(str, flags)])
    recipe["main"]()
    assert "model: 4 rows" in capsys.readouterr().err
    assert read_table(tmp_path / "run/submission.csv").frame.to_dict("list") == {
        "id": ["1", "2", "3", "007"],
        "q": ['"great soup"', '"view lovely"', '"rude host"', '""'],
        "r": ['"soup was lovely"', '"hate"', '"host good"', '""'],
    }
