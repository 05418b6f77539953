import re
from collections import Counter

import pytest
from tiny import CLASSIFYING_TASK, ROOT, arguments, documents, write_rows

import hf_spans
from hf_spans.core.registry import get_task
from hf_spans.tasks.classification.skew import count_labels, resampled
from hf_spans.training import run

ROWS = [
    {"text": f"{label} {label}{i}", "label": [label]}
    for label, n in {"a": 40, "b": 6, "c": 1}.items()
    for i in range(n)
]


@pytest.mark.parametrize(("sampling", "counts"), [("none", [40, 6, 1]), ("up", [40, 40, 21]), ("down", [6, 6, 1])])
def test_resampling(sampling, counts):
    assert list(count_labels(resampled(ROWS, sampling, 0, 0)).values()) == counts


def test_repeats_are_reworded_from_their_own_label():
    rows = resampled(ROWS, "none", 0.5, 0)
    assert rows[: len(ROWS)] == ROWS and len({row["text"] for row in rows}) > len(ROWS) + 5
    assert all(word[0] == row["label"][0] for row in rows for word in row["text"].split())


def test_balanced_sampling_draws_each_label_as_often(encoder, tmp_path):
    rows = hf_spans.load_rows(CLASSIFYING_TASK, documents(600, shares=(20, 2, 1)))
    model, tokenizer = get_task(CLASSIFYING_TASK).build(encoder, rows, sampling="balanced")
    trainer = hf_spans.SpanTrainer(model, arguments(tmp_path), train_dataset=rows, processing_class=tokenizer)
    drawn = Counter(label for batch in trainer.get_train_dataloader() for label in batch["labels"].flatten().tolist())
    assert list(drawn.values()) == pytest.approx([200] * 3, abs=45)


def test_bags_draw_only_from_the_training_rows(encoder, tmp_path, monkeypatch):
    drawn = []

    def recording_trainer(*args, train_dataset, **options):
        drawn.append([row["id"] for row in train_dataset.rows])
        return hf_spans.SpanTrainer(*args, train_dataset=train_dataset, **options)

    monkeypatch.setattr(run, "SpanTrainer", recording_trainer)
    trained = hf_spans.train(
        CLASSIFYING_TASK, documents(100), arguments(tmp_path), encoder=encoder, bags=2, sampling="up"
    )
    held_out = set(hf_spans.read_table(tmp_path / "out_of_fold.jsonl").frame["id"])
    assert len(trained.pipeline.model.members) == 2 and set(drawn[0]) != set(drawn[1])
    assert held_out and not held_out & {*drawn[0], *drawn[1]}


def test_the_page_on_features_runs(classifier, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, seed in [("train.csv", 1), ("valid.csv", 2)]:
        rows = documents(150, seed, shares=(5, 0, 1))
        write_rows(name, [row | {"label": "spam" if row["label"] == "weather" else "ham"} for row in rows])
    code = "\n".join(re.findall(r"```python\n(.*?)```", (ROOT / "docs/features.md").read_text(), re.DOTALL))
    names = {}
    exec(code.replace("runs/sms", classifier.args.output_dir), names)
    assert len(names["scores"]) == 4 and min(names["scores"].values()) > 0.6


@pytest.mark.parametrize(("settings", "power"), [({}, 0.5), ({"sampling": "up"}, 0), ({"multi_label": True}, 0)])
def test_class_weights_are_the_default_unless_rows_are_evened_out(encoder, settings, power):
    model = hf_spans.DocumentClassificationModel.from_encoder(encoder, labels=["a", "b"], **settings)
    assert model.config.class_weighting == power
