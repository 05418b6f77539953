"""Two texts at once, under each head."""

import pytest
from tiny import PAIRS, TASK, arguments
from transformers import AutoTokenizer

import hf_spans
from hf_spans import SpanExtractionModel

EXPECTED = [(["great soup"], ["soup was lovely"]), (["view", "lovely"], ["hate"]), (["rude host"], ["host", "good"])]


@pytest.fixture(scope="module", params=["linear", "cnn", "bilstm"])
def pipe(request, encoder, tmp_path_factory):
    args = arguments(tmp_path_factory.mktemp("pairs"), num_train_epochs=150)
    return hf_spans.train(TASK, PAIRS, args, encoder=encoder, head=request.param, lstm_size=16, dense_size=16).pipeline


def pieces(row, result):
    return tuple([row[name][start:end] for start, end in result[name]["pieces"]] for name in "qr")


def test_it_learns_the_commonest_reference_and_its_pieces(pipe):
    assert list(map(pieces, PAIRS[2:], pipe(PAIRS[2:]))) == EXPECTED
    assert pipe(PAIRS[-1])["r"]["answer"] == "host"
    report = hf_spans.evaluate(pipe, PAIRS)
    assert (report["metric"], report["score"], report["rows"]) == ("lcs_overlap", 1, 3)


def test_the_literal_quotes_make_no_difference(pipe):
    bare = {name: PAIRS[-1][name].strip('"') for name in "qrs"}
    quoted, found = pipe(PAIRS[-1]), pipe(**bare)
    assert pieces(bare, found) == EXPECTED[-1]
    assert found["q"]["score"] == pytest.approx(quoted["q"]["score"])


@pytest.mark.parametrize(("q", "r"), [(1, 60), (60, 1), (60, 25), (0, 60), (1, 0), (0, 0)])
def test_each_answer_stays_in_its_own_text_at_any_length(pipe, q, r):
    row = {"q": "rude host " * q, "r": "very good " * r, "s": "AGREE"}
    for name, spans in pipe(row, top_k=3).items():
        assert all(row[name][span["start"] : span["end"]] == span["answer"] for span in spans)
        assert all(bool(span["answer"]) == bool(row[name]) for span in spans)
    (output,) = pipe.outputs(hf_spans.load_rows(TASK, [row], "predict", like=pipe.settings).rows)
    assert [(each.edges[0] > 0).sum() for each in output.stage_one] == [2 * q, 2 * r]


def test_batching_changes_nothing(pipe):
    short = {"q": "bad", "r": "good", "s": "AGREE"}
    alone, (batched, _) = pipe(short), pipe([short, short | {"q": "slow " * 300}])
    assert alone == {
        name: found | {"score": pytest.approx(found["score"], abs=1e-5)} for name, found in batched.items()
    }


def test_every_parameter_gets_a_gradient(pipe):
    processor = pipe.model.processor(pipe.tokenizer)
    pipe.model(**processor.collate(processor.windows(hf_spans.load_rows(TASK, PAIRS).rows))).loss.backward()
    assert all(each.grad.any() or name.endswith("key.bias") for name, each in pipe.model.named_parameters())


def test_predict_gives_each_text_its_columns(pipe, tmp_path):
    for name in ("out.csv", "out.csv", "out.parquet"):
        hf_spans.predict(pipe, PAIRS[-1:], tmp_path / name)
        frame = hf_spans.predict(pipe, PAIRS[-1:])
    assert frame.loc[0, ["q_answer", "r_pieces"]].tolist() == ["rude host", [[5, 9], [19, 23]]]


def test_the_encoder_reads_the_stance_before_the_response_and_an_id_once(encoder):
    tokenizer = AutoTokenizer.from_pretrained(encoder)
    processor = SpanExtractionModel.from_encoder(encoder, texts=2, quoted_texts=True).processor(tokenizer)
    (window,) = processor.windows(hf_spans.load_rows(TASK, PAIRS[:3]).rows)
    expected = tokenizer("great soup but awful bread", "AGREE: the soup was lovely", return_token_type_ids=True)
    assert (window["input_ids"], window["token_type_ids"]) == (expected["input_ids"], expected["token_type_ids"])
    assert len(window["start_positions"]) == 3 * 2


def test_a_model_for_one_text_says_how_to_build_one_for_two(encoder, tmp_path):
    model, tokenizer = SpanExtractionModel.from_encoder(encoder), AutoTokenizer.from_pretrained(encoder)
    with pytest.raises(ValueError, match=r"from_encoder\(name, texts=2\)"):
        hf_spans.SpanTrainer(model, arguments(tmp_path), train_dataset=PAIRS, processing_class=tokenizer)


def test_folds_are_split_by_id_and_saved_as_one_model(encoder, tmp_path):
    rows = PAIRS + [row | {"q": row["q"][:-1] + ' !"'} for row in PAIRS]
    trained = hf_spans.train(TASK, rows, arguments(tmp_path), encoder=encoder, folds=3)
    held_out = hf_spans.read_table(tmp_path / "out_of_fold.jsonl").frame
    assert (len(held_out), len(held_out.groupby(["id", "fold"]))) == (6, 3)
    assert list(trained.pipeline(PAIRS[0])) == ["q", "r"]
