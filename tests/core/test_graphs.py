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


def trainer_for(task, encoder, folder, device, **changes):
    set_seed(0)
    rows = hf_spans.load_rows(task, labelled(task))
    sizes = {"decoder_size": 8} if task == ASPECT_TASK else {}
    model, tokenizer = get_task(task).build(encoder, rows, head_dropout=0.0, **sizes)
    usual = {"per_device_train_batch_size": 4, "max_steps": 14, "learning_rate": 1e-3, "adam_epsilon": 1e-4}
    args = arguments(folder, use_cpu=device == "cpu", cpu_shortcuts=False, max_grad_norm=0.5, **usual | changes)
    return hf_spans.SpanTrainer(model, args, train_dataset=rows, processing_class=tokenizer)


def weights_after(trainer, *checkpoint):
    trainer.train(*checkpoint)
    return trainer.model.state_dict()


@pytest.mark.parametrize(
    ("task", "changes"),
    [*((task, {}) for task in TASK_PACKAGES), (TASK, {"gradient_accumulation_steps": 2}), (TASK, {"lora": True})],
)
def test_replayed_steps_give_the_ordinary_weights(task, changes, steady, device, replays, tmp_path):
    ordinary = weights_after(trainer_for(task, steady, tmp_path, device, **changes))
    assert not replays
    replayed = weights_after(trainer_for(task, steady, tmp_path, device, cuda_graphs=True, **changes))
    assert sum(replays) > 4
    torch.testing.assert_close(replayed, ordinary, atol=1e-4, rtol=0)


def test_a_replayed_run_resumes(steady, device, tmp_path):
    class Stop(TrainerCallback):
        def on_save(self, args, state, control, **kwargs):
            control.should_training_stop = True

    whole, first, second = (
        trainer_for(TASK, steady, tmp_path / name, device, cuda_graphs=True, save_steps=7) for name in "abb"
    )
    first.add_callback(Stop())
    first.train()
    torch.testing.assert_close(weights_after(second, True), weights_after(whole), atol=1e-4, rtol=0)


@pytest.mark.parametrize("task", TASK_PACKAGES)
def test_replayed_rows_get_the_ordinary_results(task, steady, device, replays, tmp_path):
    trainer = trainer_for(task, steady, tmp_path, device)
    pipe, rows = get_task(task).pipeline(trainer.model, trainer.processing_class, device=device), inputs_for(task) * 3
    assert_same_results([pipe(row, cuda_graphs=True) for row in rows], pipe(rows))
    assert sum(replays) > 4


def test_work_that_cannot_be_recorded_runs_as_usual(device, caplog):
    replay = GraphReplay.on(torch.device(device))
    batches = [{"x": torch.full((2,), float(i), device=device)} for i in range(5)]
    assert [replay(lambda x: (x * x.max().item(),), batch)[0][0] for batch in batches] == [0, 1, 4, 9, 16]
    assert caplog.text.count("runs as usual") == 1
