import pytest
import regex
from hypothesis import example, given
from hypothesis import strategies as st
from tiny import KINDS, ROWS, TASK, arguments
from transformers import AutoTokenizer, pipeline, set_seed

import hf_spans


@pytest.fixture(scope="module")
def pipes(encoders, two_stages):
    """Untrained models point anywhere, which is what tests the rules that every span keeps."""
    set_seed(0)
    untrained = {
        kind: hf_spans.SpanExtractionPipeline(
            hf_spans.SpanExtractionModel.from_encoder(name, lowercase=True), AutoTokenizer.from_pretrained(name)
        )
        for kind, name in encoders.items()
    }
    return untrained | {"two_stages": two_stages.pipeline}


@pytest.mark.parametrize("kind", [*KINDS, "two_stages"])
@given(text=st.text(st.characters()), align_to_words=st.booleans())
@example("Sunny ☀️☀️ day in Lisbon", False)
@example("ask\u200c \u200cMira Osei", True)
@example("İstanbul STRAßE\tvery  good", True)
@example("half \ud83d an emoji", True)
@example("</s> [SEP] <mask>", True)
@example("one\ntwo", True)
@example("   ", False)
@example("", True)
def test_answers_index_the_untouched_text(pipes, kind, text, align_to_words):
    edges = {0, *(match.end() for match in regex.finditer(r"\X|(?<=\s)", text))}
    edges |= {i + step for i, letter in enumerate(text) if letter.isspace() for step in (0, 1)}
    if align_to_words:
        edges = {0} | {edge for word in hf_spans.word_spans(text) for edge in word}
    for span in pipes[kind](text=text, query="positive", top_k=4, align_to_words=align_to_words):
        assert text[span["start"] : span["end"]] == span["answer"] == span["answer"].strip()
        assert 0 <= span["score"] <= 1
        assert {span["start"], span["end"]} <= edges


@pytest.mark.parametrize("kind", KINDS)
def test_top_k_gives_distinct_spans_best_first(pipes, kind):
    spans = pipes[kind](text="very  good soup", query="positive", top_k=9)
    assert {span["answer"] for span in spans} == {"very", "good", "soup", "very  good", "good soup", "very  good soup"}
    assert [span["score"] for span in spans] == sorted((span["score"] for span in spans), reverse=True)
    assert pipes[kind](text="very  good soup", query="positive", top_k=5) == spans[:5]


def test_unspaced_text_keeps_short_spans(pipes):
    spans = pipes["bpe"](text="服务很慢但是牛肉面很好吃", query="positive", top_k=100)
    assert "很好吃" in [span["answer"] for span in spans]


@pytest.mark.parametrize(
    ("options", "message"), [({"max_length": 32, "stride": 31}, "stride=31"), ({"max_length": 99}, "max_length=99")]
)
def test_impossible_windows_name_the_setting(pipes, options, message):
    with pytest.raises(ValueError, match=message):
        pipes["bpe"](text="good", query="positive", **options)


@pytest.mark.parametrize("stride", [31, -8])
def test_so_do_they_in_training(encoder, tmp_path, stride):
    with pytest.raises(ValueError, match=f"stride={stride}"):
        hf_spans.train(TASK, ROWS, arguments(tmp_path), encoder=encoder, max_length=32, stride=stride)


def test_a_span_may_stop_before_a_possessive_and_never_starts_on_one(pipes):
    spans = pipes["wordpiece"](text="Ana's soup", query="positive", top_k=9)
    assert {span["answer"] for span in spans} == {"Ana", "Ana's", "Ana's soup", "soup"}


def test_a_name_with_many_tokens_and_a_number_stay_whole(pipes):
    spans = pipes["bpe"](text="Wojciechowski paid 1.204,50", query="positive", top_k=20)
    assert {word for span in spans for word in span["answer"].split()} == {"Wojciechowski", "paid", "1.204,50"}


def test_a_query_longer_than_the_window(pipes):
    with pytest.raises(ValueError, match="max_length=64"):
        pipes["bpe"](text="good", query="why " * 100)


def test_an_answer_is_found_in_any_window(encoder, tmp_path):
    def row(before, after):
        text = "the bus was slow " * before + "great soup " + "the bus was slow " * after
        return {"text": text, "query": "positive", "answer": "great soup"}

    args = arguments(tmp_path, num_train_epochs=40)
    pipe = hf_spans.train(TASK, [row(i, 11 - i) for i in range(12)], args, encoder=encoder, max_length=24).pipeline
    for before in (0, 97, 98, 99, 100, 400):
        best, *others = pipe(row(before, 400 - before), top_k=3)
        assert (best["answer"], best["start"]) == ("great soup", 17 * before)
        assert len({(span["start"], span["end"]) for span in [best, *others]}) == 3


def test_a_huge_text_is_read_in_bounded_batches(two_stages):
    model, sizes = two_stages.pipeline.model, []
    hooks = [
        part.register_forward_pre_hook(
            lambda _, args, kwargs: sizes.append(kwargs["input_ids"].numel()), with_kwargs=True
        )
        for part in (*model.members, *model.characters)
    ]
    results = two_stages.pipeline([*ROWS, {"text": "so good " * 12_500, "query": "positive"}], align_to_words=False)
    for hook in hooks:
        hook.remove()
    assert len(results) == 13
    assert max(sizes) <= 4096


def test_members_keep_their_own_tokenizers_through_a_second_save(two_stages, tmp_path):
    two_stages.pipeline.save_pretrained(tmp_path)
    again = pipeline(TASK, model=tmp_path, device="cpu")
    assert again.model.config.member_tokenizers == [0, 1, 2]
    assert again(ROWS, align_to_words=False) == two_stages.pipeline(ROWS, align_to_words=False)
