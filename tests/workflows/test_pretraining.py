import json

import pytest
import torch
from tiny import CLASSIFYING_TASK, arguments, documents, make_encoder
from transformers import AutoModel, AutoModelForMaskedLM

import hf_spans
from hf_spans.cli import main
from hf_spans.encoders.mlstm import MLstmLanguageModel


@pytest.mark.parametrize("kind", ["masked", "mlstm"])
def test_a_language_model_learns_and_then_serves_as_an_encoder(tmp_path, capsys, kind):
    (tmp_path / "texts.txt").write_text("\n".join(row["text"] for row in documents(300)))
    start = ["mlstm", "--encoder_settings", "hidden_size=16"]
    if kind == "masked":
        start = [make_encoder(tmp_path / "start", "wordpiece", auto_class=AutoModelForMaskedLM)]
    folder = str(tmp_path / "encoder")
    command = ["pretrain", "--data", str(tmp_path / "texts.txt"), "--output_dir", folder, "--encoder", *start]
    command += ["--max_steps", "30", "--learning_rate", "2e-2", "--disable_tqdm", "true"]
    main(command)
    losses = json.loads((tmp_path / "encoder/metrics.json").read_text())
    assert losses["loss_after"] < losses["loss_before"] - 1
    main(command)
    assert "nothing is trained" in capsys.readouterr().err
    args = arguments(tmp_path / "task", freeze_encoder=True)
    model = hf_spans.train(CLASSIFYING_TASK, documents(20), args, encoder=folder).pipeline.model
    pretrained = (
        AutoModel.from_pretrained(folder) if kind == "masked" else MLstmLanguageModel.from_pretrained(folder).encoder
    )
    torch.testing.assert_close(model.get_input_embeddings().weight, pretrained.get_input_embeddings().weight)


def test_other_encoders_are_refused(tmp_path):
    with pytest.raises(hf_spans.DataError, match="only mlstm"):
        hf_spans.pretrain(["some text"], tmp_path, "cnn")
