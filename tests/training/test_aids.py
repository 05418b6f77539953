"""The average of the weights, early stopping, the head's own learning rate, and ensembles."""

import pytest
import torch
from tiny import ASPECT_TASK, ROWS, TASK, arguments, make_encoder, reviews
from transformers import AutoTokenizer, TrainerCallback

import hf_spans
from hf_spans.core.registry import get_task
from hf_spans.training import run
from hf_spans.training.freezing import WindowMemory


class Watcher(TrainerCallback):
    def __init__(self, stop_at=None):
        self.biases, self.stop_at = [], stop_at

    def on_step_end(self, args, state, control, model, **kwargs):
        self.biases.append(model.head.output.bias.detach().clone())
        if state.global_step == self.stop_at:
            raise KeyboardInterrupt


def train_plain(folder, encoder, watcher, **changes):
    args = arguments(folder, **{"max_steps": 12, "save_steps": 4} | changes)
    return hf_spans.train(
        ASPECT_TASK, reviews(40), args, encoder=encoder, head="plain", callbacks=[watcher]
    ).pipeline.model


def test_the_saved_weights_are_the_average_also_after_a_stop(encoder, tmp_path):
    model = train_plain(tmp_path / "whole", encoder, watcher := Watcher(), ema_decay=0.3)
    average = watcher.biases[0]  # The first step's learning rate is zero.
    for step, bias in enumerate(watcher.biases):
        average = average.lerp(bias, 1 - min(0.3, (1 + step) / (10 + step)))
    torch.testing.assert_close(model.head.output.bias, average, atol=1e-6, rtol=0)
    assert not torch.allclose(average, watcher.biases[-1], atol=1e-5)
    with pytest.raises(KeyboardInterrupt):
        train_plain(tmp_path / "stopped", encoder, Watcher(stop_at=10), ema_decay=0.3)
    resumed = train_plain(tmp_path / "stopped", encoder, Watcher(), ema_decay=0.3)
    torch.testing.assert_close(resumed.state_dict(), model.state_dict(), atol=0, rtol=0)
    assert not list((tmp_path / "stopped").glob("average*"))


