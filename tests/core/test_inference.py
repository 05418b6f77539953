import pytest
import torch
from transformers import AutoTokenizer

from hf_spans import SpanExtractionModel
from hf_spans.core.batching import pad_batch
from hf_spans.core.inference import batch_outputs, by_text


@pytest.mark.parametrize(("averages", "shared"), [(False, [5, 2]), (True, [3, 4])])
def test_a_token_that_two_windows_read(encoder, averages, shared):
    model = SpanExtractionModel.from_encoder(encoder, max_length=8, stride=2)
    processor = model.processor(AutoTokenizer.from_pretrained(encoder))

    def positions(input_ids, **batch):
        return (torch.arange(input_ids.shape[1]).expand_as(input_ids)[..., None],)

    rows = processor.encode([{"text": "bad " * 8}])
    (found,) = by_text(rows, processor.run(positions, rows[0].inputs, model, None), averages)
    assert found[:, 0].tolist() == [1, 2, 3, 4, *shared, 3, 4]


def run_with_room_for(tokens, lengths):
    refused = []

    def first_ids(input_ids, attention_mask):
        if input_ids.numel() > tokens:
            refused.append(input_ids.numel())
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return (input_ids[:, 0],)

    inputs = [{"input_ids": [i] * length} for i, length in enumerate(lengths)]
    return batch_outputs(first_ids, inputs, lambda own: pad_batch(own, {}), torch.device("cpu"), None), refused


def test_batches_shrink_when_memory_runs_out_and_stay_small():
    outputs, refused = run_with_room_for(100, [10 + i % 7 for i in range(500)])
    assert [first for (first,) in outputs] == list(range(500))
    assert refused == [1024, 512, 256, 128]


def test_one_text_that_does_not_fit_is_named():
    with pytest.raises(MemoryError, match="one text of 200 tokens"):
        run_with_room_for(100, [10, 200])
