import pytest
from datasets import Dataset
from tiny import KINDS, ROWS
from transformers import AutoTokenizer

from hf_spans import DataError, SpanExtractionModel, SpanExtractionProcessor
from hf_spans.tasks.extraction.loss import ELSEWHERE


def processor_for(encoder, **settings):
    config = SpanExtractionModel.from_encoder(encoder, **settings).config
    return SpanExtractionProcessor(AutoTokenizer.from_pretrained(encoder), config)


@pytest.mark.parametrize("kind", KINDS)
def test_positions_mark_the_answers_tokens(encoders, kind):
    processor = processor_for(encoders[kind], lowercase=True)
    rows = [*ROWS, {**ROWS[0], "text": "İİ  GREAT  soup", "selected_text": "GREAT"}]
    dataset = Dataset.from_list([*rows, {**ROWS[0], "text": ""}])
    windows = dataset.map(processor, batched=True, remove_columns=dataset.column_names)
    encoded = processor.encode([{"text": row["text"], "query": row["sentiment"]} for row in rows])
    for row, window, (_, (placed,)) in zip(rows, windows, encoded, strict=True):
        first, last = (
            placed.offsets[window[name][0] - placed.leads[0]] for name in ("start_positions", "end_positions")
        )
        assert row["text"][first[0] : last[1]] == row["selected_text"]


def test_a_window_is_what_the_tokenizer_makes_of_the_pair(encoder):
    expected = AutoTokenizer.from_pretrained(encoder)("positive", "great soup", return_token_type_ids=True)
    (window,) = processor_for(encoder).encode([{"text": "great soup", "query": "positive"}])[0].inputs
    assert window == {
        "input_ids": expected["input_ids"],
        "token_type_ids": expected["token_type_ids"],
        "text_mask": [int(sequence == 1) for sequence in expected.sequence_ids()],
    }


def test_special_tokens_in_a_text_stay_text(encoder):
    (window,) = processor_for(encoder).encode([{"text": "[SEP] <mask>", "query": "positive"}])[0].inputs
    assert (window["input_ids"].count(2), window["input_ids"].count(4)) == (2, 0)


def test_windows_without_the_answer_point_elsewhere(encoder):
    windows = processor_for(encoder)({"text": ["slow " * 100 + "great"], "query": ["positive"], "answer": ["great"]})
    *without, with_answer = windows["start_positions"]
    assert without == [[ELSEWHERE]] * len(without) != [] and with_answer[0] > 0


def test_an_answer_outside_its_text(encoder):
    with pytest.raises(DataError, match="row 0: 'answer' is not in its text"):
        processor_for(encoder)({"text": ["great"], "query": ["positive"], "answer": ["bad"]})
