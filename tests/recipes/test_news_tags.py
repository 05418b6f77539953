import json

import numpy as np
from tiny import ROOT, as_conll, run_python, sentences
from transformers import AutoModel


def test_the_reference_model_from_file_to_submission(tmp_path):
    (tmp_path / "train.txt").write_text(as_conll(sentences(200)))
    (tmp_path / "test.txt").write_text("so\ngood\nbread\n\nand\nbus\n")
    vectors = {word: np.random.default_rng(i).normal(size=8).round(2) for i, word in enumerate(["soup", "bus"])}
    (tmp_path / "vectors.txt").write_text(
        "".join("\t".join([word, *map(str, own)]) + "\n" for word, own in vectors.items())
    )
    flags = "--data train.txt --test_data test.txt --word_vectors vectors.txt --encoder_settings lstm_size=16 cell=gru"
    run_python(ROOT / "recipes/news_tags.py", *flags.split(), cwd=tmp_path)
    folder = tmp_path / "runs/news"
    held_out = json.loads((folder / "metrics.json").read_text())["splits"]["held_out"]
    assert 38 <= held_out["rows"] <= 42 and held_out["details"]["sentence_accuracy"] == 1
    assert (folder / "submission.conll").read_text() == "so\tO\ngood\tB-FOOD\nbread\tI-FOOD\n\nand\tO\nbus\tB-PLACE\n\n"
    embeddings = AutoModel.from_pretrained(folder).encoder.get_input_embeddings().weight.detach().numpy()
    is_given = np.any([np.isclose(embeddings, own).all(1) for own in vectors.values()], axis=0)
    assert is_given.sum() == 2 and np.allclose(np.linalg.norm(embeddings[~is_given], axis=1), 1)
