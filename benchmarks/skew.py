"""Macro-F1 under each remedy for skewed labels, on a fifth of a file, as the mean of three splits.

python benchmarks/skew.py FILE [--label_column NAME] [--encoder NAME]
"""

import argparse
import contextlib
import sys
import tempfile
from operator import eq
from statistics import fmean
from typing import Any

from sklearn.metrics import f1_score
from sklearn.model_selection import train_test_split

import hf_spans

TASK = "document-classification"
NOTHING = {"class_weighting": 0.0}
REMEDIES: dict[str, dict[str, Any]] = {
    "none": {},
    "`--held_out 0.1`, for thresholds": {"held_out": 0.1},
    "`--class_weighting 0.5`": {"class_weighting": 0.5},
    "`--class_weighting 1`": {"class_weighting": 1.0},
    "`--focal_gamma 2`": {"focal_gamma": 2.0},
    "`--sampling balanced`": {"sampling": "balanced"},
    "`--sampling up`": {"sampling": "up"},
    "`--sampling down`": {"sampling": "down"},
    "`--augment 0.1`": {"augment": 0.1},
    "`--bags 3`": {"bags": 3},
}


def measure(rows: list[dict[str, Any]], seed: int, **options: Any) -> tuple[float, float]:
    """Macro-F1 over the labels that the scored rows have, and accuracy."""
    trained_on, scored = train_test_split(rows, test_size=0.2, random_state=seed)
    with tempfile.TemporaryDirectory() as folder, contextlib.redirect_stdout(sys.stderr):
        args = hf_spans.SpanTrainingArguments(output_dir=folder, seed=seed, disable_tqdm=True)
        # With rows to score, none are held out unless the remedy asks.
        pipe = hf_spans.train(TASK, trained_on, args, eval_data=scored[:1], **NOTHING | options).pipeline
        expected, found = ([each["label"] for each in side] for side in (scored, pipe(scored)))
    return f1_score(expected, found, labels=sorted(set(expected)), average="macro"), fmean(map(eq, expected, found))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file")
    parser.add_argument("--label_column")
    parser.add_argument("--encoder", default="bag")
    flags = parser.parse_args()
    read = hf_spans.load_rows(TASK, flags.file, columns={"label": flags.label_column} if flags.label_column else {})
    rows = list({row["text"]: {"text": row["text"], "label": row["label"][0]} for row in read.rows}.values())
    print("| Remedy | Macro-F1 | Accuracy |\n|---|---:|---:|")
    for name, options in REMEDIES.items():
        by_seed = [measure(rows, seed, encoder=flags.encoder, **options) for seed in range(3)]
        f1, accuracy = map(fmean, zip(*by_seed, strict=True))
        print(f"| {name} | {f1:.3f} | {accuracy:.3f} |", flush=True)


if __name__ == "__main__":
    main()
