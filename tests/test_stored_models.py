"""Tiny models as each format version saved them. They must load, and answer the same, in every later release.

Never write a version's folder again. For a new version, `python tests/test_stored_models.py` adds its own.
"""

import json
import tempfile
from functools import partial
from pathlib import Path
from unittest.mock import patch

import pytest
from tiny import (
    ASPECT_TASK,
    CLASSIFYING_TASK,
    PAIRS,
    TAGGING_TASK,
    TASK,
    arguments,
    assert_same_results,
    inputs_for,
    labelled,
    make_encoder,
)
from transformers import AutoModelForQuestionAnswering, pipeline

import hf_spans
from hf_spans.core.configuration import FORMAT_VERSION
from hf_spans.core.registry import TASK_PACKAGES

STORED = Path(__file__).parent / "stored"
MODELS = sorted(path.parent for path in STORED.glob("*/*/expected.json"))


@pytest.mark.parametrize("folder", MODELS, ids=lambda folder: f"{folder.parent.name}-{folder.name}")
def test_it_loads_and_answers_as_it_did(folder, monkeypatch):
    monkeypatch.chdir(folder.parent)  # The adapter's base is there.
    task, inputs, options, results = json.loads((folder / "expected.json").read_text(encoding="utf-8")).values()
    assert_same_results(pipeline(task, model=folder)(inputs, **options), results)


def test_every_version_has_a_model_of_every_task():
    for version in range(1, FORMAT_VERSION + 1):
        files = (STORED / f"format_{version}").glob("*/expected.json")
        assert {json.loads(each.read_text(encoding="utf-8"))["task"] for each in files} == set(TASK_PACKAGES)


def store(root, scratch):
    small = {"hidden_size": 8, "intermediate_size": 8}
    base, other = (
        make_encoder(root / "base", "wordpiece", **small),
        make_encoder(scratch / "other", "sentencepiece", **small),
    )
    asking = make_encoder(scratch / "asking", "wordpiece", None, AutoModelForQuestionAnswering, **small)
    sizes = {
        "bag": {"buckets": 50},
        "cnn": {"filters": 2},
        "dpcnn": {"hidden_size": 4},
        "han": {"lstm_size": 2},
        "mlstm": {"hidden_size": 4},
    }
    spelled = {"embedding_size": 2, "lstm_size": 4, "character_size": 4}
    runs = {
        "spans": (TASK, {"encoder": base, "lowercase": True}),
        "kept_head": (TASK, {"encoder": asking}),
        "pairs": (TASK, {"encoder": base, "head": "bilstm", "lstm_size": 4}),
        "two_stages": (TASK, {"encoder": [base, other], "folds": 2}),
        "aspects": (ASPECT_TASK, {"encoder": base, "decoder_size": 4}),
        "tags": (TAGGING_TASK, {"encoder": "bilstm", "head": "crf", "encoder_settings": spelled}),
        "adapter": (TAGGING_TASK, {"encoder": base}),
        "classes": (CLASSIFYING_TASK, {"encoder": base, "head": "hierarchical", "bags": 2}),
        **{
            name: (CLASSIFYING_TASK, {"encoder": name, "encoder_settings": own | {"embedding_size": 4}})
            for name, own in sizes.items()
        },
    }
    for name, (task, options) in runs.items():
        args = arguments(scratch / name, num_train_epochs=8, adapter_only=name == "adapter")
        pipe = hf_spans.train(task, PAIRS if name == "pairs" else labelled(task), args, **options).pipeline
        pipe.save_pretrained(root / name)
        keep(
            root / name,
            task,
            PAIRS[-2:] if name == "pairs" else inputs_for(task),
            {"align_to_words": False} if name == "two_stages" else {},
        )
    hf_spans.export(root / "spans", root / "onnx")
    keep(root / "onnx", TASK, inputs_for(TASK), {})
    config = root / "adapter" / "config.json"
    config.write_text(config.read_text().replace(base, "base"))


def keep(folder, task, inputs, options):
    expected = {
        "task": task,
        "inputs": inputs,
        "options": options,
        "results": pipeline(task, model=folder)(inputs, **options),
    }
    (folder / "expected.json").write_text(json.dumps(expected) + "\n")
    (folder / "README.md").unlink()


if __name__ == "__main__":
    (new := STORED.resolve() / f"format_{FORMAT_VERSION}").mkdir()
    small_stage_two = partial(hf_spans.CharacterSpanConfig, embedding_size=4, channels=[8, 8], dense_size=8)
    with (
        tempfile.TemporaryDirectory() as name,
        patch("hf_spans.tasks.extraction.training.CharacterSpanConfig", small_stage_two),
    ):
        store(new, Path(name))
