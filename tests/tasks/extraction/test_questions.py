"""Question-answering checkpoints of transformers: run as they are, and fine-tuned."""

import copy
import re

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import KINDS, ROWS, TASK, arguments, make_encoder, write_rows
from transformers import AutoModelForQuestionAnswering, AutoTokenizer, pipeline, pipelines

import hf_spans
from hf_spans.tasks.extraction.boundaries import Boundaries
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.ranking import Search

QUESTION, CONTEXT = "the soup was", "the bus was slow and I hate rain but great soup"
ASKED = [
    {"context": row["text"], "question": f"{row['sentiment']} soup", "answer": row["selected_text"]} for row in ROWS
]


def make_checkpoint(folder, kind, model_type=None, **settings):
    return make_encoder(folder, kind, model_type, AutoModelForQuestionAnswering, initializer_range=0.2, **settings)


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return make_checkpoint(tmp_path_factory.mktemp("checkpoint"), "wordpiece")


@pytest.fixture(scope="module")
def ask(checkpoint):
    return pipeline(TASK, model=checkpoint)


def by_hand(checkpoint, question, context, most_tokens=15):
    """The probability of each span, and of none, straight from the checkpoint. Each word here is one token."""
    inputs = AutoTokenizer.from_pretrained(checkpoint)(
        question, context, return_tensors="pt", return_token_type_ids=True
    )
    output = AutoModelForQuestionAnswering.from_pretrained(checkpoint)(**inputs)
    allowed = [0, *(i for i, sequence in enumerate(inputs.sequence_ids()) if sequence == 1)]
    (no_start, *starts), (no_end, *ends) = (logits[0, allowed].softmax(0).tolist() for logits in output.to_tuple())
    words = context.split()
    assert len(words) == len(starts)
    spans = [(i, j) for i in range(len(words)) for j in range(i, min(i + most_tokens, len(words)))]
    return {" ".join(words[i : j + 1]): starts[i] * ends[j] for i, j in spans}, no_start * no_end


@pytest.mark.parametrize("most_tokens", [None, 1, 3])
def test_answers_and_scores_are_the_checkpoints(ask, checkpoint, most_tokens):
    context = "the bus was slow and I hate rain but great soup with a very good film nice room rude host"
    spans, _ = by_hand(checkpoint, QUESTION, context, most_tokens or 15)
    found = ask(question=QUESTION, context=context, top_k=500, max_answer_len=most_tokens)
    assert {each["answer"]: each["score"] for each in found} == pytest.approx(spans, rel=1e-3)
    assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)


def test_an_impossible_answer_is_offered_only_when_asked_for(ask, checkpoint):
    _, none = by_hand(checkpoint, QUESTION, CONTEXT)
    assert all(each["answer"] for each in ask(question=QUESTION, context=CONTEXT, top_k=500))
    found = ask(question=QUESTION, context=CONTEXT, top_k=500, handle_impossible_answer=True)
    assert {"answer": "", "start": 0, "end": 0, "score": pytest.approx(none, rel=1e-3)} in found
    assert [each["score"] for each in found] == sorted((each["score"] for each in found), reverse=True)


@pytest.mark.parametrize(("align_to_words", "answer"), [(True, "soups"), (False, "soup")])
def test_tokens_grow_to_words_and_spans_that_read_alike_add_up(align_to_words, answer):
    edges = np.zeros((2, 11))
    edges[0, [0, 6]], edges[1, [3, 4, 10]] = [0.9, 0.1], [0.5, 0.3, 0.2]
    boundaries = Boundaries(edges, np.zeros(2), np.array([(0, 4), (4, 5), (6, 11)]))
    ((found,),) = best_spans(["soups Soups"], [boundaries], Search(align_to_words=align_to_words, by_tokens=True))
    assert (found["answer"], found["score"]) == (answer, pytest.approx(0.9 * 0.8 + 0.02 if align_to_words else 0.45))


def test_batching_changes_nothing(ask):
    alone = ask(question=QUESTION, context="bad")
    batched, _ = ask(question=QUESTION, context=["bad", "slow " * 300])
    assert alone == batched | {"score": pytest.approx(batched["score"], abs=1e-5)}


def test_the_callers_model_is_left_as_it_was(checkpoint):
    model = AutoModelForQuestionAnswering.from_pretrained(checkpoint)
    model.qa_outputs = torch.nn.Linear(32, 2)
    before = copy.deepcopy(model.state_dict())
    pipeline(TASK, model=model, tokenizer=checkpoint, device="cpu")(QUESTION, CONTEXT)
    torch.testing.assert_close(model.state_dict(), before)
    assert model.config.name_or_path == checkpoint


