"""What must hold for every registered model. A new model needs an entry in the `cases` fixture."""

import inspect
import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file
from tiny import (
    ASPECT_TASK,
    CLASSIFYING_TASK,
    ROWS,
    TAGGING_TASK,
    TASK,
    arguments,
    documents,
    reviews,
    run_python,
    sentences,
)
from transformers import AutoConfig, AutoModel, AutoTokenizer, set_seed

import hf_spans
from hf_spans.core.registry import TASK_PACKAGES, get_task, task_of
from hf_spans.tasks.extraction.characters import alphabet_of, with_boundaries
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.ranking import Search

MODELS = [model for name in TASK_PACKAGES for model in get_task(name).models]
every_model = pytest.mark.parametrize("model_class", MODELS, ids=lambda model: model.__name__)


def with_flat_boundaries(rows):
    flat = [np.full(len(row["text"]), 1 / len(row["text"])) for row in rows]
    return [row | {"start_probabilities": p, "end_probabilities": p} for row, p in zip(rows, flat, strict=True)]


EXAMPLES = hf_spans.load_rows(TASK, ROWS)
TRAINING_ROWS = with_flat_boundaries(EXAMPLES.rows)

REVIEWS = hf_spans.load_rows(ASPECT_TASK, reviews(12), labels=["-2", "-1", "1"])
REVIEW_ROWS = REVIEWS.rows
SENTENCES = hf_spans.load_rows(TAGGING_TASK, sentences(12))
DOCUMENTS = hf_spans.load_rows(CLASSIFYING_TASK, documents(12))


@dataclass
class Case:
    model: Any
    tokenizer: Any
    parts: list  # The (model, tokenizer) pairs inside it that are trained, each on its own.

    @property
    def rows(self):
        return {ASPECT_TASK: REVIEW_ROWS, TAGGING_TASK: SENTENCES.rows, CLASSIFYING_TASK: DOCUMENTS.rows}.get(
            task_of(self.model).name, TRAINING_ROWS
        )


def trained(model, tokenizer, folder, rows=TRAINING_ROWS):
    trainer = hf_spans.SpanTrainer(
        model,
        arguments(folder, num_train_epochs=150),
        train_dataset=replace(EXAMPLES, rows=rows),
        processing_class=tokenizer,
    )
    trainer.train()
    return Case(model.eval(), tokenizer, [(model, tokenizer)])


