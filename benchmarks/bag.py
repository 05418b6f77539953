"""Time the `bag` encoder beside fastText, which `pip install fasttext-wheel` gives, on files of fastText's lines.

    python benchmarks/bag.py TRAIN VALID

Each side trains from the file to a saved model, and predicts from strings. Neither time includes its imports.
"""

import argparse
import contextlib
import re
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import fasttext
import torch
from timing import median_seconds

import hf_spans

TASK = "document-classification"
# Its usual tuned settings for short texts with many labels.
PEER_SETTINGS = {"lr": 1.0, "epoch": 25, "wordNgrams": 2, "bucket": 200_000, "dim": 50, "verbose": 0}
Classify = Callable[[list[str]], list[str]]


def ours(path: str, folder: Path, head: str) -> Classify:
    args = hf_spans.SpanTrainingArguments(output_dir=str(folder), disable_tqdm=True)
    with contextlib.redirect_stdout(sys.stderr):  # With rows to score, none are held out.
        unseen = [{"text": "Is this a question?", "label": "none"}]
        pipe = hf_spans.train(TASK, path, args, eval_data=unseen, encoder="bag", head=head).pipeline
    return lambda texts: [best["label"] for (best,) in pipe(texts, top_k=1)]


def peer(path: str, folder: Path, loss: str) -> Classify:
    lowered = folder / "lowered.txt"  # It splits only at spaces, and keeps case.
    lines = Path(path).read_text(encoding="utf-8").splitlines()
    lowered.write_text("\n".join(map(prepared, lines)), encoding="utf-8")
    model = fasttext.train_supervised(str(lowered), loss=loss, thread=torch.get_num_threads(), **PEER_SETTINGS)
    model.save_model(str(folder / "model.bin"))
    return lambda texts: [best.removeprefix("__label__") for (best,) in model.predict(list(map(prepared, texts)))[0]]


def prepared(line: str) -> str:
    return re.sub(r"[.!?,'/()]", r" \g<0> ", line.lower())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train")
    parser.add_argument("valid")
    flags = parser.parse_args()
    rows = hf_spans.load_rows(TASK, flags.valid).rows
    texts = [row["text"] for row in rows]
    hf_spans.train  # noqa: B018  Its imports happen now.
    trainers: dict[str, Any] = {
        "`bag`": partial(ours, head="softmax"),
        "fastText": partial(peer, loss="softmax"),
        "`bag`, `--head hierarchical`": partial(ours, head="hierarchical"),
        "fastText, hierarchical": partial(peer, loss="hs"),
    }
    print(f"| Model | P@1 | Training, s | {len(texts):,} rows, s |\n|---|---:|---:|---:|")
    for name, train in trainers.items():
        with tempfile.TemporaryDirectory() as folder:
            started = time.perf_counter()
            classify = train(flags.train, Path(folder))
            seconds = time.perf_counter() - started
            right = fmean(label in row["label"] for label, row in zip(classify(texts), rows, strict=True))
            print(
                f"| {name} | {right:.3f} | {seconds:.1f} | {median_seconds(partial(classify, texts)):.3f} |", flush=True
            )


if __name__ == "__main__":
    main()
