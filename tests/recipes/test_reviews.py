import runpy
import sys
from unittest.mock import Mock

import pytest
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


@pytest.mark.parametrize(
    ("ending", "flags", "is_bert"), [("很好吃", [], True), ("", [], False), ("很好吃", ["--encoder", "bilstm"], False)]
)
def test_few_chinese_reviews_get_frozen_bert_on_a_cpu(ending, flags, is_bert, tmp_path, monkeypatch):
    data = write_rows(tmp_path / "train.csv", [row | {"content": row["content"] + ending} for row in reviews(40)])
    monkeypatch.setattr(sys, "argv", ["reviews.py", "--data", data, "--use_cpu", *flags])
    monkeypatch.setattr("hf_spans.train", train := Mock())
    recipe["main"]()
    assert train.call_args.args[2].freeze_encoder == is_bert
    assert (train.call_args.kwargs.get("encoder") == "google-bert/bert-base-chinese") == is_bert
