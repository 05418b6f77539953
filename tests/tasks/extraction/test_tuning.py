"""No answer as an outcome, no query at all, and the settings that are fitted after training."""

import json
import random
from pathlib import Path

import pytest
from tiny import TASK, arguments
from transformers import AutoTokenizer, pipeline, set_seed

import hf_spans
from hf_spans.tasks.extraction import task
from hf_spans.tasks.extraction.scoring import is_right


def rows(number, seed, with_answer=2 / 3):
    draw = random.Random(seed)
    made = []
    for _ in range(number):
        words = draw.choices(["the", "bus", "was", "slow", "rain", "room", "host"], k=7)
        answer = "great" if draw.random() < with_answer else ""
        words[draw.randrange(7)] = answer or "soup"
        made.append({"text": " ".join(words), "answer": answer})
    return made


@pytest.fixture(scope="module")
def trained(encoder, tmp_path_factory):
    args = arguments(tmp_path_factory.mktemp("abstains"), num_train_epochs=6)
    return hf_spans.train(TASK, rows(400, 0), args, encoder=encoder, eval_data=rows(60, 1), label_smoothing=0.3)


def test_plain_strings_get_the_answer_or_none(trained):
    pipe = pipeline(TASK, model=trained.args.output_dir)
    assert [found["answer"] for found in pipe(["the bus was great", "the bus was slow"])] == ["great", ""]
    assert pipe("the bus was slow", handle_impossible_answer=False)["answer"]
    assert pipe("the bus was great", no_answer_threshold=0)["answer"] == ""
    assert trained.metrics["score"] == 1
    assert hf_spans.evaluate(pipe, rows(20, 3))["details"]["calibration_error"] < 0.05


def test_the_temperature_is_saved_and_undoes_the_smoothing(trained):
    calibration = json.loads(Path(trained.args.output_dir, "metrics.json").read_text())["calibration"]
    assert calibration["error_after"] < 0.05 < 0.2 < calibration["error_before"]
    assert trained.pipeline.model.config.temperature == calibration["settings"]["temperature"] < 1
    assert (
        trained.pipeline("the bus was great", temperature=1)["score"]
        < 0.8
        < trained.pipeline("the bus was great")["score"]
    )


def test_a_threshold_never_sees_the_rows_that_it_is_scored_on(encoder, tmp_path, monkeypatch):
    seen = []

    def marking_fit(pipe, outputs, fits_threshold):
        seen.append({output.row["text"] for output in outputs})
        return {"no_answer_threshold": [0.0, 1.0, 0.25][len(seen) - 1]}

    monkeypatch.setattr(task, "fit_settings", marking_fit)
    data, valid = rows(400, 0), rows(60, 1)
    trained = hf_spans.train(TASK, data, arguments(tmp_path, max_steps=1), encoder=encoder, eval_data=valid)
    assert trained.pipeline.model.config.no_answer_threshold == 0.25
    assert not seen[2] & {row["text"] for row in valid}
    held_out = hf_spans.read_table(tmp_path / "out_of_fold.jsonl").frame
    silent = {
        data[int(number)]["text"] for number, found in held_out[["id", "whole_words"]].values if not found["answer"]
    }
    assert silent == seen[1] == seen[2] - seen[0]


def test_a_few_empty_answers_cost_no_rows_and_eval_data_fits_only_the_temperature(encoder, tmp_path, capsys):
    metrics = hf_spans.train(TASK, rows(60, 0), arguments(tmp_path), encoder=encoder, eval_data=rows(60, 1)).metrics
    assert "Holding out" not in capsys.readouterr().err
    assert list(metrics["calibration"]["settings"]) == ["temperature"]
    assert "calibration_error" not in metrics["splits"]["eval_data"]["details"]


def test_rows_with_no_answer_at_all_are_refused(encoder, tmp_path):
    with pytest.raises(hf_spans.DataError, match=r"Every answer .* is empty"):
        hf_spans.train(TASK, rows(9, 0, with_answer=0), arguments(tmp_path), encoder=encoder)


def test_an_emoticon_is_not_an_empty_answer():
    assert [is_right([{"text": ":)"}], words) for words in (":)", "", "the")] == [True, False, False]
    assert not is_right([{"text": ""}], ":)") and is_right([{"text": "The end."}], "end")


def test_the_threshold_moves_to_where_the_rows_want_it(trained):
    pipe = trained.pipeline
    always_silent = hf_spans.load_rows(TASK, [row | {"answer": ""} for row in rows(40, 2)]).rows
    fitted = task.fit_settings(pipe, pipe.outputs(always_silent), True)["no_answer_threshold"]
    assert fitted < pipe.model.config.no_answer_threshold


def test_by_hand_and_over_long_text(encoder, tmp_path):
    filler = "the bus was slow " * 8
    long = [
        row | {"text": [filler + row["text"], f"{row['text']} {filler}"][i % 2]} for i, row in enumerate(rows(160, 0))
    ]
    set_seed(0)
    trainer = hf_spans.SpanTrainer(
        hf_spans.SpanExtractionModel.from_encoder(encoder, max_length=24),
        arguments(tmp_path, num_train_epochs=4),
        train_dataset=long[:120],
        processing_class=AutoTokenizer.from_pretrained(encoder),
    )
    trainer.train()
    report = trainer.calibrate(long[120:])
    trainer.save_model()
    pipe = pipeline(TASK, model=tmp_path)
    assert pipe.model.config.temperature == report["settings"]["temperature"] != 1
    assert [found["answer"] for found in pipe([filler * 9, filler * 9 + "great"])] == ["", "great"]


def test_two_stages_keep_silent_too(encoder, tmp_path):
    pipe = hf_spans.train(TASK, rows(100, 0), arguments(tmp_path, max_steps=20), encoder=encoder, folds=2).pipeline
    found = pipe(["the bus was great", "the bus was slow"], align_to_words=False)
    assert [bool(each["answer"]) for each in found] == [True, False]
