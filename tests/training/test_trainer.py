from types import SimpleNamespace

import pytest
import torch
from datasets import Dataset
from tiny import ROWS, TASK, arguments, reviews
from transformers import AutoModel, AutoTokenizer, BertConfig, pipeline, set_seed

from hf_spans import SpanExtractionModel, SpanTrainer, SpanTrainingArguments, evaluate


@pytest.mark.parametrize("changes", [{}, {"bf16": True}, {"gradient_checkpointing": True}])
def test_it_trains_on_raw_rows_and_scores_as_the_pipeline_does(encoder, tmp_path, changes):
    set_seed(0)
    dataset = Dataset.from_list(ROWS)
    trainer = SpanTrainer(
        SpanExtractionModel.from_encoder(encoder),
        arguments(tmp_path, num_train_epochs=40, eval_strategy="steps", eval_steps=20, **changes),
        train_dataset=dataset,
        eval_dataset=dataset,
        processing_class=AutoTokenizer.from_pretrained(encoder),
        compute_metrics=lambda scored: {"rows": len(scored.predictions)},
    )
    before = trainer.evaluate()["eval_score"]
    trainer.train()
    trainer.save_model()
    assert [entry["step"] for entry in trainer.state.log_history if "eval_score" in entry] == [20, 40]
    assert before < trainer.evaluate()["eval_score"]
    assert trainer.evaluate()["eval_rows"] == len(ROWS)
    assert not list(tmp_path.rglob("*.bin"))
    if "bf16" not in changes:
        assert trainer.predict(dataset).predictions == pipeline(TASK, model=tmp_path)(dataset)
        assert trainer.evaluate()["eval_score"] == evaluate(pipeline(TASK, model=tmp_path), dataset)["score"]


def test_the_schedule_fits_the_model_and_the_data_unless_it_is_given(tmp_path):
    args = SpanTrainingArguments(output_dir=str(tmp_path))
    base, mini = (
        SimpleNamespace(config=BertConfig(hidden_size=size), head_learning_rate=None, fewest_epochs=2)
        for size in (768, 384)
    )
    large, small = args.fitted(base, windows=20_000), args.fitted(mini, windows=800)
    assert (large.learning_rate, large.num_train_epochs) == (3e-5, 2)
    assert (
        args.changed(per_device_train_batch_size=8).fitted(mini, windows=800).learning_rate == small.learning_rate / 2
    )
    assert (small.learning_rate, small.num_train_epochs) == (2e-4, 6)
    assert args.changed(learning_rate=1e-5).fitted(mini, 800).learning_rate == 1e-5


def test_it_checks_rows_as_every_other_reader_does(one_stage, tmp_path):
    trainer = SpanTrainer(one_stage.pipeline.model, arguments(tmp_path), processing_class=one_stage.pipeline.tokenizer)
    assert trainer.evaluate([ROWS[0] | {"sentiment": " Positive"}])["eval_score"] == 1
    for call in (trainer.evaluate, trainer.predict):
        with pytest.raises(ValueError, match="'angry' is an unknown sentiment"):
            call([ROWS[0] | {"sentiment": "angry"}])


def test_a_step_in_parts_has_the_gradient_of_the_whole(aspects, tmp_path, monkeypatch):
    model, rows = AutoModel.from_pretrained(aspects.args.output_dir), reviews(5)
    rows[2]["content"] *= 40
    monkeypatch.setattr(model, "train", lambda mode=True: model)  # No dropout.
    trainer = SpanTrainer(model, arguments(tmp_path), train_dataset=rows, processing_class=aspects.pipeline.tokenizer)
    batch, sizes = next(iter(trainer.get_train_dataloader())), []
    (whole := model(**batch).loss).backward()
    expected = [each.grad for each in model.parameters()]
    model.zero_grad()
    monkeypatch.setattr("hf_spans.training.stepping.token_budget", lambda device: 25)
    model.head.register_forward_pre_hook(lambda _, inputs: sizes.append(inputs[1].numel()))
    trainer.current_gradient_accumulation_steps = 1
    torch.testing.assert_close(trainer.training_step(model, batch), whole.detach())
    torch.testing.assert_close([each.grad for each in model.parameters()], expected)
    assert sum(sizes) < 1.1 * batch["attention_mask"].sum()
