import runpy
import sys

from tiny import ROOT, reviews, write_rows

from hf_spans import read_table

recipe = runpy.run_path(str(ROOT / "recipes/reviews.py"))


def test_the_submission_is_the_test_file_filled_in(encoder, tmp_path, monkeypatch):
    quoted = [row | {"content": f'"{row["content"]}"'} for row in reviews(100)]
    test = [
        {"id": "007", "content": '"rude host, the bus, great soup, the rain"', "food": "", "staff": ""},
        {"id": "8", "content": "", "food": "", "staff": ""},
    ]
    flags = [
        "--data",
        write_rows(tmp_path / "train.csv", quoted),
        "--test_data",
        write_rows(tmp_path / "test.csv", test),
    ]
    flags += ["--encoder", encoder, "--learning_rate", 1e-2, "--max_steps", 120, "--decoder_size", 16]
    monkeypatch.setattr(sys, "argv", ["reviews.py", *map(str, flags), "--output_dir", str(tmp_path / "run")])
    recipe["main"]()
    assert read_table(tmp_path / "run/submission.csv").frame.to_dict("records") == [
        test[0] | {"food": "1", "staff": "-1"},
        test[1] | {"food": "-2", "staff": "-2"},
    ]
