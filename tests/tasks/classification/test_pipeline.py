import numpy as np
import pytest
import torch
from sklearn import metrics
from tiny import CLASSIFYING_TASK, arguments, assert_same_results, documents, make_encoder, make_tokenizer
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    GPT2Config,
    GPT2ForSequenceClassification,
    pipeline,
)

import hf_spans


def test_results(classifier):
    pipe = pipeline(CLASSIFYING_TASK, model=classifier.args.output_dir)
    assert pipe("I like snow") == {"label": "weather", "score": pytest.approx(1, abs=0.1)}
    ranked = pipe("I like snow", top_k=9)
    assert (
        len(ranked) == 3
        and ranked[0] == pipe("I like snow")
        and sum(each["score"] for each in ranked) == pytest.approx(1)
    )
    assert pipe(["", " "]) == [{"label": "", "score": 0}] * 2 and pipe("", top_k=2) == []
    assert type(AutoModelForSequenceClassification.from_pretrained(classifier.args.output_dir)) is type(pipe.model)


def test_the_end_of_a_long_text_is_read(classifier):
    texts = ["the was so very " * 100 + word for word in ("soup", "bus", "rain")]
    assert [each["label"] for each in classifier.pipeline(texts, max_length=12)] == ["food", "travel", "weather"]


@pytest.mark.parametrize(
    ("long_text", "kept"),
    [("head", "soup was was was"), ("tail", "was was was bus"), ("head_tail", "soup was was bus")],
)
def test_cutting_to_one_window(encoder, long_text, kept):
    model = hf_spans.DocumentClassificationModel.from_encoder(encoder, 6, labels=["a", "b"], long_text=long_text)
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    (window,) = model.processor(tokenizer).windows([{"text": "soup " + "was " * 9 + "bus", "label": ["a"]}])
    assert window["input_ids"] == tokenizer(kept)["input_ids"]


def test_a_hub_classifier_reads_every_window(tmp_path, encoder):
    name = make_encoder(tmp_path, "wordpiece", auto_class=AutoModelForSequenceClassification, initializer_range=0.5)
    pipe, stock = pipeline(CLASSIFYING_TASK, model=name), pipeline("text-classification", model=name)
    assert pipe("the soup was great") == pytest.approx(stock("the soup was great")[0])
    windows = ["the soup was great", "awful bus"]
    logits = [pipe.model(**pipe.tokenizer(text, return_tensors="pt")).logits[0] for text in windows]
    expected = (0.6 * logits[0] + 0.4 * logits[1]).softmax(0).max().item()
    assert pipe(" ".join(windows), max_length=6, stride=0)["score"] == pytest.approx(expected)
    assert hf_spans.predict(name, [{"text": "bus"}])["found_label"][0].startswith("LABEL_")
    with pytest.raises(ValueError, match="no trained head"):
        pipeline(CLASSIFYING_TASK, model=encoder)


def test_the_report_is_scikit_learns(classifier, tmp_path):
    rows = documents(60, 1)
    for row, other in zip(rows[:20], documents(20, 2), strict=True):
        row["label"] = other["label"]
    results, expected = classifier.pipeline(rows, probabilities=True, temperature=1), [row["label"] for row in rows]
    found, scores = (
        [each["label"] for each in results],
        np.array([list(each["probabilities"].values()) for each in results]),
    )
    report = hf_spans.evaluate(classifier.pipeline, rows, plots=tmp_path)
    details, marks = report["details"], np.array(expected)[:, None] == classifier.pipeline.settings.labels
    assert (report["metric"], report["score"]) == ("accuracy", pytest.approx(metrics.accuracy_score(expected, found)))
    assert details["macro_f1"] == pytest.approx(metrics.f1_score(expected, found, average="macro"))
    areas = metrics.roc_auc_score(expected, scores, multi_class="ovr"), metrics.average_precision_score(marks, scores)
    assert (details["roc_auc"], details["average_precision"]) == pytest.approx(areas, abs=2e-3)  # Rounding breaks ties.
    assert [own["recall"] for own in details["by_label"].values()] == pytest.approx(
        metrics.recall_score(expected, found, average=None)
    )
    assert sorted(path.name for path in tmp_path.iterdir()) == ["confusion.png", "precision_recall.png", "roc.png"]