@pytest.fixture(scope="module")
def cases(encoders, tmp_path_factory):
    set_seed(0)
    members = [
        trained(hf_spans.SpanExtractionModel.from_encoder(name), AutoTokenizer.from_pretrained(name), folder)
        for name, folder in [(encoders[kind], tmp_path_factory.mktemp("member")) for kind in ("wordpiece", "bpe")]
    ]
    config = hf_spans.CharacterSpanConfig(
        alphabet=alphabet_of(row["text"] for row in ROWS), labels=["negative", "positive"], channels=[16, 32, 32, 64]
    )
    characters = trained(hf_spans.CharacterSpanModel(config), None, tmp_path_factory.mktemp("characters"))
    stage_one = members[0].model.processor(members[0].tokenizer).readings(members[0].model, TRAINING_ROWS)
    refined = with_boundaries(TRAINING_ROWS, stage_one)
    stage_two = trained(hf_spans.CharacterSpanModel(config), None, tmp_path_factory.mktemp("stage_two"), refined)
    both = hf_spans.TwoStageSpanModel.from_stages(
        [case.model for case in members], [case.tokenizer for case in members], [stage_two.model]
    )
    parts = [part for case in (*members, stage_two) for part in case.parts]
    scratch = tmp_path_factory.mktemp("bilstm")
    hf_spans.new_encoder("bilstm", [row["text"] for row in REVIEW_ROWS], scratch, embedding_size=16, lstm_size=8)
    judges = [
        trained(
            *get_task(ASPECT_TASK).build(str(name), REVIEWS, head=head, decoder_size=16, max_length=32),
            tmp_path_factory.mktemp("judge"),
            REVIEW_ROWS,
        )
        for name, head in [(scratch, "decoder"), (encoders["bpe"], "plain")]
    ]
    jury = hf_spans.AspectSentimentEnsembleModel.from_members(*zip(*(case.parts[0] for case in judges), strict=True))
    spelled = tmp_path_factory.mktemp("spelled")
    sizes = {"embedding_size": 16, "lstm_size": 8, "character_size": 8}
    hf_spans.new_encoder("bilstm", [row["text"] for row in SENTENCES.rows], spelled, cell="gru", layers=2, **sizes)
    taggers = [
        trained(
            *get_task(TAGGING_TASK).build(name, SENTENCES, head=head), tmp_path_factory.mktemp("tagger"), SENTENCES.rows
        )
        for name, head in [(str(spelled), "crf"), (encoders["sentencepiece"], "softmax")]
    ]
    panel = hf_spans.SpanTaggingEnsembleModel.from_members(*zip(*(case.parts[0] for case in taggers), strict=True))
    sorters = [
        trained(
            *get_task(CLASSIFYING_TASK).build(name, DOCUMENTS, head=head, long_text="mean"),
            tmp_path_factory.mktemp("sorter"),
            DOCUMENTS.rows,
        )
        for name, head in [(encoders["wordpiece"], "hierarchical"), (encoders["bpe"], "softmax")]
    ]
    vote = hf_spans.DocumentClassificationEnsembleModel.from_members(
        *zip(*(case.parts[0] for case in sorters), strict=True)
    )
    ensembles = (
        Case(vote, sorters[0].tokenizer, sorters[0].parts + sorters[1].parts),
        Case(panel, taggers[0].tokenizer, taggers[0].parts + taggers[1].parts),
        Case(both, members[0].tokenizer, parts),
        Case(jury, judges[0].tokenizer, judges[0].parts + judges[1].parts),
    )
    return {type(case.model): case for case in (members[0], characters, judges[0], taggers[0], sorters[0], *ensembles)}


def outputs(model, tokenizer, rows):
    """A model's best spans, or its verdicts, for each row. This source also runs in a new process."""
    if model.config.targets:
        verdicts = hf_spans.AspectSentimentPipeline(model, tokenizer, device="cpu")([row["text"] for row in rows])
        return [list(each.values()) for each in verdicts]
    if "classifier" in model.config.model_type:
        return hf_spans.DocumentClassificationPipeline(model, tokenizer, device="cpu")(
            [row["text"] for row in rows], top_k=2
        )
    if "tagger" in model.config.model_type:
        return hf_spans.SpanTaggingPipeline(model, tokenizer, device="cpu")([row["text"] for row in rows])
    if model.config.model_type == "hf_spans_two_stage":
        pipe = hf_spans.SpanExtractionPipeline(model, tokenizer, device="cpu")
        return [*zip(pipe(rows), pipe(rows, align_to_words=False), strict=True)]
    boundaries = model.processor(tokenizer).readings(model, rows)
    return best_spans([row["text"] for row in rows], [each for (each,) in boundaries], Search())


def assert_same(found, expected):
    for these, those in zip(found, expected, strict=True):
        for this, that in zip(these, those, strict=True):
            assert this == {**that, "score": pytest.approx(that["score"], abs=1e-5)}


@every_model
def test_overfits_a_few_rows(cases, model_class):
    case = cases[model_class]
    found = outputs(case.model, case.tokenizer, case.rows)
    if case.model.config.targets:
        assert [[each["label"] for each in own] for own in found] == [
            list(row["aspects"].values()) for row in case.rows
        ]
    elif case.rows is DOCUMENTS.rows:
        assert [[own[0]["label"]] for own in found] == [row["label"] for row in case.rows]
    elif case.rows is SENTENCES.rows:
        spans = [[(each["start"], each["end"], each["label"]) for each in own] for own in found]
        assert spans == [row["spans"] for row in case.rows]
    else:
        assert [{span["answer"] for span in spans} for spans in found] == [{row["selected_text"]} for row in ROWS]


