import pytest
import torch
from transformers import AutoTokenizer

from hf_spans import SpanExtractionModel
from hf_spans.core.inference import token_outputs


@pytest.mark.parametrize(("averages", "shared"), [(False, [5, 2]), (True, [3, 4])])
def test_a_token_that_two_windows_read(encoder, averages, shared):
    model = SpanExtractionModel.from_encoder(encoder, max_length=8, stride=2)
    processor = model.processor(AutoTokenizer.from_pretrained(encoder))

    def positions(input_ids, **batch):
        return torch.arange(input_ids.shape[1]).expand_as(input_ids)[..., None]

    rows = processor.encode([{"text": "bad " * 8}])
    ((found,),) = token_outputs(positions, rows, processor.collate, model.device, None, averages)
    assert found[:, 0].tolist() == [1, 2, 3, 4, *shared, 3, 4]
