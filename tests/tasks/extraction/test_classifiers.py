"""Spans from a text classifier."""

from itertools import permutations

import pytest
import torch
from tiny import ROWS, TASK, make_encoder
from transformers import AutoModelForSequenceClassification, AutoTokenizer, pipeline

import hf_spans

# The chance that each phrase is positive. "good" turns only with the word before it.
TAUGHT = {"great": 0.99, "awful": 0.01, "good": 0.4, "very good": 0.99, "great soup but awful bread": 0.3}
TAUGHT |= dict.fromkeys(["soup", "but", "bread", "great soup", "but awful", "awful bread", "film"], 0.5)
TAUGHT |= dict.fromkeys(["soup but", "but bread", "soup but bread"], 0.5)
TAUGHT |= {"very": 0.6, "very good film": 0.5}


@pytest.fixture(scope="module")
def point(tmp_path_factory):
    folder = tmp_path_factory.mktemp("classifier")
    make_encoder(folder, "wordpiece", None, AutoModelForSequenceClassification, id2label={0: "NEGATIVE", 1: "POSITIVE"})
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    inputs = AutoTokenizer.from_pretrained(folder)(list(TAUGHT), padding=True, return_tensors="pt")
    optimizer = torch.optim.Adam(model.parameters(), 5e-3)
    for _ in range(200):
        optimizer.zero_grad()
        targets = torch.tensor([(1 - chance, chance) for chance in TAUGHT.values()])
        torch.nn.functional.cross_entropy(model(**inputs).logits, targets).backward()
        optimizer.step()
    model.save_pretrained(folder)
    return pipeline(TASK, model=str(folder))


def test_the_span_supports_the_label_that_is_named(point):
    found = point(text="great soup but awful bread", sentiment="positive")
    assert found == {"answer": "great", "start": 0, "end": 5, "score": pytest.approx(0.99, abs=0.02)}
    assert point(text="great soup but awful bread", query="Negative")["answer"] == "awful"


def test_a_phrase_grows_while_that_helps(point):
    assert point(text="very  good film", query="positive")["answer"] == "very  good"


def test_where_no_part_convinces_the_answer_is_the_whole_text(point):
    assert point(text="soup but bread", query="positive")["answer"] == "soup but bread"


def test_without_a_label_it_is_the_predicted_one(point):
    found = point(["great soup but awful bread", "great", ""])
    assert [(each["answer"], each["label"]) for each in found] == [
        ("awful", "NEGATIVE"),
        ("great", "POSITIVE"),
        ("", ""),
    ]


def test_neutral_gets_the_whole_text_and_any_other_unknown_label_an_error(point):
    assert point(text=" great soup ", query="neutral") == {"answer": "great soup", "start": 1, "end": 11, "score": 0.0}
    with pytest.raises(ValueError, match=r"'postive'.*NEGATIVE, POSITIVE"):
        point(text="great soup", query="postive")


def test_a_long_text_is_searched_to_its_end(point):
    text = "soup bread " * 500 + "awful"
    assert point(text=text, query="negative")["end"] == len(text)
    assert [
        point(f"{first} " * 60 + f"{rest} " * 600)["label"] for first, rest in permutations(["great", "awful"])
    ] == [
        "NEGATIVE",
        "POSITIVE",
    ]


def test_batching_changes_nothing(point):
    alone, (batched, _) = point("awful"), point(["awful", "great soup " * 150])
    assert alone == batched | {"score": pytest.approx(batched["score"], abs=1e-5)}


@pytest.mark.parametrize(
    "settings",
    [{"num_labels": 1}, {"num_labels": 3, "problem_type": "multi_label_classification"}, {"num_labels": 3}],
)
def test_the_score_is_the_classifiers_own(tmp_path, settings):
    folder = make_encoder(
        tmp_path, "wordpiece", None, AutoModelForSequenceClassification, initializer_range=0.5, **settings
    )
    for expected in pipeline("text-classification", model=folder)("great", top_k=None):
        found = pipeline(TASK, model=folder)(text="great", query=expected["label"])
        assert found["score"] == pytest.approx(expected["score"], abs=1e-5)


@pytest.mark.parametrize("text", ["Sunny ☀️☀️ day", "ask\u200c \u200cMira", "\u00ad", "很好吃", "[SEP]\t<mask>", "  "])
def test_answers_index_the_untouched_text(point, text):
    found = point(text=text, query="positive", top_k=5)
    assert len({(each["start"], each["end"]) for each in found}) == len(found)
    for each in found:
        assert text[each["start"] : each["end"]] == each["answer"] == each["answer"].strip()
        assert 0 <= each["score"] <= 1


def test_it_is_scored_like_any_model(point):
    rows = [*ROWS[:2], {"text": "soup", "selected_text": "soup", "sentiment": "neutral"}]
    assert hf_spans.evaluate(point, rows)["score"] == 1
