import json
import runpy
import sys

import pytest
from tiny import ROOT, ROWS, TASK, run_python, write_rows
from transformers import pipeline

from hf_spans import DataError, read_table
from hf_spans.text.spans import locate

RECIPE = ROOT / "recipes/tweets.py"
recipe = runpy.run_path(str(RECIPE))


@pytest.mark.parametrize(
    ("text", "meant", "stored"),
    [
        ("so  tired  today  but loving it", "loving", "ut lovin"),
        (" well  that was fun! bye", "fun!", "s fun"),
        (" that was fun!! bye", "fun!!", "fun!"),
        ("that was fun!! bye", "fun!!", "fun!!"),
        ("   all of it", "all of it", "all of it"),
    ],
)
def test_the_shift_and_its_undoing(text, meant, stored):
    assert recipe["shifted"](text, locate(meant, text)).of(text) == stored
    assert recipe["unshifted"](text, locate(stored, text)).of(text) == meant


def test_the_default_answer_is_the_meant_word_and_the_submission_has_the_tools_cut(encoder, tmp_path, monkeypatch):
    tweet = {"text": "so  tired  today  but loving it", "sentiment": "positive", "selected_text": "ut lovin"}
    rows = [tweet | {"textID": i, "text": tweet["text"] + " it" * i} for i in range(1, 9)]
    flags = ["--data", write_rows(tmp_path / "train.csv", rows), "--output_dir", tmp_path / "run", "--folds", 2]
    flags += ["--test_data", write_rows(tmp_path / "test.csv", [tweet | {"textID": 0}]), "--encoder", encoder]
    monkeypatch.setattr(sys, "argv", ["tweets.py", *map(str, flags), "--learning_rate", "1e-2", "--max_steps", "80"])
    recipe["main"]()
    assert pipeline(TASK, model=tmp_path / "run")(tweet)["answer"] == "loving"
    assert read_table(tmp_path / "run/submission.csv").frame["selected_text"].tolist() == ["ut lovin"]


def test_without_data_it_trains_on_the_sample(encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["tweets.py", "--encoder", encoder, "--max_steps", "2"])
    recipe["main"]()
    shown = capsys.readouterr().out
    assert "'the DS version sucks' ->" in shown and "kaggle.com" in shown
    assert json.loads((tmp_path / "runs/tweets-sample/metrics.json").read_text())["decoding"] == "shift_rule"


def test_a_test_file_needs_its_ids(tmp_path, monkeypatch):
    test = write_rows(tmp_path / "test.csv", [{"text": "so good", "sentiment": "positive"}])
    monkeypatch.setattr(sys, "argv", ["tweets.py", "--test_data", test, "--output_dir", str(tmp_path / "run")])
    with pytest.raises(DataError, match=r"test\.csv has no textID column"):
        recipe["main"]()


def test_two_processes_make_one_model_and_a_submission_with_every_id(encoder, tmp_path):
    test = [
        {"textID": "007", "text": "=", "sentiment": "positive"},
        {"textID": "empty", "text": "", "sentiment": "neutral"},
        {"textID": "bad", "text": "so good", "sentiment": "angry"},
    ]
    train = [row | {"textID": f"{row['textID']}-{i}", "text": row["text"] + " !" * i} for i in range(3) for row in ROWS]
    finished = run_python(
        *["-m", "torch.distributed.run", "--nproc_per_node", 2, "--master_addr", "127.0.0.1", RECIPE],
        *["--data", write_rows(tmp_path / "train.csv", train), "--test_data", write_rows(tmp_path / "test.csv", test)],
        *["--encoder", encoder, "--folds", 2, "--max_steps", 3, "--per_device_train_batch_size", 2],
        *["--use_cpu", "--skip_bad_rows", "--output_dir", tmp_path / "run"],
    )
    assert finished.stderr.count("fold-1: 18 rows, 3 steps, learning rate 0.0001, batch 4") == 1
    submission = read_table(tmp_path / "run/submission.csv").frame
    assert submission.to_dict("list") == {"textID": ["007", "empty", "bad"], "selected_text": ["=", "", ""]}
    metrics = json.loads((tmp_path / "run/metrics.json").read_text())
    assert (metrics["decoding"], metrics["splits"]["out_of_fold"]["rows"]) == ("exact_cut", 36)
    assert metrics["calibration"]["rows"] == 36
