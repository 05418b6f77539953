from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from graph_stand_in import Recorder
from tiny import ASPECT_TASK, TASK, arguments, assert_same_results, inputs_for, labelled, make_encoder
from transformers import TrainerCallback, set_seed

import hf_spans
from hf_spans.core.graphs import GraphReplay
from hf_spans.core.registry import TASK_PACKAGES, get_task


@pytest.fixture(
    params=["stand-in", pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU"))]
)
def device(request, monkeypatch):
    if request.param == "cuda":
        return "cuda"
    recorder = Recorder()
    monkeypatch.setattr("hf_spans.core.graphs.recorder_for", lambda device: recorder)
    # It is by this that transformers leaves out its own looks at a tensor's values.
    monkeypatch.setattr(torch.cuda, "is_current_stream_capturing", lambda: recorder.is_recording)
    return "cpu"


@pytest.fixture
def replays(monkeypatch):
    """For each call, whether a graph served it."""
    served, call = [], GraphReplay.__call__

    def noting(self, function, batch):
        outputs = call(self, function, batch)
        served.append(tuple((name, *each.shape) for name, each in batch.items()) in self.graphs)
        return outputs

    monkeypatch.setattr(GraphReplay, "__call__", noting)
    return served


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    """Without dropout, two runs can be compared weight for weight."""
    return make_encoder(tmp_path_factory.mktemp("steady"), "bpe", hidden_dropout_prob=0, attention_probs_dropout_prob=0)


def trainer_for(task, encoder, folder, device, kind=hf_spans.SpanTrainer, **changes):
    set_seed(0)
    rows = hf_spans.load_rows(task, labelled(task))
    sizes = {"decoder_size": 8} if task == ASPECT_TASK else {}
    model, tokenizer = get_task(task).build(encoder, rows, head_dropout=0.0, **sizes)
    usual = {"per_device_train_batch_size": 4, "max_steps": 14, "learning_rate": 1e-3, "adam_epsilon": 1e-4}
    usual["cuda_graphs"] = True
    args = arguments(folder, use_cpu=device == "cpu", cpu_shortcuts=False, max_grad_norm=0.5, **usual | changes)
    return kind(model, args, train_dataset=rows, processing_class=tokenizer)


def weights_after(trainer, *checkpoint):
    trainer.train(*checkpoint)
    return trainer.model.state_dict()


@pytest.mark.parametrize(
    ("task", "changes"),
    [*((task, {}) for task in TASK_PACKAGES), (TASK, {"gradient_accumulation_steps": 2}), (TASK, {"lora": True})],
)
def test_replayed_steps_give_the_ordinary_weights(task, changes, steady, device, replays, tmp_path):
    ordinary = weights_after(trainer_for(task, steady, tmp_path, device, cuda_graphs=False, **changes))
    assert not replays
    replayed = weights_after(trainer_for(task, steady, tmp_path, device, **changes))
    assert sum(replays) > 4
    torch.testing.assert_close(replayed, ordinary, atol=1e-4, rtol=0)


def test_a_replayed_run_resumes(steady, device, tmp_path):
    class Stop(TrainerCallback):
        def on_save(self, args, state, control, **kwargs):
            control.should_training_stop = True

    whole, first, second = (trainer_for(TASK, steady, tmp_path / name, device, save_steps=7) for name in "abb")
    first.add_callback(Stop())
    first.train()
    torch.testing.assert_close(weights_after(second, True), weights_after(whole), atol=1e-4, rtol=0)


class Meddler(TrainerCallback):
    def on_step_end(self, args, state, control, model, **kwargs):
        model.encoder.requires_grad_(not 6 <= state.global_step < 13)


class ChangingLoss(hf_spans.SpanTrainer):
    def compute_loss(self, *args, **kwargs):
        return super().compute_loss(*args, **kwargs) * (-1) ** self.state.global_step


@pytest.mark.parametrize("kind", [ChangingLoss, partial(hf_spans.SpanTrainer, callbacks=[Meddler])])
def test_what_python_changes_between_steps_takes_effect(kind, steady, device, tmp_path):
    weights = [
        weights_after(trainer_for(TASK, steady, tmp_path, device, kind, max_steps=20, cuda_graphs=replayed))
        for replayed in (True, False)
    ]
    torch.testing.assert_close(*weights, atol=1e-4, rtol=0)


def pipeline_for(task, encoder, folder, device):
    trainer = trainer_for(task, encoder, folder, device)
    return get_task(task).pipeline(trainer.model, trainer.processing_class, device=device, cuda_graphs=True)


@pytest.mark.parametrize("task", TASK_PACKAGES)
def test_replayed_rows_get_the_ordinary_results_in_any_thread(task, steady, device, replays, tmp_path):
    pipe, rows = pipeline_for(task, steady, tmp_path, device), inputs_for(task) * 8
    ordinary = pipe(rows, cuda_graphs=False)
    assert not replays
    with ThreadPoolExecutor(4) as pool:
        assert_same_results(list(pool.map(pipe, rows)), ordinary)
    assert sum(replays) > 4


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.double().float(),
        lambda model: setattr(model, "head", type(model.head)(model.config).to(model.device).eval()),
        lambda model: setattr(model.head.start[2], "negative_slope", -3.0),
        lambda model: model.head.register_forward_hook(lambda part, inputs, output: -output),
    ],
    ids=["memory", "layer", "setting", "hook"],
)
def test_a_model_that_changes_is_recorded_anew(change, steady, device, replays, tmp_path):
    pipe, row = pipeline_for(TASK, steady, tmp_path, device), inputs_for(TASK)[0]
    before = [pipe(row) for _ in range(4)][-1]
    assert replays[-1]
    change(pipe.model)
    pipe.model.encoder.get_input_embeddings().weight.data.neg_()
    after = [pipe(row) for _ in range(4)]
    assert not replays[4]
    assert_same_results(after, [pipe(row, cuda_graphs=False)] * 4)
    assert after[0] != before


def test_a_hook_sees_every_call(steady, device, tmp_path):
    pipe, calls = pipeline_for(TASK, steady, tmp_path, device), []
    pipe.model.head.register_forward_hook(lambda *seen: calls.append(seen))
    for _ in range(6):
        pipe(inputs_for(TASK)[0])
    assert len(calls) == 6


def test_work_that_cannot_be_recorded_runs_as_usual(steady, device, caplog, tmp_path):
    caplog.set_level("INFO", "hf_spans.core.graphs")
    replay = GraphReplay.of(pipeline_for(TASK, steady, tmp_path, device).model)
    batches = [{"x": torch.full((2,), float(i), device=device)} for i in range(5)]
    assert [replay(lambda x: (x * x.max().item(),), batch)[0][0] for batch in batches] == [0, 1, 4, 9, 16]
    assert caplog.text.count("runs as usual") == 1
    assert torch.rand(2, device=device).unique().numel() == 2  # A broken capture would keep the generator.
