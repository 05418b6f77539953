"""Kills, a full disk and damaged folders. KILLS=20 pytest tests/test_faults.py makes a longer run."""

import json
import os
import pickle
import random
import shutil
import signal
from pathlib import Path

import pytest
from faulty import run
from safetensors.torch import load_file
from tiny import CLASSIFYING_TASK, ROWS, TASK, documents, write_rows
from transformers import AutoModel, pipeline

from hf_spans.cli import main

KILLS = int(os.environ.get("KILLS", 5))


def training(task, data, encoder, *flags):
    quick = [
        "--max_steps",
        6,
        "--save_steps",
        2,
        "--per_device_train_batch_size",
        4,
        "--disable_tqdm",
        "true",
        "--bf16",
        "false",
    ]
    return ["train", task, "--data", data, "--encoder", encoder, *quick, "--use_cpu", *flags, "--output_dir"]


def outcome(folder):
    """All that a job leaves, but for how long it took."""
    files = {str(each.relative_to(folder)): each.read_bytes() for each in folder.rglob("*") if each.is_file()}
    if metrics := files.pop("metrics.json", None):
        files["metrics"] = json.loads(metrics) | {"training_seconds": None}
    return files


@pytest.mark.parametrize(
    ("job", "processes"), [("folds", 1), ("averaged", 1), ("averaged", 2), ("predict", 1), ("predict", 2)]
)
def test_a_job_killed_at_any_moment_ends_as_one_that_was_not(job, processes, encoder, classifier, tmp_path):
    texts = write_rows(tmp_path / "documents.csv", documents(120))
    words, name, most_changes = {
        "folds": (training(TASK, write_rows(tmp_path / "tweets.csv"), encoder, "--folds", 2), "", 250),
        "averaged": (training(CLASSIFYING_TASK, texts, encoder, "--ema_decay", 0.9), "", 110),
        "predict": (["predict", classifier.args.output_dir, texts, "--output"], "out.csv", 45),
    }[job]
    whole = tmp_path / "whole"
    code, printed = run([*words, whole / name], whole, processes)
    assert code == 0, printed
    draw, kills, attempt = random.Random(0), 0, 0
    while kills < KILLS:
        folder, code, attempt = tmp_path / f"attempt{attempt}", None, attempt + 1
        while code != 0:
            kill_at = draw.randint(1, most_changes) if kills < KILLS else None
            code, printed = run([*words, folder / name], folder, processes, kill_at)
            assert code in (0, -signal.SIGKILL), printed
            kills += code != 0
            if (folder / (name or "config.json")).exists():
                main_file = name or "model.safetensors"
                assert (folder / main_file).read_bytes() == (whole / main_file).read_bytes()
        assert outcome(folder) == outcome(whole)


@pytest.mark.parametrize("largest_file", [20_000, 90_000])
def test_a_full_disk_keeps_the_old_model_and_the_run_carries_on_later(largest_file, classifier, encoder, tmp_path):
    folder = shutil.copytree(classifier.args.output_dir, tmp_path / "run")
    before = outcome(folder)
    words = [*training(TASK, write_rows(tmp_path / "a.csv"), encoder, "--overwrite_output_dir"), folder]
    code, printed = run(words, folder, largest_file=largest_file)
    assert code == 1
    assert "no room on the disk" in printed
    assert "Traceback" not in printed
    assert before.items() <= outcome(folder).items()
    assert run(words, folder)[0] == 0
    assert pipeline(TASK, model=folder)(ROWS[0])["answer"]


@pytest.mark.parametrize("name", ["a.csv", "a.parquet", "a.xlsx"])
def test_a_full_disk_keeps_the_old_predictions(name, classifier, tmp_path):
    (output := tmp_path / name).write_text("old")
    words = ["predict", classifier.args.output_dir, write_rows(tmp_path / "in.csv", documents(200)), "--overwrite"]
    code, printed = run([*words, "--output", output], tmp_path / "job", largest_file=4000)
    assert (code, output.read_text()) == (1, "old")
    assert "no room on the disk" in printed