@every_model
def test_every_parameter_gets_a_gradient(cases, model_class):
    case = cases[model_class]
    case.model.zero_grad()
    for part, tokenizer in case.parts:
        processor = part.processor(tokenizer)
        part(**processor.collate(processor.windows(case.rows))).loss.backward()
    # Attention is blind to a key's bias, so that gradient exists but may be zero.
    lacking = [
        name
        for name, parameter in case.model.named_parameters()
        if parameter.grad is None or not (parameter.grad.any() or name.endswith("key.bias"))
    ]
    assert lacking == []


@every_model
def test_batching_changes_nothing(cases, model_class):
    case = cases[model_class]
    rows = with_flat_boundaries(
        [{"text": text, "query": "negative"} for text in ("bad", "nice room, rude host", "the soup was slow " * 75)]
    )
    alone = [outputs(case.model, case.tokenizer, [row])[0] for row in rows]
    assert_same(outputs(case.model, case.tokenizer, rows), alone)


RELOAD = """
import json, sys
from pathlib import Path
from transformers import AutoConfig, AutoModel, AutoTokenizer
folders = [Path(name) for name in sys.argv[2:]]
models = [AutoModel.from_pretrained(folder) for folder in folders]
import hf_spans
from hf_spans.tasks.extraction.decoding import best_spans
from hf_spans.tasks.extraction.ranking import Search
{outputs}
for folder, model in zip(folders, models):
    tokenizer = AutoTokenizer.from_pretrained(folder) if (folder / "tokenizer.json").exists() else None
    (folder / "outputs.json").write_text(json.dumps(outputs(model, tokenizer, json.loads(sys.argv[1]))))
"""


@pytest.fixture(scope="module")
def saved(cases, tmp_path_factory):
    folders = {model_class: tmp_path_factory.mktemp("saved") for model_class in cases}
    for model_class, case in cases.items():
        case.model.save_pretrained(folders[model_class])
        if case.tokenizer is not None:
            case.tokenizer.save_pretrained(folders[model_class])
    rows = json.dumps(TRAINING_ROWS, default=np.ndarray.tolist)
    run_python("-c", RELOAD.format(outputs=inspect.getsource(outputs)), rows, *folders.values())
    return folders


@every_model
def test_reloads_in_a_new_process_to_the_same_outputs(cases, saved, model_class):
    case = cases[model_class]
    reloaded = json.loads((saved[model_class] / "outputs.json").read_text())
    assert_same(reloaded, outputs(case.model, case.tokenizer, TRAINING_ROWS))


@every_model
def test_loads_through_the_tasks_auto_class_in_the_dtype_asked_for(saved, model_class):
    model = task_of(AutoConfig.from_pretrained(saved[model_class])).auto_model.from_pretrained(
        saved[model_class], dtype=torch.bfloat16
    )
    assert type(model) is model_class
    assert {parameter.dtype for parameter in model.parameters()} == {torch.bfloat16}


@every_model
def test_missing_weights_are_refused(cases, model_class, tmp_path):
    cases[model_class].model.save_pretrained(tmp_path)
    weights = load_file(tmp_path / "model.safetensors")
    save_file({name: each for name, each in weights.items() if "head." not in name}, tmp_path / "model.safetensors")
    with pytest.raises(LookupError, match=r"lacks the weights .*head"):
        AutoModel.from_pretrained(tmp_path)


@every_model
def test_a_newer_format_is_refused(cases, model_class, tmp_path):
    cases[model_class].model.save_pretrained(tmp_path)
    config = json.loads((tmp_path / "config.json").read_text())
    assert config["format_version"] == 1
    (tmp_path / "config.json").write_text(json.dumps(config | {"format_version": 2}))
    with pytest.raises(ValueError, match="Upgrade hf_spans"):
        AutoModel.from_pretrained(tmp_path)
