import json

import pytest
from tiny import ASPECT_TASK, ROWS, TASK, reviews, write_rows

from hf_spans import DataError, evaluate, load_rows, read_table
from hf_spans.cli import main


def run(*words):
    main(list(map(str, words)))


def test_train_evaluate_and_predict_with_the_users_own_columns(encoder, tmp_path, capsys):
    rows = [{"body": row["text"], "mood": row["sentiment"], "quote": row["selected_text"]} for row in ROWS]
    data, model = write_rows(tmp_path / "rows.csv", rows), tmp_path / "model"
    columns = ["--text_column", "body", "--query_column", "mood", "--answer_column", "quote"]
    schedule = ["--learning_rate", 1e-2, "--num_train_epochs", 150, "--bf16", "false"]
    run(
        "train",
        TASK,
        "--data",
        data,
        "--test_data",
        data,
        "--encoder",
        encoder,
        "--output_dir",
        model,
        *columns,
        *schedule,
    )
    capsys.readouterr()

    run("evaluate", model, data)
    report = json.loads(capsys.readouterr().out)
    assert (report["score"], report["scores"]) == (1, {"whole_words": 1, "exact_cut": 1})

    run("predict", model, data, "--output", tmp_path / "out.jsonl", "--align_to_words", "false")
    for path in (tmp_path / "out.jsonl", model / "predictions.csv"):
        frame = read_table(path).frame
        assert list(frame) == ["body", "mood", "quote", "answer", "start", "end", "score"]
        assert frame["answer"].tolist() == frame["quote"].tolist()


def test_predict_keeps_every_row_and_column(one_stage, tmp_path):
    rows = [
        {"text": "nice room, rude host", "sentiment": "negative", "score": "007"},
        {"text": "", "sentiment": "negative", "score": "NA"},
        {"text": "so good", "sentiment": "", "score": "=1"},
        {"text": "=", "sentiment": "positive", "score": ""},
    ]
    run("predict", one_stage.args.output_dir, write_rows(tmp_path / "in.csv", rows), "--output", tmp_path / "out.csv")
    frame = read_table(tmp_path / "out.csv").frame
    assert frame[list(rows[0])].to_dict("records") == rows
    assert frame["predicted_answer"].tolist() == ["rude", "", "", "'="]


def test_predict_does_not_write_over_its_input(one_stage, tmp_path):
    data = write_rows(tmp_path / "in.csv")
    with pytest.raises(SystemExit, match="is the input file"):
        run("predict", one_stage.args.output_dir, data, "--output", data)


def test_predict_replaces_only_its_own_kind_of_file_unasked(one_stage, tmp_path):
    command = ["predict", one_stage.args.output_dir, write_rows(tmp_path / "in.csv"), "--output"]
    labelled = write_rows(tmp_path / "valid.csv")
    with pytest.raises(SystemExit, match="does not hold predictions"):
        run(*command, labelled)
    run(*command, labelled, "--overwrite")
    run(*command, labelled)
    assert "answer" in read_table(labelled).frame


def test_aspects_from_scratch(tmp_path, capsys):
    data, model = write_rows(tmp_path / "rows.csv", reviews(60)), tmp_path / "model"
    (tmp_path / "vectors.txt").write_text("soup 1 0 0 0\nhost 0 1 0 0\n")
    encoder = ["--encoder", "bilstm", "--word_vectors", tmp_path / "vectors.txt", "--encoder_settings", "lstm_size=8"]
    aids = [
        "--class_weighting",
        0.5,
        "--focal_gamma",
        2,
        "--ema_decay",
        0.9,
        "--labels",
        -2,
        -1,
        1,
        "--aspects",
        "food",
    ]
    run("train", ASPECT_TASK, "--data", data, "--output_dir", model, "--decoder_size", 8, *encoder, *aids)
    assert "vectors.txt covers" in capsys.readouterr().err
    assert not any(str(tmp_path) in path.read_text() for path in model.glob("*.json"))
    run("evaluate", model, data)
    assert list(json.loads(capsys.readouterr().out)["details"]["by_aspect"]) == ["food"]
    run("predict", model, data, "--output", tmp_path / "out.csv")
    added = [f"food_{name}" for name in ("label", "score", "evidence_text", "evidence_start", "evidence_end")]
    assert list(read_table(tmp_path / "out.csv").frame)[-5:] == added


def test_a_missing_model_is_named(tmp_path):
    with pytest.raises(SystemExit, match="runs/mien is not a folder here"):
        run("evaluate", "runs/mien", write_rows(tmp_path / "in.csv"))


def test_bad_rows_stop_the_command_before_it_trains(encoder, tmp_path):
    bad = write_rows(tmp_path / "test.csv", [ROWS[0] | {"sentiment": "angry"}])
    flags = ["--data", write_rows(tmp_path / "train.csv"), "--test_data", bad, "--output_dir", tmp_path / "model"]
    with pytest.raises(SystemExit, match=r"error: .*test.csv has 1 bad row"):
        run("train", TASK, "--encoder", encoder, *flags)
    assert not (tmp_path / "model").exists()


@pytest.mark.parametrize("command", ["train", "predict", "evaluate"])
def test_help(command, capsys):
    with pytest.raises(SystemExit, match="0"):
        run(command, "--help")
    assert "--skip_bad_rows" in capsys.readouterr().out


def test_a_model_compared_with_itself_gets_the_same_flags(one_stage, tmp_path, capsys):
    folder, data = one_stage.args.output_dir, write_rows(tmp_path / "rows.csv")
    run("evaluate", folder, data, "--against", folder, "--max_answer_len", 1)
    report = json.loads(capsys.readouterr().out)
    assert report["against"]["score"] == report["score"] < evaluate(folder, data)["score"]


def test_predictions_are_not_taken_for_labels(one_stage, tmp_path):
    run("predict", one_stage.args.output_dir, write_rows(tmp_path / "rows.csv"), "--output", tmp_path / "out.csv")
    with pytest.raises(DataError, match="Name the --answer_column"):
        load_rows(TASK, tmp_path / "out.csv")
    rows = load_rows(TASK, tmp_path / "out.csv", columns={"answer": "selected_text"}).rows
    assert [row["answers"][0]["text"] for row in rows] == [row["selected_text"] for row in ROWS]