def test_the_removed_pipelines_calls(ask):
    one = ask(question=QUESTION, context=CONTEXT)
    assert set(one) == {"answer", "start", "end", "score"}
    assert (
        one
        == ask({"question": QUESTION, "context": CONTEXT})
        == ask(QUESTION, CONTEXT)
        == ask(QUESTION, context=CONTEXT)
    )
    assert [one] == ask({"question": [QUESTION], "context": [CONTEXT]})
    assert one == ask(question=QUESTION, context=CONTEXT, top_k=1, doc_stride=None, batch_size=4)
    assert [one] == ask(question=[QUESTION], context=CONTEXT) == ask(question=[QUESTION], context=[CONTEXT])
    assert [one] == ask([{"question": QUESTION, "context": CONTEXT, "sentiment": "positive"}])
    assert one == ask(question=f"{QUESTION} lovely" * 40, context=CONTEXT, max_question_len=3)
    assert ask(question=QUESTION, context="") == {"answer": "", "start": 0, "end": 0, "score": 0.0}
    long = {"question": QUESTION, "context": f"{CONTEXT} " * 9}
    assert ask(long, max_seq_len=32, doc_stride=4) == ask(long, max_length=32, stride=4) != ask(long)


@pytest.mark.parametrize("option", ["top_k", "max_answer_len", "max_question_len"])
def test_a_count_of_zero_is_refused(ask, option):
    with pytest.raises(ValueError, match=f"{option} must be above 0"):
        ask(question=QUESTION, context=CONTEXT, **{option: 0})


def test_the_best_answers_of_a_long_text_all_differ(ask):
    found = ask(question=QUESTION, context=f"{CONTEXT} " * 30, top_k=20)
    assert len({each["answer"] for each in found}) == 20


@pytest.mark.parametrize("call", [{"sentiment": "angry"}, {"query": "negative"}])
def test_a_sentiment_gets_the_two_calls_that_work(ask, call):
    with pytest.raises(ValueError, match=r"(?s)sst-2-english.*recipes/tweets\.py.*runs/tweets"):
        ask(text="so bad", **call)


def test_so_does_a_file_of_sentiments(checkpoint, tmp_path):
    with pytest.raises(ValueError, match="answers questions"):
        hf_spans.predict(checkpoint, write_rows(tmp_path / "a.csv", [{"text": "so bad", "sentiment": "-1"}]))


def test_the_default_model_is_pinned(ask):
    name, revision = pipelines.check_task(TASK)[1]["default"]["model"]
    assert "/" in name and re.fullmatch("[0-9a-f]{40}", revision)


def test_it_saves_as_the_checkpoint_that_it_was(ask, checkpoint, tmp_path):
    ask.save_pretrained(tmp_path)
    assert by_hand(tmp_path, QUESTION, CONTEXT) == by_hand(checkpoint, QUESTION, CONTEXT)


def test_a_checkpoint_without_its_head_is_refused(tmp_path):
    weights = load_file(f"{make_checkpoint(tmp_path, 'wordpiece')}/model.safetensors")
    save_file({name: each for name, each in weights.items() if "qa_" not in name}, tmp_path / "model.safetensors")
    with pytest.raises(LookupError, match="lacks the weights qa_outputs"):
        pipeline(TASK, model=str(tmp_path))


@pytest.mark.parametrize(
    ("kind", "family", "settings"),
    [*((kind, None, {}) for kind in KINDS), ("wordpiece", "distilbert", {"hidden_dim": 64}), ("bpe", "deberta-v2", {})],
)
def test_fine_tuning_starts_from_the_checkpoints_own_answers(tmp_path, kind, family, settings):
    checkpoint = make_checkpoint(tmp_path / "checkpoint", kind, family, **settings)
    args = arguments(tmp_path / "run", learning_rate=0.0, num_train_epochs=1)
    tuned = hf_spans.train(TASK, ASKED, args, encoder=checkpoint).pipeline
    rows = hf_spans.load_rows(TASK, ASKED).rows
    for after, before in zip(tuned.outputs(rows), pipeline(TASK, model=checkpoint).outputs(rows), strict=True):
        torch.testing.assert_close(after.stage_one[0].edges, before.stage_one[0].edges)


def test_the_trainer_takes_the_loaded_checkpoint_and_trains_it(checkpoint, tmp_path):
    model, tokenizer = (
        auto.from_pretrained(checkpoint) for auto in (hf_spans.AutoModelForSpanExtraction, AutoTokenizer)
    )
    args = arguments(tmp_path, num_train_epochs=200)
    trainer = hf_spans.SpanTrainer(model, args, train_dataset=ASKED, processing_class=tokenizer)
    trainer.train()
    trainer.save_model()
    for trained in (pipeline(TASK, model=tmp_path), pipeline(TASK, model=model, tokenizer=tokenizer)):
        assert hf_spans.evaluate(trained, ASKED)["details"]["exact_match"] == 1
        assert trained(ASKED[0]["question"], ASKED[0]["context"])["answer"] == "great"
    assert hf_spans.SpanExtractionModel.from_encoder(str(tmp_path)).config.head == "kept"
    assert hf_spans.SpanExtractionModel.from_encoder(str(tmp_path), head="linear").config.head == "linear"
