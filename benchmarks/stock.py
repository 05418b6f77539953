"""Time a tagger, an aspect model or a classifier beside the nearest stock pipeline and Trainer, on its encoder.

    python benchmarks/stock.py MODEL FILE

FILE has labelled rows. The peer's head is one untrained linear layer, which costs no more time than a trained one.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import transformers
from datasets import Dataset
from timing import BATCH_SIZES, print_table, seconds, time_calls

import hf_spans
from hf_spans.workflows.loading import load_pipeline

PEER_SCRIPT = """
import json, sys, transformers
task, model, texts, options = sys.argv[1:]
transformers.pipeline(task, model=model)([row["text"] for row in json.load(open(texts))], **json.loads(options))
"""


class Peer(NamedTuple):
    task: str
    auto_class: Any
    options: dict[str, Any]  # Without `stride`, it cannot read a long text.
    collator: Any
    labels: Any  # Those of one of our training windows, as it takes them.


CLASSIFIER = Peer(
    "text-classification",
    transformers.AutoModelForSequenceClassification,
    {"top_k": None, "truncation": True},
    transformers.DataCollatorWithPadding,
    lambda labels: 0,
)
PEERS = {
    "span-tagging": Peer(
        "token-classification",
        transformers.AutoModelForTokenClassification,
        {"aggregation_strategy": "first", "stride": 128},
        transformers.DataCollatorForTokenClassification,
        lambda labels: labels,
    ),
    **dict.fromkeys(["aspect-sentiment", "document-classification"], CLASSIFIER),
}


def time_training(pipe: Any, peer: Peer, examples: Any, scratch: Path) -> tuple[float, float]:
    """One epoch of ours, from strings, and of the stock Trainer at its best flags, from ready-made features."""
    flags = {"num_train_epochs": 1, "per_device_train_batch_size": 16, "save_strategy": "no", "disable_tqdm": True}
    args = hf_spans.SpanTrainingArguments(output_dir=str(scratch), **flags)
    windows = pipe.model.processor(pipe.tokenizer).windows(examples.rows)
    stock = transformers.Trainer(
        peer.auto_class.from_pretrained(scratch / "peer"),
        transformers.TrainingArguments(
            str(scratch), train_sampling_strategy="group_by_length", bf16=args.bf16, use_cpu=args.use_cpu, **flags
        ),
        peer.collator(pipe.tokenizer),
        Dataset.from_list(
            [{"input_ids": each["input_ids"], "labels": peer.labels(each["labels"])} for each in windows]
        ),
    )
    ours = seconds(
        lambda: hf_spans.SpanTrainer(pipe.model, args, train_dataset=examples, processing_class=pipe.tokenizer).train()
    )
    return ours, seconds(stock.train)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("model")
    parser.add_argument("file")
    parser.add_argument("--rows", type=int, default=400)
    flags = parser.parse_args()
    pipe = load_pipeline(flags.model)
    peer, config = PEERS[pipe.task], pipe.model.config
    examples = hf_spans.load_rows(pipe.task, flags.file, "evaluate", like=config)
    del examples.rows[flags.rows :]
    texts = [row["text"] for row in examples.rows]
    many = f"{len(texts):,} rows"
    inputs = {"one row": texts[:1], many: texts}
    if "stride" in peer.options:
        inputs["one long text"] = [" ".join(texts)[:30_000]]

    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        own_config = type(config.encoder_config)(**config.encoder_config.to_dict())
        if "stride" in peer.options:
            own_config.id2label = config.id2label
        model = peer.auto_class.from_config(own_config)
        if "stride" in peer.options:
            model.classifier.bias.data[0] = 10  # Few words are in a span, and an untrained head would group them all.
        model.save_pretrained(scratch / "peer")
        pipe.tokenizer.save_pretrained(scratch / "peer")
        stock = transformers.pipeline(peer.task, model=str(scratch / "peer"))
        times = {
            case: {size: time_calls(stock, own, batch_size=size, **peer.options) for size in BATCH_SIZES}
            for case, own in inputs.items()
        }
        table = {
            f"pipeline, {case}": (time_calls(pipe, inputs[case]), min(own.values())) for case, own in times.items()
        }

        rows = scratch / "rows.json"
        rows.write_text(json.dumps([{"text": text} for text in texts]))
        best = json.dumps(peer.options | {"batch_size": min(BATCH_SIZES, key=times[many].__getitem__)})
        ours: list[Any] = [Path(sys.executable).with_name("hf-spans"), "predict", flags.model, rows, "--output"]
        theirs: list[Any] = [sys.executable, "-c", PEER_SCRIPT, peer.task, scratch / "peer", rows, best]
        table[f"new process, {many}"] = (
            seconds(lambda: subprocess.check_call([*ours, scratch / "out.csv"])),
            seconds(lambda: subprocess.check_call(theirs)),
        )
        table[f"Trainer, {many}"] = time_training(pipe, peer, examples, scratch)
    print_table(table)


if __name__ == "__main__":
    main()
