"""Sharing prediction among the processes of a run."""

import os
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeVar

from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from hf_spans.core.pipeline import Decodings, SpansPipeline
from hf_spans.data.rows import Row
from hf_spans.training.hardware import has_accelerator, reclaim_cores

T = TypeVar("T")
_ROWS_A_STEP = 1000


class Process(NamedTuple):
    """What `map_rows` needs of training arguments, where there are none."""

    world_size: int = 1
    process_index: int = 0
    device: Any = None
    disable_tqdm: bool | None = None  # A bar only on a terminal.


def launched_process() -> Process:
    """This one's place among those that a launcher started together."""
    if int(os.environ.get("WORLD_SIZE", 1)) == 1:
        reclaim_cores()
        return Process()
    state = PartialState(cpu=not has_accelerator())
    return Process(state.num_processes, state.process_index, state.device)


def map_rows(function: Callable[[list[Row]], Sequence[T]], rows: Sequence[Row], title: str, args: Any) -> list[T]:
    """`function(rows)`, of which each process works out a share. Every process gets all the results, in order."""
    start, end = (len(rows) * i // args.world_size for i in (args.process_index, args.process_index + 1))
    results: list[T] = []
    hidden = args.process_index > 0 or args.disable_tqdm
    with tqdm(total=end - start, desc=title, unit="row", leave=False, disable=hidden) as progress:
        for first in range(start, end, _ROWS_A_STEP):
            chunk = list(rows[first : min(first + _ROWS_A_STEP, end)])
            results += function(chunk)
            progress.update(len(chunk))
    return gather_object(results) if args.world_size > 1 else results


def decode_all(pipeline: SpansPipeline, rows: Sequence[Row], args: Any) -> Decodings:
    by_row = map_rows(lambda chunk: list(zip(*pipeline.decode_all(chunk).values(), strict=True)), rows, "scoring", args)
    return {name: [results[i] for results in by_row] for i, name in enumerate(pipeline.decodings)}


def wait_for_everyone() -> None:
    PartialState().wait_for_everyone()