def test_a_lone_class_an_unseen_label_and_an_empty_text(encoder, tmp_path, caplog):
    rows = [*documents(60), {"text": "a rude host", "label": "people"}, {"text": "", "label": "food"}]
    valid = [{"text": "a film", "label": "art"}, {"text": "", "label": "food"}]
    trained = hf_spans.train(CLASSIFYING_TASK, rows, arguments(tmp_path), encoder=encoder, eval_data=valid)
    assert "too few to learn: people" in caplog.text and "no label art" in caplog.text
    assert (trained.metrics["score"], trained.metrics["data"]["empty"]) == (0, 1)


@pytest.mark.parametrize("head", ["sigmoid", "hierarchical"])
def test_several_labels(tmp_path, head):
    args, settings = arguments(tmp_path, num_train_epochs=25, learning_rate=0.3), {"buckets": 500, "embedding_size": 8}
    trained = hf_spans.train(
        CLASSIFYING_TASK, documents(400, most_labels=2), args, encoder="bag", encoder_settings=settings, head=head
    )
    assert sorted(trained.pipeline("the soup was. I like rain so")["labels"]) == ["food", "weather"]
    assert {each["label"] for each in trained.pipeline("the soup was. I like rain so", top_k=2)} == {"food", "weather"}
    assert trained.pipeline("soup and rain", top_k=1)[0]["score"] == pytest.approx(
        trained.pipeline("soup and rain")["score"]
    )
    assert len(trained.pipeline("the soup was. I like rain so", thresholds=False)["labels"]) == 2
    assert (trained.metrics["metric"], trained.metrics["score"]) == ("precision_at_1", 1)
    assert (
        trained.pipeline("soup", thresholds=1e-30)["labels"][0] == "food"
        and len(trained.pipeline.settings.thresholds) == 3
    )


def test_thresholds_make_up_for_a_rare_label(classifier, tmp_path):
    model = AutoModelForSequenceClassification.from_pretrained(classifier.args.output_dir)
    with torch.no_grad():
        model.head.weight /= 4
        model.head.bias[0] += 4
    trainer = hf_spans.SpanTrainer(model, arguments(tmp_path), processing_class=classifier.pipeline.tokenizer)
    trainer.calibrate(documents(90, 1))
    scores = trainer.evaluate(documents(60, 2))
    assert scores["eval_with_thresholds"] > scores["eval_likeliest"] + 0.3


@pytest.mark.parametrize("pad_id", [5, None])
def test_a_decoders_result_does_not_depend_on_its_batch(pad_id):
    tokenizer = make_tokenizer("wordpiece")
    sizes = {"n_embd": 16, "n_layer": 1, "n_head": 2, "vocab_size": len(tokenizer), "initializer_range": 0.5}
    model = GPT2ForSequenceClassification(GPT2Config(pad_token_id=pad_id, bos_token_id=1, eos_token_id=1, **sizes))
    classify = pipeline(CLASSIFYING_TASK, model=model, tokenizer=tokenizer)
    assert_same_results(classify(["good", "the soup was very cold and bad today"])[0], classify("good"))


def test_a_temperature_reaches_the_search_for_the_best_few(encoder):
    model = hf_spans.DocumentClassificationModel.from_encoder(encoder, labels=list("abcdef"), head="hierarchical")
    classify = pipeline(CLASSIFYING_TASK, model=model, tokenizer=encoder)
    assert_same_results(classify("good", temperature=2, top_k=1), [classify("good", temperature=2)])
