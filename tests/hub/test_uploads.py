import json
import os
from pathlib import Path

import pytest
from hub_stand_in import TOKEN
from huggingface_hub import model_info
from tiny import (
    CLASSIFYING_TASK,
    ROWS,
    TASK,
    arguments,
    assert_same_results,
    documents,
    inputs_for,
    labelled,
    run_python,
    write_rows,
)
from transformers import AutoModel, AutoTokenizer, pipeline

import hf_spans
from hf_spans.cli import main
from hf_spans.core.registry import TASK_PACKAGES

FILES = {"README.md", "config.json", "model.safetensors", "tokenizer.json", "tokenizer_config.json"}
LOAD_BY_NAME = """
import json, sys
from transformers import pipeline
print(json.dumps([pipeline(task, model=name)(inputs) for task, name, inputs in json.loads(sys.argv[1])]))
"""


def test_every_task_is_pushed_and_loads_by_name_from_an_empty_cache_and_then_offline(hub, two_stages, tmp_path):
    calls, expected = [], []
    kinds = {"whole": {}, "adapter": {"adapter_only": True}}
    for task, (kind, flags) in ((task, kind) for task in TASK_PACKAGES for kind in kinds.items()):
        args = arguments(tmp_path / f"{task}-{kind}", push_to_hub=True, **flags)
        trained = hf_spans.train(task, labelled(task), args, encoder="them/encoder")
        assert set(hub.files(f"me/{task}-{kind}")) == FILES
        calls.append((task, f"me/{task}-{kind}", inputs_for(task)))
        expected.append(trained.pipeline(inputs_for(task)))
    two_stages.pipeline.push_to_hub("me/folds")
    calls.append((TASK, "me/folds", inputs_for(TASK)))
    expected.append(two_stages.pipeline(inputs_for(TASK)))
    assert {name.rpartition("/")[2] for name in hub.files("me/folds")} == FILES

    stranger = {name: value for name, value in os.environ.items() if name != "HF_TOKEN"}
    stranger["HF_HOME"] = str(tmp_path / "empty")
    for mode in ({}, {"HF_HUB_OFFLINE": "1"}):
        hub.requests.clear()
        found = run_python("-c", LOAD_BY_NAME, json.dumps(calls), env=stranger | mode).stdout
        assert_same_results(json.loads(found), expected)
        assert bool(hub.requests) != bool(mode)


def test_a_model_and_a_trainer_push_all_that_is_needed_and_nothing_beside_them(hub, encoder, one_stage, tmp_path):
    AutoModel.from_pretrained(one_stage.args.output_dir).push_to_hub("me/model")
    (tmp_path / "private.csv").write_text("secret")
    args = arguments(tmp_path, push_to_hub=True, hub_model_id="me/trainer", save_steps=1)
    model, tokenizer = hf_spans.SpanExtractionModel.from_encoder(encoder), AutoTokenizer.from_pretrained(encoder)
    trainer = hf_spans.SpanTrainer(model, args, train_dataset=ROWS, processing_class=tokenizer)
    trainer.train()
    assert not hub.files("me/trainer")
    trainer.save_model()
    for name in ("me/model", "me/trainer"):
        assert set(hub.files(name)) == FILES
        sent = b"".join(hub.files(name).values())
        assert ROWS[0]["text"].encode() not in sent
        assert encoder.encode() not in sent
        assert f'model="{name}"'.encode() in sent
    assert_same_results(pipeline(TASK, model="me/model")(ROWS), one_stage.pipeline(ROWS))


def test_private_repositories_and_revisions(hub, one_stage, two_stages, monkeypatch):
    first = two_stages.pipeline.push_to_hub("me/kept", private=True).oid
    one_stage.pipeline.push_to_hub("me/kept", revision="small")
    assert set(hub.files("me/kept", "small")) == FILES  # The folds' other tokenizers are gone.
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(OSError, match="me/kept"):
        pipeline(TASK, model="me/kept")
    for revision, trained in ((first, two_stages), ("small", one_stage)):
        loaded = pipeline(TASK, model="me/kept", revision=revision, token=TOKEN)
        assert_same_results(loaded(ROWS), trained.pipeline(ROWS))


