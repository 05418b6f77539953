import pytest
import torch
from tiny import ROWS, TASK, arguments, make_encoder
from transformers import AutoModel, AutoTokenizer, pipeline

import hf_spans
from hf_spans import SpanExtractionModel

SPECIAL_IDS = {"bos_token_id": 0, "cls_token_id": 0, "eos_token_id": 2, "sep_token_id": 2}
FAMILIES = {
    "distilbert": {"hidden_dim": 64},
    "deberta-v2": {},
    "modernbert": SPECIAL_IDS,
    "albert": {"embedding_size": 16},
    "electra": {"embedding_size": 16},
    "mpnet": {},
    "t5": {"d_ff": 64, "d_kv": 16},
}


@pytest.mark.parametrize("family", FAMILIES)
def test_any_encoder_trains_saves_and_reloads(family, tmp_path):
    encoder = make_encoder(tmp_path / "encoder", "wordpiece", family, **FAMILIES[family])
    args = arguments(tmp_path / "run")
    model = SpanExtractionModel.from_encoder(encoder)
    tokenizer = hf_spans.train(TASK, ROWS, args, encoder=encoder).pipeline.tokenizer
    before = hf_spans.SpanExtractionPipeline(model, tokenizer, device="cpu")
    before.save_pretrained(tmp_path / "saved")
    assert pipeline(TASK, model=tmp_path / "saved", device="cpu")(ROWS) == before(ROWS)


def test_from_encoder_keeps_the_pretrained_weights_in_float32(encoder, tmp_path):
    pretrained = AutoModel.from_pretrained(encoder, dtype=torch.float16)
    pretrained.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(encoder).save_pretrained(tmp_path)
    model = SpanExtractionModel.from_encoder(str(tmp_path))
    assert model.dtype == torch.float32
    for name, parameter in model.encoder.named_parameters():
        assert torch.equal(parameter, pretrained.get_parameter(name).float())


def test_attention_is_not_reset_to_eager(encoder, one_stage, two_stages):
    models = [SpanExtractionModel.from_encoder(encoder), one_stage.pipeline.model, *two_stages.pipeline.model.members]
    assert {model.encoder.config._attn_implementation for model in models} == {"sdpa"}


def test_resized_embeddings_reload(encoder, tmp_path):
    model = SpanExtractionModel.from_encoder(encoder)
    model.resize_token_embeddings(400, mean_resizing=False)
    model.save_pretrained(tmp_path)
    assert AutoModel.from_pretrained(tmp_path).get_input_embeddings().num_embeddings == 400


def test_a_bare_encoder_is_refused(encoder):
    with pytest.raises(ValueError, match="hf-spans train span-extraction --encoder"):
        pipeline(TASK, model=encoder)
    with pytest.raises(ValueError, match="has no trained head"):
        SpanExtractionModel.from_pretrained(encoder)
