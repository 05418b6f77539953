import torch
from safetensors.torch import load_file
from tiny import documents, make_encoder, run_python, write_rows

import hf_spans

LAUNCH = ["-m", "torch.distributed.run", "--standalone", "--local_addr", "127.0.0.1", "--nproc_per_node", 2]


TRAIN = """
import sys, hf_spans
data, encoder, folder, batch = sys.argv[1:]
settings = {"learning_rate": 1e-3, "per_device_train_batch_size": int(batch), "bf16": False, "use_cpu": True}
args = hf_spans.SpanTrainingArguments(folder, lora=True, num_train_epochs=2, **settings)
hf_spans.train("document-classification", data, args, encoder=encoder, head_dropout=0, long_text="mean")
"""


def test_two_processes_train_as_one_does(tmp_path):
    """Each process draws its own dropout, so that is off here."""
    encoder = make_encoder(tmp_path / "encoder", "wordpiece", hidden_dropout_prob=0, attention_probs_dropout_prob=0)
    (script := tmp_path / "train.py").write_text(TRAIN)
    data = write_rows(tmp_path / "train.csv", documents(48))
    run_python(script, data, encoder, tmp_path / "one", 16)
    run_python(*LAUNCH, script, data, encoder, tmp_path / "two", 8)
    one, two = (load_file(tmp_path / name / "model.safetensors") for name in ("one", "two"))
    torch.testing.assert_close(one, two, atol=1e-5, rtol=0)


def test_predict_shares_a_file_out_and_keeps_its_order(one_stage, tmp_path):
    rows = [{"text": f"{i} {row['text']}", "sentiment": "positive"} for i, row in enumerate(documents(31))]
    data = write_rows(tmp_path / "new.csv", rows)
    finished = run_python(
        *LAUNCH, "-m", "hf_spans", "predict", one_stage.args.output_dir, data, "--output", tmp_path / "out.jsonl"
    )
    assert finished.stderr.count("Wrote 31 rows") == 1
    shared, alone = hf_spans.read_table(tmp_path / "out.jsonl").frame, hf_spans.predict(one_stage.pipeline, data)
    assert shared[["text", "answer"]].to_dict("list") == alone[["text", "answer"]].to_dict("list")
