import json

import numpy as np
import pytest
from tiny import CLASSIFYING_TASK, ROWS, arguments, documents, labelled, reviews, sentences, write_rows
from transformers import TrainerCallback

import hf_spans
from hf_spans.cli import main
from hf_spans.tasks.extraction.teaching import taught


@pytest.mark.parametrize(
    ("teacher", "texts", "valid", "options"),
    [
        (
            "aspects",
            [row["content"] for row in reviews(400, 2)],
            labelled("aspect-sentiment", 40),
            {"decoder_size": 16},
        ),
        ("tagger", [" ".join(row["tokens"]) for row in sentences(200, 2)], sentences(30, 3), {}),
        ("classifier", [row["text"] for row in documents(320, 2)], documents(40, 3), {"pooling": "max"}),
    ],
)
def test_a_student_with_another_tokenizer_learns_from_bare_text(
    teacher, texts, valid, options, request, encoders, tmp_path
):
    args, teacher = arguments(tmp_path, num_train_epochs=25), request.getfixturevalue(teacher).pipeline
    student = hf_spans.distill(
        teacher, args, unlabelled=texts, eval_data=valid, encoder=encoders["sentencepiece"], **options
    )
    assert student.metrics["score"] > 0.85
    assert student.metrics["teacher"]["score"] + student.metrics["teacher"]["difference"] == pytest.approx(
        student.metrics["score"]
    )
    assert list(student.metrics["splits"]) == ["eval_data"]
    assert "A teacher model gave" in (tmp_path / "README.md").read_text()
    assert not (tmp_path / "unfinished-lessons").exists()


def test_lines_of_text_are_asked_with_every_label(one_stage, encoders, tmp_path):
    (tmp_path / "texts.txt").write_text("".join(f"{row['text']}\n" for row in ROWS))
    flags = [
        "--encoder",
        encoders["bpe"],
        "--num_train_epochs",
        "150",
        "--learning_rate",
        "1e-2",
        "--disable_tqdm",
        "true",
    ]
    main(
        [
            "distill",
            one_stage.args.output_dir,
            "--unlabelled",
            str(tmp_path / "texts.txt"),
            "--output_dir",
            str(tmp_path / "run"),
            *flags,
        ]
    )
    assert json.loads((tmp_path / "run" / "metrics.json").read_text())["data"]["rows"] == len(ROWS)
    assert hf_spans.evaluate(tmp_path / "run", ROWS)["score"] == 1


def test_a_student_takes_on_its_teachers_doubt(classifier, encoder, tmp_path):
    unsure = hf_spans.DocumentClassificationPipeline(
        classifier.pipeline.model, classifier.pipeline.tokenizer, temperature=1000
    )
    student = hf_spans.distill(unsure, arguments(tmp_path, num_train_epochs=20), data=documents(200), encoder=encoder)
    scores = [each["score"] for each in student.pipeline([row["text"] for row in documents(200)])]
    assert np.median(scores) == pytest.approx((1 + 1 / 3) / 2, abs=0.08)


def test_spans_recur_as_often_as_the_teacher_believes_in_them():
    lesson = [{"start": 0, "end": 2, "score": 0.6}, {"start": 3, "end": 7, "score": 0.2}]
    row = taught({"text": "so good", "answers": [hf_spans.answer_at("so good", hf_spans.Span(0, 7))]}, lesson)
    assert [each["text"] for each in row["answers"]] == ["so good"] * 8 + ["so"] * 6 + ["good"] * 2


def test_an_ensemble_teaches_and_a_stopped_run_does_not_ask_it_again(two_stages, encoder, tmp_path, monkeypatch):
    class Stop(TrainerCallback):
        def on_save(self, *args, **kwargs):
            raise KeyboardInterrupt

    options = {"args": arguments(tmp_path, save_steps=1), "data": ROWS, "encoder": encoder}
    with pytest.raises(KeyboardInterrupt):
        hf_spans.distill(two_stages.pipeline, callbacks=[Stop()], **options)
    monkeypatch.setattr(two_stages.pipeline, "outputs", None)
    assert hf_spans.distill(two_stages.pipeline, **options).pipeline.model.config.lowercase


def test_the_teachers_folder_is_not_overwritten_and_its_rows_give_no_score(classifier, tmp_path):
    with pytest.raises(ValueError, match="holds another model"):
        hf_spans.distill(classifier.pipeline, classifier.args.output_dir, data=documents(9))
    with pytest.raises(ValueError, match="none is held out"):
        hf_spans.distill(classifier.pipeline, tmp_path, data=documents(9), folds=2)


def test_evaluate_compares_two_models_on_the_same_rows(classifier, encoder, tmp_path, capsys):
    weak = hf_spans.train(
        CLASSIFYING_TASK, documents(9), arguments(tmp_path / "weak", learning_rate=1e-6), encoder=encoder
    )
    data = write_rows(tmp_path / "valid.csv", documents(80, 7))
    capsys.readouterr()
    main(["evaluate", classifier.args.output_dir, data, "--against", weak.args.output_dir])
    printed = capsys.readouterr()
    against = json.loads(printed.out)["against"]
    assert against["score"] == hf_spans.evaluate(weak.pipeline, data)["score"]
    assert 0 < against["interval"][0] < against["difference"] < against["interval"][1]
    assert "more than chance" in printed.err
