import pytest
import torch
from safetensors.torch import load_file
from tiny import documents, make_encoder, run_python, write_rows

import hf_spans

LAUNCH = ["-m", "torch.distributed.run", "--standalone", "--local_addr", "127.0.0.1", "--nproc_per_node", 2]


TRAIN = """
import sys, hf_spans
data, encoder, folder, batch, kind = sys.argv[1:]
settings = {"learning_rate": 1e-3, "per_device_train_batch_size": int(batch), "bf16": False, "use_cpu": True}
args = hf_spans.SpanTrainingArguments(folder, lora=kind == "lora", num_train_epochs=2, **settings)
hf_spans.train("document-classification", data, args, encoder=encoder, head_dropout=0, long_text="mean")
"""


@pytest.mark.parametrize("kind", ["whole", "lora"])
def test_two_processes_train_as_one_does(tmp_path, kind):
    """Each process draws its own dropout, so that is off here."""
    encoder = make_encoder(tmp_path / "encoder", "wordpiece", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    (script := tmp_path / "train.py").write_text(TRAIN)
    data = write_rows(tmp_path / "train.csv", documents(48))
    run_python(script, data, encoder, tmp_path / "one", 16, kind)
    run_python(*LAUNCH, script, data, encoder, tmp_path / "two", 8, kind)
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(one, two, atol=1e-4, rtol=0)


COUNTED = """
import atexit, torch
atexit.register(lambda: print(f"in a group: {torch.distributed.is_initialized()}."))
from hf_spans import SpanExtractionPipeline as pipeline
from hf_spans.cli import main
preprocess = pipeline.preprocess
pipeline.preprocess = lambda self, rows: print(f"answering {len(rows)}.") or preprocess(self, rows)
main()
"""


def test_predict_shares_a_file_out_and_keeps_its_order(one_stage, tmp_path):
    rows = [{"text": f"{i} {row['text']}", "sentiment": "positive"} for i, row in enumerate(documents(31))]
    data = write_rows(tmp_path / "new.csv", rows)
    (script := tmp_path / "predict.py").write_text(COUNTED)
    finished = run_python(
        *LAUNCH, script, "predict", one_stage.args.output_dir, data, "--output", tmp_path / "out.jsonl"
    )
    assert "answering 15." in finished.stdout and "answering 16." in finished.stdout
    assert finished.stdout.count("in a group: False.") == 2  # One that stays in it may abort as it exits.
    assert finished.stderr.count("Wrote 31 rows") == 1
    shared, alone = hf_spans.read_table(tmp_path / "out.jsonl").frame, hf_spans.predict(one_stage.pipeline, data)
    assert shared[["text", "answer"]].to_dict("list") == alone[["text", "answer"]].to_dict("list")
