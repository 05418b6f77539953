"""Time each task through the pipeline, the command line and the Trainer, beside its peers, with peak memory.

    python benchmarks/speed.py --peer_python OTHER_ENV/bin/python --span-extraction tweets.csv \\
        --span-tagging news.conll --aspect-sentiment reviews.csv --document-classification topics.csv

Each file has labelled rows. The other environment holds transformers 4.57, the last with a question-answering pipeline.
Every side has the same encoder, dtype and rows, and an untrained head, which costs as much time as a trained one.
"""

import argparse
import copy
import json
import sys
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import torch
import transformers
from sides import ON_GPU
from timing import run

import hf_spans
from hf_spans.core.registry import get_task

SIDES_SCRIPT = Path(__file__).with_name("sides.py")
CASES = {"one": "one row", "rows": "many rows", "long": "a long text", "process": "new process", "training": "training"}


class Peer(NamedTuple):
    peer_task: str
    auto_class: str
    options: dict[str, Any]
    collator: str = "DataCollatorWithPadding"


CLASSIFIER = Peer("text-classification", "AutoModelForSequenceClassification", {"top_k": None, "truncation": True})
PEERS = {
    "span-extraction": Peer("question-answering", "AutoModelForQuestionAnswering", {}),
    "span-tagging": Peer(
        "token-classification",
        "AutoModelForTokenClassification",
        {"aggregation_strategy": "first", "stride": 128},
        "DataCollatorForTokenClassification",
    ),
    "aspect-sentiment": CLASSIFIER,
    "document-classification": CLASSIFIER,
}


def stock_features(task: str, window: dict[str, Any]) -> dict[str, Any]:
    if task == "span-extraction":
        targets = {name: max(window[name][0], 0) for name in ("start_positions", "end_positions")}
    else:
        targets = {"labels": window["labels"] if task == "span-tagging" else 0}
    return {"input_ids": window["input_ids"], **targets}


def save_onnx_peer(model: Any, file: Path) -> None:
    """As ONNX Runtime's own guide has it."""
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    inputs = {"input_ids": torch.full((2, 9), 5), "attention_mask": torch.ones(2, 9, dtype=torch.long)}
    shapes = {name: dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for name in inputs}
    model.set_attn_implementation("eager")
    torch.onnx.export(model.eval(), (), file, kwargs=inputs, dynamic_shapes=shapes, external_data=False, verbose=False)
    graph = onnx.load(file)
    del graph.graph.value_info[:]
    quantize_dynamic(graph, file)


def prepare(task: str, file: str, flags: argparse.Namespace, folder: Path) -> int:
    """Save both sides' models and the inputs. Returns the number of rows."""
    examples, peer = hf_spans.load_rows(task, file, skip_bad_rows=True), PEERS[task]
    model, tokenizer = get_task(task).build(flags.encoder, examples)
    config = copy.deepcopy(model.config.encoder_config)
    config.id2label = model.config.id2label if task == "span-tagging" else {0: "no", 1: "yes"}
    stock = getattr(transformers, peer.auto_class).from_config(config)
    if task == "span-tagging":  # Few words are in a span, and an untrained head would put them all in one.
        model.head.bias.data[0] = stock.classifier.bias.data[0] = 10
    for name, each in {"ours": model, "peer": stock}.items():
        each.save_pretrained(folder / name)
        tokenizer.save_pretrained(folder / name)
    if not ON_GPU:
        hf_spans.export(folder / "ours", folder / "int8", int8=True)

    chosen = examples.rows[: flags.rows]
    texts = [row["text"] for row in chosen]
    rows: list[Any] = [*texts, " ".join(texts)[:30_000]]
    if task == "span-extraction":
        rows = [
            {"context": text, "question": row["query"]} for text, row in zip(rows, [*chosen, chosen[0]], strict=True)
        ]
        if not ON_GPU:
            save_onnx_peer(stock, folder / "peer.onnx")
    (folder / "rows.jsonl").write_text(
        "".join(json.dumps(row if isinstance(row, dict) else {"text": row}) + "\n" for row in rows[:-1])
    )
    windows = model.processor(tokenizer).windows(examples.rows[: flags.training_rows])
    job = peer._asdict() | {"task": task, "file": file, "training_rows": flags.training_rows}
    job |= {"cases": {"one": rows[:1], "rows": rows[:-1], "long": rows[-1:]}}
    (folder / "job.json").write_text(json.dumps(job | {"features": [stock_features(task, each) for each in windows]}))
    return len(chosen)


def measure(task: str, flags: argparse.Namespace, folder: Path) -> None:
    """A line for each side. In brackets, how many times as fast as the first side with that case it is."""
    is_spans = task == "span-extraction"
    sides = ["stock pipeline", *["sorted torch loop", "sorted ONNX Runtime loop, int8"] * is_spans, "pipeline"]
    sides += ["pipeline, int8", "pipeline, CUDA graphs", "stock script", "hf-spans predict"]
    sides += ["stock Trainer", "SpanTrainer", "SpanTrainer, CUDA graphs"]
    sides = [side for side in sides if not side.endswith("int8" if ON_GPU else "CUDA graphs")]
    first: dict[str, float] = {}
    print(f"| Side | {' | '.join(CASES.values())} | peak MB |\n|---|" + "---:|" * (len(CASES) + 1))
    for side in sides:
        python = flags.peer_python if is_spans and side in ("stock pipeline", "stock script") else sys.executable
        command = [python, SIDES_SCRIPT, side, folder]
        if side == "hf-spans predict":
            command = [
                python,
                "-m",
                "hf_spans",
                "predict",
                folder / "ours",
                folder / "rows.jsonl",
                "--output",
                folder / "out.csv",
                *["--dtype", "bfloat16"] * ON_GPU,
            ]
        finished = run(command)
        times = json.loads(finished.last_line or "{}") or {"process": finished.seconds}
        cells = {
            case: f"{own:.3g} ({first[case] / own:.2f})" if case in first else f"{own:.3g}"
            for case, own in times.items()
        }
        first = times | first
        print(
            f"| {side} | {' | '.join(cells.get(case, '') for case in CASES)} | {finished.megabytes:,.0f} |", flush=True
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for task in PEERS:
        parser.add_argument(f"--{task}", dest=task, metavar="FILE")
    parser.add_argument("--peer_python", help="needed for --span-extraction")
    parser.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--training_rows", type=int, default=640)
    flags = parser.parse_args()
    if getattr(flags, "span-extraction") and not flags.peer_python:
        parser.error("--span-extraction needs --peer_python")
    for task in PEERS:
        if file := getattr(flags, task):
            with tempfile.TemporaryDirectory() as folder:
                rows = prepare(task, file, flags, Path(folder))
                print(f"\n{task}: seconds for {rows:,} rows, on {torch.get_num_threads()} threads\n")
                measure(task, flags, Path(folder))


if __name__ == "__main__":
    main()
