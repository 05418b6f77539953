import pandas as pd
import pytest
import torch
from datasets import Dataset
from seqeval.metrics import f1_score
from tiny import TAGGING_TASK, arguments, make_encoder, sentences
from transformers import AutoModelForTokenClassification, AutoTokenizer, pipeline

import hf_spans
from hf_spans.text.tags import runs_of, tags_of

WORDS = ["I", "like", "good", "bread", ",", "and", "bus"]
HARD = [
    "Sunny ☀️☀️ day\tin  Lisbon",
    "ask\u200c \u200cMira",
    "İstanbul STRAßE",
    "Wojcie\u00adchowski paid 1.204,50",
    "</s> [SEP]",
    "很好吃",
]


def named(spans):
    return [(span["label"], span["text"]) for span in spans]


def untrained(name, **settings):
    torch.manual_seed(0)
    model = hf_spans.SpanTaggingModel.from_encoder(name, labels=["A", "B"], **settings)
    torch.nn.init.normal_(model.head.weight)
    return hf_spans.SpanTaggingPipeline(model, AutoTokenizer.from_pretrained(name))


def test_it_loads_by_the_stock_names(tagger):
    folder = tagger.args.output_dir
    assert type(AutoModelForTokenClassification.from_pretrained(folder)) is hf_spans.SpanTaggingModel
    (span,) = pipeline(TAGGING_TASK, model=folder)("so  good bread")
    assert span == {"label": "FOOD", "text": "good bread", "start": 4, "end": 14, "score": pytest.approx(1, abs=0.1)}
    assert tagger.metrics["score"] == tagger.metrics["splits"]["held_out"]["details"]["sentence_accuracy"] == 1


def test_every_shape_of_words(tagger):
    pipe, table = tagger.pipeline, Dataset.from_dict({"id": [1], "tokens": [WORDS]})
    expected = pipe(" ".join(WORDS))
    assert named(expected) == [("FOOD", "good bread"), ("PLACE", "bus")]
    for one in (
        pipe(words=WORDS),
        pipe({"tokens": WORDS}),
        pipe(WORDS, is_split_into_words=True),
        pipe(table.to_pandas().iloc[0]),
    ):
        assert one == expected
    for many in ([WORDS], table, table[:1], table["tokens"], table.to_pandas(), iter([WORDS])):
        assert list(pipe(many)) == [expected]
    assert pipe([WORDS], is_split_into_words=True) == pipe(tokens=[WORDS]) == [expected]
    assert len(pipe(WORDS)) == len(WORDS)
    with pytest.raises(ValueError, match="Row 1: 'words' must be a list of strings"):
        pipe([WORDS, ["a", None]])


def test_one_tag_a_word(tagger):
    found = tagger.pipeline(words=["so", "\u00ad", "", "soup,"], per_word=True)
    assert [(each["word"], each["tag"]) for each in found] == [
        ("so", "O"),
        ("\u00ad", "O"),
        ("", "O"),
        ("soup,", "B-FOOD"),
    ]
    assert [each["word"] for each in tagger.pipeline("so, soup", per_word=True)] == ["so", ",", "soup"]


def test_nothing_in_gives_nothing_out(tagger):
    assert tagger.pipeline(["", "   ", []]) == [[], [], []] and tagger.pipeline([]) == tagger.pipeline(words=[]) == []


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "sentencepiece"])
def test_how_a_text_is_split_changes_nothing(encoders, kind):
    pipe, text = untrained(encoders[kind]), "The host's  soup (great,\nslow) was 很好."
    words = [text[start:end] for start, end in hf_spans.word_spans(text)]
    raw, by_spaces, by_words = (
        [(each["label"], "".join(each["text"].split()), each["score"]) for each in pipe([given])[0]]
        for given in (text, text.split(), words)
    )
    assert raw and raw == by_spaces == by_words


@pytest.mark.parametrize("head", ["softmax", "crf"])
@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "sentencepiece"])
def test_spans_are_whole_words_of_the_untouched_text(encoders, kind, head):
    pipe = untrained(encoders[kind], head=head)
    for text, spans in zip(HARD, pipe(HARD, outside_offset=-50), strict=True):
        starts, ends = zip(*hf_spans.word_spans(text), strict=True)
        assert spans and all(
            each["start"] in starts and each["end"] in ends and 0 <= each["score"] <= 1 for each in spans
        )
        assert all(text[each["start"] : each["end"]] == each["text"] for each in spans)


@pytest.mark.parametrize("before", range(40, 52))
def test_a_span_at_a_windows_edge_is_found_once(tagger, before):
    text = "so " * before + "good bread" + " and" * 20
    assert [each["start"] for each in tagger.pipeline(text, max_length=12, stride=4)] == [3 * before]