def test_a_save_that_fails_leaves_the_model_that_was_there(classifier, one_stage, tmp_path, monkeypatch):
    def full(*args, **kwargs):
        raise Exception("No space left on device (os error 28)")

    folder = shutil.copytree(classifier.args.output_dir, tmp_path / "run")
    before = outcome(folder)
    monkeypatch.setattr(one_stage.pipeline.tokenizer, "save_pretrained", full)
    with pytest.raises(OSError, match="no room on the disk"):
        one_stage.pipeline.save_pretrained(folder)
    assert outcome(folder) == before


class Planted:
    def __reduce__(self):
        return Path("ran").touch, ()


def cut_off(name):
    return lambda folder: (folder / name).write_bytes((folder / name).read_bytes()[:300])


def with_config(change):
    def damage(folder):
        config = json.loads((folder / "config.json").read_text())
        (folder / "config.json").write_text(json.dumps(config | change(config)))

    return damage


def only_a_pickle(folder):
    (folder / "model.safetensors").unlink()
    (folder / "pytorch_model.bin").write_bytes(pickle.dumps(Planted()))


def shards_elsewhere(folder):
    weights = dict.fromkeys(load_file(folder / "model.safetensors"), "../outside.safetensors")
    (folder / "model.safetensors").rename(folder.parent / "outside.safetensors")
    (folder / "other.safetensors").touch()
    (folder / "model.safetensors.index.json").write_text(json.dumps({"metadata": {}, "weight_map": weights}))


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (cut_off("model.safetensors"), "weights are cut off"),
        (cut_off("config.json"), "not a valid JSON"),
        (cut_off("tokenizer.json"), "is damaged"),
        (lambda folder: (folder / "tokenizer.json").unlink(), "tokenizer"),
        (lambda folder: shutil.rmtree(folder / "tokenizer_1"), "tokenizer_1"),
        (only_a_pickle, "has no model.safetensors"),
        (shards_elsewhere, "is not in the folder"),
        (with_config(lambda _: {"transformers_weights": "../outside.safetensors"}), "another file for its weights"),
        (with_config(lambda _: {"member_tokenizers": [0, 1, "../../other"]}), "member_tokenizers"),
        (with_config(lambda _: {"members": ["../other"] * 3}), "is damaged"),
        (with_config(lambda _: {"format_version": 99}), "Upgrade hf_spans"),
        (
            with_config(lambda own: {"characters": [each | {"dense_size": 3} for each in own["characters"]]}),
            "other sizes",
        ),
    ],
)
def test_a_damaged_folder_gets_a_message(damage, message, two_stages, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    damage(shutil.copytree(two_stages.args.output_dir, tmp_path / "model"))
    with pytest.raises(SystemExit, match=f"(?s)^error: .*{message}") as raised:
        main(["evaluate", "model", write_rows("a.csv")])
    assert "Traceback" not in str(raised.value)
    assert not Path("ran").exists()


def test_code_that_a_config_names_is_neither_fetched_nor_run(one_stage, hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = shutil.copytree(one_stage.args.output_dir, tmp_path / "model")
    (folder / "planted.py").write_text("open('ran', 'w')")
    code = {
        "auto_map": {"AutoModel": "planted.Model", "AutoConfig": "planted.Config"},
        "_attn_implementation_internal": "them/kernel",
    }
    with_config(
        lambda own: code | {"encoder_config": own["encoder_config"] | code | {"attn_implementation": "them/kernel"}}
    )(folder)
    assert pipeline(TASK, model=folder)(ROWS) == one_stage.pipeline(ROWS)
    assert AutoModel.from_pretrained(folder).encoder.config._attn_implementation == "sdpa"
    assert not hub.requests
    assert not Path("ran").exists()