def test_a_private_push_refuses_a_public_repository(hub, one_stage):
    before = hub.files("them/encoder")
    with pytest.raises(OSError, match="exists and is public"):
        one_stage.pipeline.push_to_hub("them/encoder", private=True)
    assert hub.files("them/encoder") is before


@pytest.mark.parametrize(("token", "message"), [("", "hf auth login"), ("hf_wrong", "Cannot open the repository")])
def test_a_bad_token_is_reported_before_training(hub, encoder, tmp_path, monkeypatch, token, message):
    monkeypatch.setenv("HF_TOKEN", token)
    with pytest.raises(OSError, match=message):
        hf_spans.train(TASK, ROWS, arguments(tmp_path / "run", push_to_hub=True), encoder=encoder)
    assert not (tmp_path / "run").exists()


def test_a_failed_upload_keeps_the_model_and_the_same_command_retries(hub, encoder, tmp_path):
    files = ["--data", write_rows(tmp_path / "train.csv"), "--output_dir", str(tmp_path / "run")]
    command = ["train", TASK, *files, "--encoder", encoder, "--max_steps", "2", "--push_to_hub"]
    hub.refuses_commits = True
    with pytest.raises(SystemExit, match="hf-spans push"):
        main(command)
    saved = (tmp_path / "run/model.safetensors").stat().st_mtime_ns
    hub.refuses_commits = False
    main(command)
    assert (tmp_path / "run/model.safetensors").stat().st_mtime_ns == saved
    assert_same_results(pipeline(TASK, model="me/run")(ROWS), pipeline(TASK, model=str(tmp_path / "run"))(ROWS))


def test_an_adapter_on_a_local_base_is_not_pushed(hub, encoder, tmp_path):
    with pytest.raises(ValueError, match="folder on this machine"):
        hf_spans.train(TASK, ROWS, arguments(tmp_path, adapter_only=True, push_to_hub=True), encoder=encoder)


@pytest.fixture
def dataset(hub, tmp_path):
    (tmp_path / "dataset").mkdir()
    for split, rows in (("train", documents(60)), ("validation", documents(20, 1))):
        write_rows(tmp_path / f"dataset/{split}.csv", rows)
    hub.add("them/topics", tmp_path / "dataset", "datasets")
    return "them/topics"


def test_a_hub_dataset_gives_each_purpose_its_split_and_is_named_in_the_card(dataset, encoder, tmp_path):
    trained = hf_spans.train(CLASSIFYING_TASK, dataset, arguments(tmp_path / "run"), eval_data=dataset, encoder=encoder)
    assert (trained.metrics["data"]["rows"], trained.metrics["splits"]["eval_data"]["rows"]) == (60, 20)
    assert f"datasets:\n- {dataset}" in Path(tmp_path, "run/README.md").read_text()
    assert len(hf_spans.predict(trained.pipeline, f"{dataset}:train[:7]")) == 7
    with pytest.raises(hf_spans.DataError, match="has the splits train, validation"):
        hf_spans.predict(trained.pipeline, dataset)


def test_a_url_is_read_as_its_file_and_its_signature_is_not_repeated(hub, dataset):
    folder = f"{hub.url}/datasets/{dataset}/resolve/main"
    assert hf_spans.read_table(f"{folder}/train.csv?key=secret").frame.to_dict("records") == documents(60)
    with pytest.raises(hf_spans.DataError, match=r"none\.csv could not be downloaded") as error:
        hf_spans.read_table(f"{folder}/none.csv?key=secret")
    assert "secret" not in str(error.value)


def test_a_mistyped_path_is_not_sent_to_the_hub(hub, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "data").mkdir()
    for name in ("data/trian", "other/train.csv", "trian"):
        with pytest.raises(hf_spans.DataError, match="does not exist"):
            hf_spans.read_table(name)
    assert not hub.requests


def test_a_saved_folder_is_pushed_by_a_command(hub, one_stage):
    main(["push", one_stage.args.output_dir, "me/later", "--private"])
    assert set(hub.files("me/later")) == FILES and model_info("me/later").private
    assert_same_results(pipeline(TASK, model="me/later")(ROWS), one_stage.pipeline(ROWS))
