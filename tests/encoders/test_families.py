"""What must hold for every encoder that starts from scratch."""

import pytest
import torch
from tiny import CLASSIFYING_TASK, TAGGING_TASK, arguments, documents, run_python, sentences, write_rows
from transformers import AutoModel, AutoTokenizer, pipeline

import hf_spans
from hf_spans.encoders.creation import ENCODERS

SMALL = {
    "bag": {"buckets": 500},
    "cnn": {"filters": 8, "widths": [2, 3]},
    "dpcnn": {"hidden_size": 16, "blocks": 3},
    "bilstm": {"lstm_size": 16, "both_ways": False},
    "han": {"lstm_size": 16},
    "mlstm": {"hidden_size": 32},
}


@pytest.fixture(scope="module", params=ENCODERS)
def trained(request, tmp_path_factory):
    args = arguments(
        tmp_path_factory.mktemp("family"), max_steps=70, learning_rate=0.2 if request.param == "bag" else 2e-2
    )
    settings = SMALL[request.param] | {"embedding_size": 16}
    return hf_spans.train(
        CLASSIFYING_TASK, documents(200), args, encoder=request.param, encoder_settings=settings, pooling="max"
    )


def test_it_learns_and_reloads(trained):
    assert hf_spans.evaluate(trained.args.output_dir, documents(40, 1))["score"] > 0.9


def test_a_result_does_not_depend_on_its_batch(trained):
    texts = ["bus", "the rain. so so", "zzqx 😀", "the soup was so. " * 40, "...", "", "[SEP]"]
    pipe = pipeline(CLASSIFYING_TASK, model=trained.args.output_dir)
    for text, together in zip(texts, pipe(texts, features=True), strict=True):
        assert together["features"] == pytest.approx(pipe(text, features=True)["features"], abs=1e-5)


def test_every_parameter_of_the_encoder_gets_a_gradient(trained):
    model = AutoModel.from_pretrained(trained.args.output_dir)
    processor = model.processor(trained.pipeline.tokenizer)
    model(
        **processor.collate(processor.windows(hf_spans.load_rows(CLASSIFYING_TASK, documents(8)).rows))
    ).loss.backward()
    # One layer has no other to be mixed with.
    lacking = [name for name, each in model.encoder.named_parameters() if not each.grad.to_dense().any()]
    assert set(lacking) <= {"mix.log_shares"}


def test_only_hierarchical_attention_gives_evidence(trained):
    text = "the was so. I like  snow very. and and"
    result = trained.pipeline(text)
    assert ("evidence" in result) == (trained.pipeline.model.encoder.config.model_type == "hf_spans_han")
    if evidence := result.get("evidence"):
        assert sorted(each["text"] for each in evidence) == ["I like  snow very.", "and and", "the was so."]
        assert sum(each["weight"] for each in evidence) == pytest.approx(1)
        spans = [span for each in evidence for span in (each, *each["words"])]
        assert all(text[span["start"] : span["end"]] == span["text"] for span in spans)


def test_a_task_that_needs_token_vectors_refuses_a_bag(tmp_path):
    with pytest.raises(ValueError, match="one vector a text"):
        hf_spans.train(TAGGING_TASK, sentences(9), arguments(tmp_path), encoder="bag", encoder_settings=SMALL["bag"])


@pytest.mark.parametrize(
    ("settings", "is_alike"),
    [({"word_ngrams": 1, "longest_piece": 0}, True), ({"longest_piece": 0}, False), ({"word_ngrams": 1}, False)],
)
def test_a_bag_knows_order_only_by_its_ngrams_and_has_sparse_gradients(tmp_path, settings, is_alike):
    hf_spans.new_encoder("bag", ["dog bites man"] * 2, tmp_path, buckets=5000, embedding_size=4, **settings)
    model, tokenizer = AutoModel.from_pretrained(tmp_path), AutoTokenizer.from_pretrained(tmp_path)
    vectors = model(**tokenizer(["dog bites man", "man bites DOG"], return_tensors="pt")).last_hidden_state
    assert torch.allclose(*vectors, atol=1e-7) == is_alike
    vectors.sum().backward()
    assert model.embed_tokens.weight.grad.is_sparse


def test_two_processes_train_from_scratch_on_texts_of_any_length(tmp_path):
    rows = documents(130)
    rows[0]["text"] = "so " * 2000 + rows[0]["text"]  # One process takes this step in parts, and the other whole.
    command = [
        "train",
        CLASSIFYING_TASK,
        "--data",
        write_rows(tmp_path / "a.csv", rows),
        "--output_dir",
        tmp_path / "run",
    ]
    flags = [
        "--encoder",
        "bag",
        "--encoder_settings",
        "buckets=500",
        "--max_steps",
        30,
        "--per_device_train_batch_size",
        16,
    ]
    (tmp_path / "main.py").write_text("from hf_spans.cli import main\nmain()")
    launch = ["-m", "torch.distributed.run", "--standalone", "--local_addr", "127.0.0.1", "--nproc_per_node", 2]
    run_python(*launch, tmp_path / "main.py", *command, *flags)
    assert hf_spans.evaluate(tmp_path / "run", documents(40, 1))["score"] > 0.9
