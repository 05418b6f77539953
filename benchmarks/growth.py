"""Time and peak memory of `hf-spans predict` and `train`, at ten times the rows and at ten times the length.

    python benchmarks/growth.py TASK FILE --encoder bag --rows 100000

FILE is a table of labelled rows with a `text` column. Its rows are drawn again, each with a number of its own.
"""

import argparse
import sys
import tempfile
from pathlib import Path
from typing import Any

import pandas as pd
from timing import run

import hf_spans


def grown(frame: pd.DataFrame, rows: int, repeats: int, path: Path) -> Path:
    drawn = frame.sample(rows, replace=True, random_state=0)
    texts = [f"{' '.join([text] * repeats)} {number}" for number, text in enumerate(drawn["text"])]
    hf_spans.write_table(drawn.assign(text=texts), path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("task")
    parser.add_argument("file")
    parser.add_argument("--encoder", default="cnn")
    parser.add_argument("--rows", type=int, default=100_000, help="to predict; training takes a fiftieth")
    flags = parser.parse_args()
    frame = hf_spans.read_table(flags.file).frame
    frame = frame[frame["text"].str.strip() != ""]
    print("| Command | Rows | Length | Seconds | Peak MB |\n|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        training = [flags.task, "--encoder", flags.encoder, "--num_train_epochs", 1, "--disable_tqdm", "true"]
        commands: dict[str, list[Any]] = {
            "train": [*training, "--output_dir", folder / "model", "--overwrite_output_dir", "--data"],
            "predict": [folder / "model", "--output", folder / "out.csv", "--overwrite"],
        }
        for command, words in commands.items():
            usual = flags.rows // (50 if command == "train" else 1)
            for rows, repeats in (usual, 1), (usual * 10, 1), (usual, 10):
                file = grown(frame, rows, repeats, folder / "rows.csv")
                seconds, megabytes, _ = run([sys.executable, "-m", "hf_spans", command, *words, file])
                print(f"| {command} | {rows:,} | {repeats} | {seconds:,.1f} | {megabytes:,.0f} |", flush=True)


if __name__ == "__main__":
    main()