@pytest.mark.parametrize("number", [100, 400])
def test_early_stopping_keeps_the_best_epoch_by_rows_that_are_not_reported(encoder, tmp_path, monkeypatch, number):
    trainers, scores = [], iter([0.1, 0.9, 0.2, 0.3, 1.0])

    def recording_trainer(*args, **options):
        trainers.append(hf_spans.SpanTrainer(*args, compute_metrics=lambda _: {"score": next(scores)}, **options))
        return trainers[-1]

    monkeypatch.setattr(run, "SpanTrainer", recording_trainer)
    args, valid = arguments(tmp_path, num_train_epochs=9, early_stopping_patience=2), reviews(40, 1)
    trained = hf_spans.train(
        ASPECT_TASK,
        reviews(number),
        args,
        encoder=encoder,
        eval_data=valid,
        head="plain",
        callbacks=[watcher := Watcher()],
    )
    (trainer,) = trainers
    assert trainer.state.epoch == 4
    torch.testing.assert_close(trained.pipeline.model.head.output.bias, watcher.biases[len(watcher.biases) // 2 - 1])
    assert len(trainer.train_dataset) + len(trainer.eval_dataset.rows) == number
    assert not {row["text"] for row in trainer.eval_dataset.rows} & {row["content"] for row in valid}
    assert list(trained.metrics["splits"]) == ["eval_data"]


def test_the_head_has_its_own_learning_rate(encoder, tmp_path):
    model = hf_spans.AspectSentimentModel.from_encoder(encoder, targets=["food"], labels=["0", "1"], decoder_size=8)
    args, tokenizer = arguments(tmp_path, learning_rate=3e-5), AutoTokenizer.from_pretrained(encoder)
    groups = hf_spans.SpanTrainer(model, args, processing_class=tokenizer).create_optimizer().param_groups
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    assert {(name.split(".")[0], rates[each]) for name, each in model.named_parameters()} == {
        ("encoder", 3e-5),
        ("head", 1e-3),
    }


@pytest.mark.parametrize("combine", ["mean", "vote"])
def test_models_that_were_trained_apart_save_and_load_as_one(aspects, one_stage, tmp_path, combine):
    for name, trained, rows in [("aspects", aspects, reviews(5)), ("spans", one_stage, ROWS)]:
        pipe = hf_spans.ensemble([trained.args.output_dir] * 2, tmp_path / name, combine)
        assert hf_spans.evaluate(tmp_path / name, rows)["score"] == 1 and len(pipe.model.members) == 2
    with pytest.raises(ValueError, match="must be a SpanExtractionModel"):
        hf_spans.ensemble([one_stage.pipeline, aspects.pipeline], tmp_path / "mixed")
    with pytest.raises(ValueError, match="is not empty"):
        hf_spans.ensemble([one_stage.pipeline] * 2, tmp_path / "spans")


def test_span_models_take_the_same_aids(encoder, tmp_path):
    args = arguments(tmp_path, num_train_epochs=150, ema_decay=0.9)
    assert (
        hf_spans.evaluate(hf_spans.train(TASK, ROWS, args, encoder=encoder, focal_gamma=1.0).pipeline, ROWS)["score"]
        == 1
    )


def test_class_weights_reach_a_span_models_loss(encoder):
    rows = hf_spans.load_rows(TASK, [*ROWS[::2], *ROWS[1:4:2]])
    model, tokenizer = get_task(TASK).build(encoder, rows, class_weighting=1.0)
    processor = model.eval().processor(tokenizer)
    assert model.config.class_weights == [2, 0.6667]
    batch = processor.collate(processor.windows(rows.rows[-2:]))
    torch.testing.assert_close(model(**batch).loss, 2 * model(**batch | {"loss_weights": None}).loss)


def test_a_frozen_encoder_reads_each_window_once_and_keeps_its_weights(encoder, tmp_path):
    rows = hf_spans.load_rows(ASPECT_TASK, reviews(40))
    model, tokenizer = get_task(ASPECT_TASK).build(encoder, rows, decoder_size=8)
    before, read = {name: each.clone() for name, each in model.state_dict().items()}, []
    model.encoder.register_forward_hook(lambda module, _, output: read.extend([module.training] * len(output[0])))
    args = arguments(tmp_path, num_train_epochs=3, freeze_encoder=True)
    hf_spans.SpanTrainer(model, args, train_dataset=rows, processing_class=tokenizer).train()
    assert read == [False] * 40 and model.window_memory is None
    assert {name.split(".")[0] for name, each in model.state_dict().items() if not each.equal(before[name])} == {"head"}


@pytest.mark.parametrize("room", [0, 300, 10**6])
def test_remembered_windows_are_those_that_were_read(room):
    def read(ids, mask, types):
        return (ids + 10 * types)[..., None].expand(-1, -1, 50) * mask[..., None].float()

    memory, ids = WindowMemory(room), torch.tensor([[1, 2, 0, 0], [1, 2, 3, 0], [1, 2, 0, 0]])
    inputs = ids, (ids > 0).long(), torch.tensor([[0], [0], [1]]).expand(-1, 4)
    for _ in range(2):
        torch.testing.assert_close(memory(read, *inputs), read(*inputs))
    assert sum(each.nbytes for each in memory.kept.values()) <= room


def test_each_layer_learns_more_slowly_than_the_one_above(tmp_path):
    name = make_encoder(tmp_path, "wordpiece", num_hidden_layers=2)
    model = hf_spans.SpanTaggingModel.from_encoder(name, labels=["A"])
    args, tokenizer = arguments(tmp_path, learning_rate=1e-4, layer_decay=0.5), AutoTokenizer.from_pretrained(name)
    groups = hf_spans.SpanTrainer(model, args, processing_class=tokenizer).create_optimizer().param_groups
    rates = {parameter: group["lr"] for group in groups for parameter in group["params"]}
    parts = model.encoder.embeddings, *model.encoder.encoder.layer, model.head
    assert [{rates[each] for each in part.parameters()} for part in parts] == [{2.5e-5}, {5e-5}, {1e-4}, {1e-3}]


def test_the_head_reads_the_layers_that_it_is_given(tmp_path):
    name, ids = make_encoder(tmp_path, "wordpiece", num_hidden_layers=3), torch.tensor([[0, 7, 9, 2]])
    model = hf_spans.SpanTaggingModel.from_encoder(name, labels=["A"], head_layers=[1, -1]).eval()
    states = model.encoder(ids, output_hidden_states=True).hidden_states
    torch.testing.assert_close(model(ids).logits, model.head((states[1] + states[3]) / 2))
    with pytest.raises(ValueError, match="has 3 to choose from"):
        hf_spans.SpanTaggingModel.from_encoder(name, labels=["A"], head_layers=[4])
