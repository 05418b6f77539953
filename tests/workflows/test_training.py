import json
from pathlib import Path
from unittest.mock import patch

import pytest
from tiny import ROWS, TASK, arguments
from transformers import TrainerCallback

from hf_spans import DataError, evaluate, read_table, train
from hf_spans import SpanExtractionPipeline as Pipeline

MANY = [row | {"textID": f"{row['textID']}-{i}", "text": f"{row['text']} {i}"} for i in range(10) for row in ROWS]


class Steps(TrainerCallback):
    """Counts the run's steps, and stops it as Ctrl-C would."""

    def __init__(self, stop_after=None):
        self.taken, self.stop_after = 0, stop_after

    def on_step_begin(self, *args, **kwargs):
        if self.taken == self.stop_after:
            raise KeyboardInterrupt
        self.taken += 1


def weights(folder):
    return (folder / "model.safetensors").read_bytes()


def test_a_stopped_run_carries_on_to_the_same_weights(encoder, tmp_path):
    def run(name, steps):
        args = arguments(tmp_path / name, max_steps=8, save_steps=2, per_device_train_batch_size=2)
        train(TASK, ROWS, args, encoder=encoder, folds=2, callbacks=[steps])
        return steps.taken

    whole = run("whole", Steps())
    with pytest.raises(KeyboardInterrupt):
        run("stopped", Steps(stop_after=8 + 5))  # In the second epoch of the second fold.
    cut_short = tmp_path / "stopped/unfinished-run/fold-2-training/checkpoint-6"
    cut_short.mkdir()
    (cut_short / "model.safetensors").write_bytes(b"cut")
    assert run("stopped", Steps()) == whole - 8 - 4
    assert weights(tmp_path / "stopped") == weights(tmp_path / "whole")
    assert run("stopped", Steps()) == 0


def test_another_run_is_not_overwritten_unasked(encoder, tmp_path):
    train(TASK, ROWS, arguments(tmp_path), encoder=encoder)
    first = weights(tmp_path)
    (tmp_path / "submission.csv").write_text("the first run's")
    with pytest.raises(DataError, match=r"differs in data, learning_rate\..*--overwrite_output_dir"):
        train(TASK, ROWS[1:], arguments(tmp_path, learning_rate=1e-3), encoder=encoder)
    with pytest.raises(KeyboardInterrupt):
        train(TASK, ROWS[1:], arguments(tmp_path), encoder=encoder, overwrite_output_dir=True, callbacks=[Steps(1)])
    assert weights(tmp_path) == first
    train(TASK, ROWS[1:], arguments(tmp_path), encoder=encoder)
    assert weights(tmp_path) != first
    assert not (tmp_path / "submission.csv").exists()


def test_the_users_own_files_are_not_overwritten(encoder, tmp_path):
    (tmp_path / "README.md").write_text("mine")
    with pytest.raises(DataError, match=r"already holds README\.md"):
        train(TASK, ROWS, arguments(tmp_path), encoder=encoder)


def test_rows_that_were_trained_on_are_not_scored(encoder, tmp_path):
    metrics = train(TASK, ROWS, arguments(tmp_path), encoder=encoder, eval_data=ROWS + MANY[:5]).metrics
    assert (metrics["scored_on"], metrics["splits"]["eval_data"]["rows"]) == ("eval_data", 5)


def test_without_eval_data_a_tenth_is_held_out(encoder, tmp_path):
    metrics = train(TASK, MANY, arguments(tmp_path), encoder=encoder).metrics
    assert (metrics["scored_on"], metrics["splits"]["held_out"]["rows"]) == ("held_out", 12)


def test_the_folder_of_a_cross_validated_run(two_stages):
    folder = Path(two_stages.args.output_dir)
    assert {path.suffix for path in folder.rglob("*.*")} == {".json", ".jsonl", ".safetensors", ".md"}
    assert read_table(folder / "out_of_fold.jsonl").frame["id"].tolist() == [row["textID"] for row in ROWS]
    summary = json.loads((folder / "metrics.json").read_text())["splits"]["out_of_fold"]
    assert list(summary["scores"]) == ["whole_words", "exact_cut"]
    assert {fold: list(part["by_label"]) for fold, part in summary["by_fold"].items()} == {
        fold: ["negative", "positive"] for fold in "123"
    }


def test_the_card_shows_no_rows_or_paths(two_stages, encoder):
    card = Path(two_stages.args.output_dir, "README.md").read_text()
    assert not any(private in card for private in [encoder, *(row["text"] for row in ROWS)])
    assert encoder not in Path(two_stages.args.output_dir, "config.json").read_text()


def test_held_out_answers_do_not_shape_the_model(encoder, tmp_path):
    rows = [{"id": i, "text": f"{i} the soup was cold and the bread was lovely", "answer": "cold"} for i in range(60)]
    train(TASK, rows, arguments(tmp_path / "a", max_steps=1), encoder=encoder)
    held_out = int(read_table(tmp_path / "a" / "out_of_fold.jsonl").frame["id"].iloc[0])
    rows[held_out]["answer"] = "soup was cold and the bread was"
    trained = train(TASK, rows, arguments(tmp_path / "b", max_steps=1), encoder=encoder)
    assert trained.pipeline.settings.longest_answer == 2 * len("cold")


def test_settings_that_would_do_nothing_or_harm_are_refused(encoder, tmp_path):
    with pytest.raises(ValueError, match="has no setting lowercse"):
        train(TASK, ROWS, arguments(tmp_path / "a"), encoder=encoder, lowercse=True)
    with pytest.raises(ValueError, match="would replace the model's own loss"):
        train(TASK, ROWS, arguments(tmp_path / "b", label_smoothing_factor=0.1), encoder=encoder)


def test_rows_that_calibrate_and_score_are_read_once(encoder, tmp_path):
    valid = [row | {"text": row["text"] + " !"} for row in MANY]
    reading = patch.object(Pipeline, "preprocess", autospec=True, side_effect=Pipeline.preprocess)
    with reading as preprocess:
        trained = train(TASK, ROWS, arguments(tmp_path), encoder=encoder, eval_data=valid)
    assert sum(len(call.args[1]) for call in preprocess.call_args_list) == len(valid)
    assert trained.metrics["score"] == evaluate(tmp_path, valid)["score"]
