"""The clock for pipelines. As a script, it times the question-answering pipeline of transformers 4.57 for speed.py."""

import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median
from typing import Any

BATCH_SIZES = (1, 8, 32)


def seconds(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def print_table(table: dict[str, tuple[float, float]]) -> None:
    print("| Case | Ours, s | Peer, s | Ratio |\n|---|---:|---:|---:|")
    for case, (ours, other) in table.items():
        print(f"| {case} | {ours:.3g} | {other:.3g} | {other / ours:.2f} |")


def time_calls(pipe: Any, rows: list[Any], **options: Any) -> float:
    """The median seconds of a warm call, over as many calls as fit in two seconds."""
    pipe(rows[:2], **options)
    times: list[float] = []
    while sum(times) < 2:
        times.append(seconds(lambda: pipe(rows, **options)))
    return median(times)


def main(folder: Path, batch_size: int | None) -> None:
    from transformers import pipeline

    pipe = pipeline("question-answering", model=str(folder / "peer"))
    inputs = json.loads((folder / "inputs.json").read_text())
    largest = max(inputs, key=lambda case: len(inputs[case]))
    if batch_size:  # The caller times the whole process.
        pipe(inputs[largest], batch_size=batch_size)
        return
    times = {
        case: {size: time_calls(pipe, rows, batch_size=size) for size in BATCH_SIZES} for case, rows in inputs.items()
    }
    best = {case: min(by_size.values()) for case, by_size in times.items()}
    print(json.dumps(best | {"best batch size": min(BATCH_SIZES, key=times[largest].__getitem__)}))


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if sys.argv[2:] else None)
