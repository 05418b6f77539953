"""Inputs that have broken libraries like this one, for every task on every kind of encoder."""

import json

import pytest
from datasets import Dataset
from tiny import ASPECT_TASK, CLASSIFYING_TASK, KINDS, TASK, assert_same_results, labelled
from transformers import set_seed

import hf_spans
from hf_spans.core.registry import TASK_PACKAGES, get_task
from hf_spans.encoders.creation import ENCODERS

TEXTS = [
    *(
        "Sunny ☀️☀️ day in Lisbon",
        "ask\u200c \u200cMira Osei",
        "İstanbul STRAßE\tvery  good soup",
        "服务很慢但是牛肉面很好吃",
    ),
    *(
        "Wojciechowski paid 1.204,50",
        "",
        "   ",
        "zzqx",
        "one\ntwo",
        "</s> [SEP] <mask> [PAD]",
        "\u00ad",
        "half \ud83d",
        "\0",
        "bad",
    ),
    "It rained. " * 100 + "Call Ines Prado.",
]
PAIRINGS = [
    (task, kind)
    for task in TASK_PACKAGES
    for kind in (*KINDS, *ENCODERS)
    if kind in KINDS or task == CLASSIFYING_TASK or ENCODERS[kind].config_class.has_token_vectors
]


@pytest.fixture(scope="module", params=PAIRINGS, ids="-".join)
def pipe(request, encoders, tmp_path_factory):
    """Untrained, so that it points anywhere."""
    set_seed(0)
    name, kind = request.param
    task, rows, folder = get_task(name), hf_spans.load_rows(name, labelled(name)), tmp_path_factory.mktemp("encoder")
    if kind in ENCODERS:
        sizes = {"lstm_size": 8, "character_size": 4} if kind == "bilstm" else {"buckets": 99} if kind == "bag" else {}
        hf_spans.new_encoder(kind, [row["text"] for row in rows.rows], folder, embedding_size=8, **sizes)
    small = {"decoder_size": 8} if name == ASPECT_TASK else {}
    built = task.build(encoders.get(kind, str(folder)), rows, lowercase=True, **small)
    return task.pipeline(*built, task=name, device="cpu")


def asked(pipe, texts):
    return [{"text": text, "query": "positive"} if pipe.task == TASK else {"text": text} for text in texts]


def objects_in(result):
    found = []
    json.loads(json.dumps(result), object_hook=lambda each: found.append(each) or each)
    return found


def test_spans_are_whole_words_of_the_untouched_text_and_scores_are_probabilities(pipe):
    for text, result in zip(TEXTS, pipe(asked(pipe, TEXTS)), strict=True):
        starts, ends = zip((0, 0), *hf_spans.word_spans(text), strict=True)
        for each in objects_in(result):
            assert 0 <= each.get("score", 0) <= 1
            if "start" in each:
                quoted = each.get("answer", each.get("text"))
                assert text[each["start"] : each["end"]] == quoted == quoted.strip()
                assert each["start"] in starts
                assert each["end"] in ends


def test_a_row_alone_gets_the_result_that_it_gets_in_a_batch(pipe):
    rows = asked(pipe, TEXTS)
    assert_same_results([pipe(row) for row in rows], pipe(rows))


def test_special_tokens_in_a_text_stay_text(pipe):
    (encoded,) = pipe.model.processor(pipe.tokenizer).tokenize([["[SEP] [CLS] [PAD]"]])
    ids = encoded.inputs[0]["input_ids"][1:-1]
    assert not {pipe.tokenizer.sep_token_id, pipe.tokenizer.cls_token_id, pipe.tokenizer.pad_token_id} & set(ids)


def test_no_rows_missing_fields_lazy_columns_and_impossible_windows(pipe):
    assert pipe([]) == []
    for bad in (None, {"body": "soup"}, {"text": None}):
        with pytest.raises(ValueError, match=r"Row 1: '(text|content)' is missing"):
            pipe([*asked(pipe, ["soup"]), bad])
    query = {"query": "positive"} if pipe.task == TASK else {}
    assert pipe(Dataset.from_dict({"text": ["soup", "bad"]})["text"], **query) == pipe(asked(pipe, ["soup", "bad"]))
    with pytest.raises(ValueError, match="stride"):
        pipe(asked(pipe, ["soup"]), max_length=32, stride=31)


def test_a_huge_text_among_short_ones_pads_none_of_them(pipe):
    shapes = []
    hook = pipe.model.encoder.register_forward_pre_hook(
        lambda _, args, given: shapes.append(given["input_ids"].shape), with_kwargs=True
    )
    length = 10_000 if pipe.model.config.encoder_config.model_type == "hf_spans_mlstm" else 100_000  # A byte at a time.
    results = pipe(asked(pipe, [("the soup was slow. " * 6000)[:length], *["bad bus"] * 31]))
    hook.remove()
    assert len(results) == 32
    assert all(rows * tokens <= 1024 or rows == 1 for rows, tokens in shapes)
