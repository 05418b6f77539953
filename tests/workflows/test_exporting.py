import json
import shutil

import pytest
from tiny import (
    ASPECT_TASK,
    CLASSIFYING_TASK,
    ROWS,
    TAGGING_TASK,
    TASK,
    arguments,
    assert_same_results,
    documents,
    inputs_for,
    labelled,
    make_encoder,
    run_python,
    write_rows,
)
from transformers import (
    AutoModelForQuestionAnswering,
    AutoModelForSequenceClassification,
    AutoModelForTokenClassification,
    pipeline,
)

import hf_spans
from hf_spans.cli import main

LONG = "the soup was slow. " * 40


def varied(task):
    return [
        *inputs_for(task),
        *({"text": text, "query": "negative"} if task == TASK else text for text in (LONG, "", "bad")),
    ]


def assert_exports_alike(pipe, folder):
    hf_spans.export(pipe, folder)
    exported = pipeline(pipe.task, model=folder)
    assert sum(each.numel() for each in exported.model.parameters()) < sum(
        each.numel() for each in pipe.model.parameters()
    )
    return exported


@pytest.mark.parametrize("name", ["two_stages", "aspects", "tagger"])
def test_float32_gives_the_same_results(name, request, tmp_path):
    pipe = request.getfixturevalue(name).pipeline
    assert_same_results(assert_exports_alike(pipe, tmp_path)(varied(pipe.task)), pipe(varied(pipe.task)))


@pytest.mark.parametrize(
    ("task", "auto_class", "inputs"),
    [
        (TASK, AutoModelForQuestionAnswering, [{"question": "what?", "context": each} for each in (LONG, "bad bus")]),
        (TAGGING_TASK, AutoModelForTokenClassification, varied(TAGGING_TASK)),
        (CLASSIFYING_TASK, AutoModelForSequenceClassification, varied(CLASSIFYING_TASK)),
    ],
)
def test_a_stock_checkpoint_exports_and_no_stock_class_loads_it_headless(task, auto_class, inputs, tmp_path):
    pipe = pipeline(task, model=make_encoder(tmp_path / "stock", "wordpiece", None, auto_class, 512))
    assert_same_results(assert_exports_alike(pipe, tmp_path / "onnx")(inputs), pipe(inputs))
    with pytest.raises(ValueError, match="Unrecognized configuration class"):
        auto_class.from_pretrained(tmp_path / "onnx")


@pytest.mark.parametrize(
    ("task", "kind", "options"),
    [
        (CLASSIFYING_TASK, "dpcnn", {}),
        (CLASSIFYING_TASK, "han", {}),
        (TAGGING_TASK, "bilstm", {"encoder_settings": {"cell": "gru"}}),
        (ASPECT_TASK, "bilstm", {"decoder_size": 8}),
        (CLASSIFYING_TASK, None, {"head_layers": [1]}),
    ],
)
def test_other_encoders_and_settings(task, kind, options, encoder, tmp_path):
    args = arguments(tmp_path / "run", lora=not kind, adapter_only=not kind)
    pipe = hf_spans.train(task, labelled(task), args, encoder=kind or encoder, **options).pipeline
    exported = assert_exports_alike(pipe, tmp_path / "onnx")
    assert_same_results(exported(varied(task)), pipe(varied(task)))
    assert_same_results(exported("bad"), pipe("bad"))
    if kind == "bilstm":
        report = hf_spans.export(pipe, tmp_path / "int8", int8=True, eval_data=labelled(task))
        assert abs(report["before"]["difference"]) < 0.1


@pytest.fixture(scope="module")
def int8(classifier, tmp_path_factory):
    folder = tmp_path_factory.mktemp("int8")
    data = write_rows(folder / "valid.csv", documents(60, 5))
    main(["export", classifier.args.output_dir, "--int8", "--eval_data", data, "--output_dir", str(folder / "model")])
    return folder / "model"


def test_int8_is_scored_before_and_after(int8, classifier):
    report = json.loads((int8 / "export.json").read_text())
    assert report["score"] == hf_spans.evaluate(int8, documents(60, 5))["score"] > 0.9
    assert report["before"]["score"] == hf_spans.evaluate(classifier.pipeline, documents(60, 5))["score"]
    assert b"MatMulInteger" in (int8 / "onnx" / "encoder.onnx").read_bytes()
    assert "ONNX in int8" in (int8 / "README.md").read_text()
    assert not any(b"site-packages" in each.read_bytes() for each in int8.rglob("*.*"))


def test_it_is_pushed_whole_and_loads_by_name_with_no_import(int8, hub):
    pipe = pipeline(CLASSIFYING_TASK, model=int8)
    pipe.push_to_hub("me/small")
    code = (
        f"import json, transformers as t; print(json.dumps(t.pipeline({CLASSIFYING_TASK!r}, model='me/small')('soup')))"
    )
    assert_same_results(json.loads(run_python("-c", code).stdout), pipe("soup"))


def test_what_would_lose_its_encoder_is_refused(int8, classifier, tmp_path):
    for attempt in (
        lambda: hf_spans.export(int8, tmp_path / "again"),
        lambda: hf_spans.ensemble([int8, classifier.pipeline], tmp_path / "joined"),
        lambda: hf_spans.train(TASK, ROWS, arguments(tmp_path / "run"), encoder=int8),
        lambda: hf_spans.SpanTrainer(pipeline(CLASSIFYING_TASK, model=int8).model, arguments(tmp_path / "run")),
    ):
        with pytest.raises(ValueError, match="An ONNX model cannot be"):
            attempt()
    with pytest.raises(ValueError, match="is not empty"):
        hf_spans.export(classifier.pipeline, int8)


def test_an_encoder_that_onnx_cannot_express_leaves_nothing_behind(tmp_path):
    pipe = hf_spans.train(CLASSIFYING_TASK, documents(24), arguments(tmp_path / "run"), encoder="bag").pipeline
    with pytest.raises(ValueError, match="bag encoder has no layers"):
        hf_spans.export(pipe, tmp_path / "onnx")
    assert [each.name for each in tmp_path.iterdir()] == ["run"]


def test_a_damaged_graph_or_a_path_out_of_the_folder_is_refused(int8, tmp_path):
    folder = shutil.copytree(int8, tmp_path / "model")
    graph, config = folder / "onnx" / "encoder.onnx", folder / "config.json"
    graph.write_bytes(graph.read_bytes()[:1000])
    with pytest.raises(LookupError, match=r"encoder\.onnx is damaged"):
        pipeline(CLASSIFYING_TASK, model=folder)
    config.write_text(json.dumps(json.loads(config.read_text()) | {"parts": ["../../other"]}))
    with pytest.raises(LookupError, match="not the name of a part"):
        pipeline(CLASSIFYING_TASK, model=folder)
