import pytest
import torch
from tiny import ASPECT_TASK, arguments, reviews
from transformers import pipeline

import hf_spans
from hf_spans.core.losses import IGNORED


def test_verdicts_rest_on_their_own_clauses(aspects):
    rows = reviews(40, seed=2)
    for row, verdicts in zip(rows, pipeline(ASPECT_TASK, model=aspects.args.output_dir)(rows), strict=True):
        assert {name: verdict["label"] for name, verdict in verdicts.items()} == {
            name: row[name] for name in ("food", "staff")
        }
        evidence = {name: verdict["evidence"] for name, verdict in verdicts.items() if verdict["evidence"]}
        assert {name: row["content"][each["start"] : each["end"]] for name, each in evidence.items()} == row["clauses"]
        assert {name: each["text"] for name, each in evidence.items()} == row["clauses"]


@pytest.mark.parametrize("before", [0, 13, 100])
def test_the_decoder_attends_over_all_windows(aspects, before):
    text = "the bus, " * before + "rude host" + ", the bus" * (13 - before % 14)
    verdict = aspects.pipeline(text, max_length=20, stride=4)["staff"]
    assert (verdict["label"], verdict["evidence"]["start"]) == ("-1", 9 * before)


def test_windows_end_to_end_are_read_as_they_are_alone(aspects):
    model, processor = aspects.pipeline.model, aspects.pipeline.model.processor(aspects.pipeline.tokenizer)
    texts = ["great soup, " * 60, "rude host"]
    batch = processor.collate(
        processor.windows([{"text": text, "aspects": {"food": None, "staff": "1"}} for text in texts])
    )
    assert batch["text_mask"].sum(1).tolist() == [180, 2] and batch["labels"][0, 0] == IGNORED
    hidden = model.encode_windows(
        *(batch[name] for name in ("input_ids", "attention_mask", "token_type_ids", "window_lengths"))
    )
    second = batch["input_ids"][:1, 64:128]
    torch.testing.assert_close(hidden[:1, 64:128], model.encode(second, torch.ones_like(second), None))


def test_a_huge_text_is_read_in_bounded_batches(aspects):
    sizes = []
    hook = aspects.pipeline.model.encoder.register_forward_pre_hook(
        lambda _, args, kwargs: sizes.append(kwargs["input_ids"].numel()), with_kwargs=True
    )
    aspects.pipeline(["the bus, " * 11_000, "great soup"])
    hook.remove()
    assert max(sizes) <= 1024


@pytest.mark.parametrize("text", ["", "   ", "zzqx", "!!!", "\u00ad", "[SEP] <mask>", "one\ntwo", "☀️☀️ İ  rude host\t"])
def test_any_text_gets_verdicts_that_index_it(aspects, text):
    verdicts = aspects.pipeline(text)
    assert list(verdicts) == ["food", "staff"]
    for verdict in verdicts.values():
        assert 0 <= verdict["score"] <= 1 and (verdict["evidence"] is None) == (verdict["label"] == "-2")
        if found := verdict["evidence"]:
            assert text[found["start"] : found["end"]] == found["text"] == found["text"].strip()


def test_offsets_decide_and_can_be_left_out(aspects):
    assert aspects.pipeline("great soup", offsets=[[0, 99, 0], [0, 0, 0]])["food"]["label"] == "-2"
    verdict = aspects.pipeline("great soup", offsets=False, probabilities=True)["food"]
    assert verdict["score"] == verdict["probabilities"]["1"] == max(verdict["probabilities"].values())


def test_offsets_come_from_held_out_rows_and_are_saved(aspects):
    assert aspects.metrics["calibration"]["rows"] == aspects.metrics["splits"]["held_out"]["rows"] < 50
    assert aspects.pipeline.model.config.offsets == aspects.metrics["calibration"]["settings"]["offsets"]
    details = aspects.metrics["splits"]["eval_data"]["details"]
    assert (details["by_aspect"], details["polarity_accuracy"]) == ({"food": 1, "staff": 1}, 1)


def test_the_held_out_score_without_offsets_is_really_without_them(encoder, tmp_path):
    rows = reviews(400)
    args = arguments(tmp_path, max_steps=3)
    trained = hf_spans.train(ASPECT_TASK, rows, args, encoder=encoder, head="plain", class_weighting=1.0)
    numbers = [int(number) for number in hf_spans.read_table(tmp_path / "out_of_fold.jsonl").frame["id"]]
    held_out = [rows[number] for number in numbers]
    scores = trained.metrics["splits"]["held_out"]["scores"]
    assert hf_spans.evaluate(trained.pipeline, held_out)["scores"]["likeliest"] == scores["likeliest"]
    assert scores["likeliest"] != scores["with_offsets"]
    trained_on = [row["food"] for number, row in enumerate(rows) if number not in numbers]
    weights = [len(trained_on) / 3 / trained_on.count(label) for label in ("-1", "-2", "1")]
    assert trained.pipeline.model.config.class_weights[0] == pytest.approx(weights, abs=1e-3)


def test_a_model_must_be_named_and_trained_for_this(encoder, one_stage):
    with pytest.raises(ValueError, match="no default model"):
        pipeline(ASPECT_TASK)
    with pytest.raises(ValueError, match="hf-spans train aspect-sentiment --encoder"):
        pipeline(ASPECT_TASK, model=encoder)


@pytest.mark.parametrize("combine", ["mean", "vote"])
def test_folds_answer_as_one(encoders, tmp_path, combine):
    args = arguments(tmp_path, num_train_epochs=25)
    chosen = [encoders["wordpiece"], "bilstm"]
    settings = {"encoder_settings": {"embedding_size": 8, "lstm_size": 8, "layers": 1}, "decoder_size": 16}
    trained = hf_spans.train(ASPECT_TASK, reviews(120), args, encoder=chosen, folds=2, combine=combine, **settings)
    assert (trained.pipeline.model.config.combine, trained.metrics["scored_on"]) == (combine, "out_of_fold")
    assert trained.pipeline("the bus, rude host, the rain, the view")["staff"]["label"] == "-1"