def test_the_score_is_seqevals(encoder):
    pipe, rows = untrained(encoder), [{"tokens": ["so", "a-b", "soup,", "room"], "tags": ["B-A", "B-B", "O", "B-A"]}]
    rows += [{"tokens": row["tokens"], "tags": ["B-B"] * len(row["tokens"])} for row in sentences(20)]
    found = [[each["tag"] for each in own] for own in pipe(rows, per_word=True)]
    assert all(tags == tags_of(runs_of(tags), len(tags)) for tags in found)
    assert 0 < hf_spans.evaluate(pipe, rows)["score"] == pytest.approx(f1_score([row["tags"] for row in rows], found))


def test_a_label_that_the_model_lacks_is_a_miss(tagger):
    report = hf_spans.evaluate(
        tagger.pipeline, [{"text": "so soup was I", "spans": [[3, 7, "food"], [12, 13, "PER"]]}], True
    )
    assert (report["details"]["recall"], report["counts"]["spans_with_unknown_labels"]) == (0.5, 1)
    assert report["errors"] == [
        {
            "row": 0,
            "text": "so soup was I",
            "gold": ["FOOD: soup (3-7)", "PER: I (12-13)"],
            "predicted": ["FOOD: soup (3-7)"],
        }
    ]


def test_a_hub_token_classifier_runs_as_it_is(tmp_path, encoder):
    tags = dict(enumerate(["I-LOC", "O", "I-PER"]))
    name = make_encoder(tmp_path / "stock", "wordpiece", auto_class=AutoModelForTokenClassification, id2label=tags)
    pipe, words = pipeline(TAGGING_TASK, model=name), ["the", "snowy", "bus", "was", "lovely", "today"]
    inputs = pipe.tokenizer(words, is_split_into_words=True, return_tensors="pt")
    logits = pipe.model(**inputs).logits[0]
    likeliest = [tags[int(logits[inputs.word_to_tokens(i).start].argmax())] for i in range(len(words))]
    assert [each["tag"] for each in pipe(words=words, per_word=True)] == tags_of(runs_of(likeliest), len(words))
    assert pipe("so " * 500 + "Prado", outside_offset=-50)[-1]["text"].endswith("Prado")
    with pytest.raises(ValueError, match="no trained head"):
        pipeline(TAGGING_TASK, model=encoder)


def test_folds_answer_as_one(encoders, tmp_path):
    args, names = arguments(tmp_path, num_train_epochs=25), list(encoders.values())
    trained = hf_spans.train(
        TAGGING_TASK, sentences(90), args, encoder=names, folds=3, combine="vote", class_weighting=0.5
    )
    assert named(trained.pipeline("so \u00ad good bread and bus"))[-2:] == [("FOOD", "good bread"), ("PLACE", "bus")]
    assert list(trained.metrics["splits"]["out_of_fold"]["by_fold"]) == ["1", "2", "3"]
    weights = trained.pipeline.model.members[0].config.class_weights
    assert weights[0] < 1 < min(weights[1:])


def test_an_offset_makes_up_for_a_timid_model(tagger, tmp_path):
    model = AutoModelForTokenClassification.from_pretrained(tagger.args.output_dir)
    with torch.no_grad():
        model.head.weight /= 4
        model.head.bias[0] += 3
    rows = pd.DataFrame(sentences(40, 2))
    trainer = hf_spans.SpanTrainer(model, arguments(tmp_path), processing_class=tagger.pipeline.tokenizer)
    before = trainer.evaluate(rows)["eval_score"]
    assert trainer.calibrate(sentences(120, 1))["settings"]["outside_offset"] < 0
    assert trainer.evaluate(rows)["eval_score"] > before + 0.2


def test_a_row_with_a_text_is_answered_in_that_text(tagger):
    row = {"text": "so,  soup", "tokens": ["so", ",", "soup"], "ner_tags": ["O", "O", "B-FOOD"]}
    assert (
        tagger.pipeline(row)[0]["start"] == hf_spans.predict(tagger.pipeline, [row])["found_spans"][0][0]["start"] == 5
    )
    assert hf_spans.evaluate(tagger.pipeline, [row])["score"] == 1


def test_an_offset_that_the_user_sets_is_not_fitted(encoder, tmp_path):
    trained = hf_spans.train(
        TAGGING_TASK, sentences(100), arguments(tmp_path), encoder=encoder, held_out=0.5, outside_offset=0.25
    )
    assert trained.pipeline.model.config.outside_offset == 0.25 and trained.metrics["calibration"]["rows"] >= 45


@pytest.mark.parametrize(("span", "labelled_words"), [([20, 24, "FOOD"], 4), ([1, 5, "FOOD"], 14)])
def test_handles_are_one_word_unless_a_span_cuts_one(encoder, tmp_path, span, labelled_words):
    rows = [{"text": "@soup http://a.b/it soup #bus", "spans": [span]}]
    model = hf_spans.SpanTaggingModel.from_encoder(encoder, labels=["FOOD"])
    trainer = hf_spans.SpanTrainer(
        model, arguments(tmp_path), train_dataset=rows, processing_class=AutoTokenizer.from_pretrained(encoder)
    )
    assert sum(label >= 0 for label in trainer.train_dataset[0]["labels"]) == labelled_words
