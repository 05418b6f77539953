import pytest
from datasets import Dataset
from tiny import ROWS, TASK, arguments, assert_same_results, inputs_for, labelled
from transformers import Trainer, TrainerCallback, TrainingArguments, pipeline
from transformers.integrations import INTEGRATION_TO_CALLBACK

import hf_spans
from hf_spans.core.registry import TASK_PACKAGES, get_task


@pytest.mark.parametrize("task", TASK_PACKAGES)
def test_it_trains_scores_and_saves_every_task(task, encoder, tmp_path):
    dataset = Dataset.from_list(labelled(task))
    model, tokenizer = get_task(task).build(encoder, hf_spans.load_rows(task, dataset))
    processor = model.processor(tokenizer)
    windows = dataset.map(processor, batched=True, remove_columns=dataset.column_names)
    args = TrainingArguments(
        str(tmp_path), num_train_epochs=20, learning_rate=1e-2, use_cpu=True, label_names=processor.label_names
    )
    scorer = hf_spans.scorer(model, tokenizer, dataset)
    trainer = Trainer(model, args, processor.collate, windows, windows, tokenizer, compute_metrics=scorer)
    before = trainer.evaluate()
    trainer.train()
    after = trainer.evaluate()
    assert after["eval_score"] > before["eval_score"]
    assert after["eval_loss"] < before["eval_loss"]
    trainer.save_model()
    assert hf_spans.evaluate(tmp_path, dataset)["score"] == pytest.approx(after["eval_score"])
    in_memory = pipeline(task, model=model, tokenizer=tokenizer)
    assert_same_results(pipeline(task, model=str(tmp_path))(inputs_for(task)), in_memory(inputs_for(task)))


def test_a_logger_of_transformers_hears_our_runs(encoder, tmp_path, monkeypatch):
    heard = set()

    class Logger(TrainerCallback):
        def on_log(self, args, state, control, logs, **kwargs):
            heard.update(logs)

    monkeypatch.setitem(INTEGRATION_TO_CALLBACK, "tensorboard", Logger)
    args = arguments(tmp_path, report_to="tensorboard", logging_steps=1, eval_strategy="epoch")
    hf_spans.train(TASK, ROWS[:8], args, eval_data=ROWS[8:], encoder=encoder)
    assert {"loss", "learning_rate", "eval_score"} <= heard
