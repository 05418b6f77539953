import pytest
import torch
from tiny import ROWS, TASK, arguments, make_encoder
from torch.nn import functional
from transformers import AutoTokenizer, TrainerCallback, set_seed

import hf_spans
from hf_spans.training.shortcuts import CpuShortcuts


@pytest.fixture(scope="module")
def steady(tmp_path_factory):
    return make_encoder(tmp_path_factory.mktemp("steady"), "bpe", hidden_dropout_prob=0, attention_probs_dropout_prob=0)


def trainer_on(encoder, folder, **changes):
    set_seed(0)
    model = hf_spans.SpanExtractionModel.from_encoder(encoder, head_dropout=0.0)
    usual = {"max_steps": 8, "weight_decay": 0.0, "max_grad_norm": 0.1, "adam_epsilon": 1e-4, "save_steps": 4}
    args = arguments(folder, save_total_limit=2, **usual | changes)
    return hf_spans.SpanTrainer(
        model, args, train_dataset=ROWS, processing_class=AutoTokenizer.from_pretrained(encoder)
    )


def test_updating_only_the_used_embeddings_gives_the_same_weights(steady, tmp_path):
    plain, short = trainer_on(steady, tmp_path / "plain", cpu_shortcuts=False), trainer_on(steady, tmp_path / "short")
    carried_on = trainer_on(steady, tmp_path / "carried")
    plain.train()
    short.train()
    carried_on.train(str(tmp_path / "plain" / "checkpoint-4"))
    table = short.model.get_input_embeddings().weight
    assert not any(each.shape == table.shape for each in short.optimizer.state)
    for other in (short, carried_on):
        torch.testing.assert_close(other.model.state_dict(), plain.model.state_dict(), atol=1e-5, rtol=0)
    with pytest.raises(ValueError, match="only the embeddings that its rows used"):
        trainer_on(steady, tmp_path / "refused", cpu_shortcuts=False).train(str(tmp_path / "short" / "checkpoint-4"))


def test_layers_that_run_again_drop_the_same_elements(encoder, tmp_path):
    plain, short = trainer_on(encoder, tmp_path, cpu_shortcuts=False), trainer_on(encoder, tmp_path)
    for trainer in (plain, short):
        trainer.model.gradient_checkpointing_enable()
        set_seed(0)
        trainer.train()
    torch.testing.assert_close(short.model.state_dict(), plain.model.state_dict())


def test_dropout_drops_its_share_and_keeps_the_mean():
    set_seed(0)
    with CpuShortcuts(None):
        kept = functional.dropout(torch.ones(301, 333), 0.2)
        assert functional.dropout(torch.ones(9), 0.2, training=False).tolist() == [1] * 9
    assert kept.unique().tolist() == [0, 1.25]
    assert (kept == 0).float().mean() == pytest.approx(0.2, abs=0.005)


def test_attention_is_torchs_own_but_for_its_dropout():
    query, key, value = torch.randn(3, 2, 2, 5, 4)
    mask = (torch.arange(5) < torch.tensor([[5], [2]]))[:, None, None]
    with CpuShortcuts(None):
        ours = functional.scaled_dot_product_attention(query, key, value, attn_mask=mask, dropout_p=1e-9, scale=0.3)
    torch.testing.assert_close(ours, functional.scaled_dot_product_attention(query, key, value, mask, scale=0.3))


@pytest.mark.parametrize("step", [2, 4])
def test_a_nan_stops_the_run_and_is_never_saved(step, encoder, tmp_path):
    class Spoil(TrainerCallback):
        def on_optimizer_step(self, args, state, control, model, **kwargs):
            if state.global_step + 1 == step:
                next(model.head.parameters()).data.fill_(torch.nan)

    with pytest.raises(ValueError, match=r"NaN or infinite by step [34].*Lower --learning_rate"):
        hf_spans.train(TASK, ROWS, arguments(tmp_path, max_steps=4), encoder=encoder, callbacks=[Spoil()])
    assert not list(tmp_path.rglob("*.safetensors"))
