import shutil

import pytest
import torch
from safetensors.torch import load_file
from tiny import (
    CLASSIFYING_TASK,
    ROWS,
    TASK,
    arguments,
    assert_same_results,
    documents,
    inputs_for,
    labelled,
    make_encoder,
)
from transformers import AutoModel, AutoModelForQuestionAnswering, AutoTokenizer, TrainerCallback, pipeline

import hf_spans
from hf_spans.core.registry import TASK_PACKAGES


@pytest.mark.parametrize("folds", [1, 2])
@pytest.mark.parametrize("task", TASK_PACKAGES)
def test_an_adapter_answers_as_its_merged_weights_do(task, folds, encoder, tmp_path):
    merged, adapter = (
        hf_spans.train(task, labelled(task), arguments(tmp_path / flag, **{flag: True}), encoder=encoder, folds=folds)
        for flag in ("lora", "adapter_only")
    )
    assert_same_results(adapter.pipeline(inputs_for(task)), merged.pipeline(inputs_for(task)))
    whole, part = (load_file(tmp_path / flag / "model.safetensors") for flag in ("lora", "adapter_only"))
    assert not any("lora_" in name for name in whole)
    assert all("lora_" in name for name in part if "encoder.encoder." in name or "embeddings" in name.split("."))
    assert all(weights.any() for name, weights in part.items() if "lora_B" in name)

    base = AutoModel.from_pretrained(encoder).state_dict()
    is_moved = {key: not whole[name].equal(base[key]) for key in base for name in whole if name.endswith(f"r.{key}")}
    assert is_moved["encoder.layer.0.output.dense.weight"]
    assert not is_moved["embeddings.word_embeddings.weight"]
    if folds > 1:
        first, second = (dict(member.encoder.named_parameters()) for member in adapter.pipeline.model.members)
        assert all((first[name] is second[name]) != ("lora_" in name) for name in first)


def test_a_kept_head_trains_beside_the_adapter(tmp_path):
    base = make_encoder(tmp_path / "base", "bpe", auto_class=AutoModelForQuestionAnswering)
    trained = hf_spans.train(TASK, ROWS, arguments(tmp_path / "run", adapter_only=True), encoder=base)
    saved = load_file(tmp_path / "run/model.safetensors")["encoder.qa_outputs.weight"]
    assert not saved.equal(AutoModelForQuestionAnswering.from_pretrained(base).qa_outputs.weight)
    assert hf_spans.SpanExtractionModel.from_pretrained(tmp_path / "run", stride=3).config.stride == 3
    merged = pipeline(TASK, model=trained.pipeline.model.merged(), tokenizer=trained.pipeline.tokenizer)
    assert_same_results(merged(ROWS), trained.pipeline(ROWS))
    again = hf_spans.train(TASK, ROWS, arguments(tmp_path / "again", adapter_only=True), encoder=str(tmp_path / "run"))
    assert again.pipeline.model.config.lora["base"] == str(tmp_path / "run")


def test_a_stopped_run_carries_on_to_the_same_adapter(encoder, tmp_path):
    class Stop(TrainerCallback):
        def on_step_begin(self, args, state, control, **kwargs):
            if state.global_step == 3:
                raise KeyboardInterrupt

    def run(name, *callbacks):
        args = arguments(tmp_path / name, adapter_only=True, num_train_epochs=5, save_steps=2)
        hf_spans.train(CLASSIFYING_TASK, documents(30), args, encoder=encoder, callbacks=callbacks)
        return load_file(tmp_path / name / "model.safetensors")

    with pytest.raises(KeyboardInterrupt):
        run("stopped", Stop())
    torch.testing.assert_close(run("stopped"), run("straight"))


def test_the_trainer_saves_merged_weights_and_can_go_on(encoder, tmp_path):
    model, tokenizer = hf_spans.SpanExtractionModel.from_encoder(encoder), AutoTokenizer.from_pretrained(encoder)
    trainer = hf_spans.SpanTrainer(
        model, arguments(tmp_path, lora=True), train_dataset=ROWS, processing_class=tokenizer
    )
    trainer.train()
    trainer.save_model()
    saved = pipeline(TASK, model=str(tmp_path))
    assert model.config.lora and not saved.model.config.lora
    assert_same_results(saved(ROWS), trainer.predict(ROWS).predictions)


def test_a_base_that_changed_or_is_gone_is_named(encoder, tmp_path):
    base = shutil.copytree(encoder, tmp_path / "base")
    hf_spans.train(TASK, ROWS, arguments(tmp_path / "run", adapter_only=True), encoder=str(base))
    with pytest.raises(ValueError, match="holds the adapter's base"):
        AutoModel.from_pretrained(tmp_path / "run").save_pretrained(base)
    make_encoder(base, "wordpiece", initializer_range=0.1)
    with pytest.raises(LookupError, match="has changed"):
        pipeline(TASK, model=str(tmp_path / "run"))
    shutil.rmtree(base)
    with pytest.raises(LookupError, match="did not load"):
        pipeline(TASK, model=str(tmp_path / "run"))


def test_an_adapter_keeps_to_the_commit_of_its_base(hub, tmp_path):
    trained = hf_spans.train(TASK, ROWS, arguments(tmp_path / "run", adapter_only=True), encoder="them/encoder")
    hub.add("them/encoder", make_encoder(tmp_path / "newer", "wordpiece", initializer_range=0.1))
    loaded = pipeline(TASK, model=str(tmp_path / "run"), model_kwargs={"cache_dir": str(tmp_path / "cache")})
    assert_same_results(loaded(ROWS), trained.pipeline(ROWS))


def test_weights_that_no_checkpoint_holds_get_no_adapter(encoder, tmp_path):
    model = hf_spans.SpanExtractionModel.from_encoder(encoder)
    model.add_lora()
    model.encoder.embeddings.word_embeddings.weight.data[-1] += 1
    with pytest.raises(ValueError, match="would be lost"):
        model.save_pretrained(tmp_path)
    model = hf_spans.SpanExtractionModel.from_encoder(encoder)
    model.encoder.embeddings.word_embeddings.weight.data[-1] += 1
    with pytest.raises(ValueError, match="Save the model"):
        model.add_lora()
    with pytest.raises(ValueError, match="bilstm starts from scratch"):
        hf_spans.train(TASK, ROWS, arguments(tmp_path, lora=True), encoder="bilstm")
