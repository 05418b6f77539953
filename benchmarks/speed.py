"""Time a span model through the pipeline, the command line and the Trainer, beside their peers.

    python benchmarks/speed.py MODEL FILE --peer_python OTHER_ENV/bin/python

MODEL is a one-stage model and FILE has labelled rows. The other environment holds transformers 4.57, the last with a
question-answering pipeline. Peers get the same encoder, dtype and rows; their heads are untrained, which costs no time.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from datasets import Dataset
from timing import print_table, seconds, time_calls
from transformers import AutoModelForQuestionAnswering, Trainer, TrainingArguments, pipeline

import hf_spans

TASK = "span-extraction"
TRAINING_ROWS = 1600


def time_training(pipe: Any, rows: list[dict[str, Any]], scratch: Path) -> tuple[float, float]:
    """One epoch of ours, from strings, and of the stock Trainer at its best flags, from ready-made features."""
    flags = {"num_train_epochs": 1, "per_device_train_batch_size": 32, "save_strategy": "no", "disable_tqdm": True}
    args = hf_spans.SpanTrainingArguments(output_dir=str(scratch), **flags)
    processor = pipe.model.processor(pipe.tokenizer)
    features = Dataset.from_list(
        [
            window | {name: window[name][0] for name in ("start_positions", "end_positions")}
            for window in processor.windows(rows)
        ]
    ).remove_columns("text_mask")
    stock = Trainer(
        AutoModelForQuestionAnswering.from_pretrained(scratch / "peer"),
        TrainingArguments(
            str(scratch), train_sampling_strategy="group_by_length", bf16=args.bf16, use_cpu=args.use_cpu, **flags
        ),
        train_dataset=features,
        processing_class=pipe.tokenizer,
    )
    ours = seconds(
        lambda: hf_spans.SpanTrainer(pipe.model, args, train_dataset=rows, processing_class=pipe.tokenizer).train()
    )
    return ours, seconds(stock.train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--peer_python", required=True)
    parser.add_argument("--rows", type=int, default=1000)
    flags = parser.parse_args()
    pipe = pipeline(TASK, model=flags.model)
    labelled = hf_spans.load_rows(TASK, flags.file).rows
    rows = [{"context": row["text"], "question": row["query"]} for row in labelled[: flags.rows]]
    document = rows[0] | {"context": " ".join(row["context"] for row in rows)[:30_000]}
    inputs = {"one row": rows[:1], f"{len(rows):,} rows": rows, "one long text": [document]}

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        peer = AutoModelForQuestionAnswering.from_config(pipe.model.config.encoder_config)
        peer.save_pretrained(scratch / "peer")
        pipe.tokenizer.save_pretrained(scratch / "peer")
        (scratch / "inputs.json").write_text(json.dumps(inputs))
        peer_command = [flags.peer_python, str(Path(__file__).with_name("timing.py")), name]
        theirs = json.loads(subprocess.check_output(peer_command))
        table = {f"pipeline, {case}": (time_calls(pipe, each), theirs[case]) for case, each in inputs.items()}

        (scratch / "rows.json").write_text(json.dumps(rows))
        command: list[Any] = [Path(sys.executable).with_name("hf-spans"), "predict", flags.model, scratch / "rows.json"]
        table[f"new process, {len(rows):,} rows"] = (
            seconds(lambda: subprocess.check_call([*command, "--output", scratch / "out.csv"])),
            seconds(lambda: subprocess.check_output([*peer_command, str(theirs["best batch size"])])),
        )
        table[f"Trainer, {len(labelled[:TRAINING_ROWS]):,} rows"] = time_training(
            pipe, labelled[:TRAINING_ROWS], scratch
        )

    print_table(table)


if __name__ == "__main__":
    main()
