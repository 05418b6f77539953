"""Sharing prediction among the processes of a run."""

import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from accelerate import PartialState
from accelerate.utils import gather_object
from tqdm.auto import tqdm

from hf_spans.core.pipeline import Decodings, SpansPipeline
from hf_spans.data.memos import remembered
from hf_spans.data.rows import Row
from hf_spans.training.hardware import has_accelerator, leave_group_at_exit, reclaim_cores

T = TypeVar("T")
_ROWS_A_STEP = 1000
_ROWS_WORTH_KEEPING = 50  # Fewer are answered again sooner than a model's weights are checksummed.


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
    leave_group_at_exit()
    return Process(state.num_processes, state.process_index, state.device)


def say(args: Any, message: str) -> None:
    """Tell the user, once however many processes there are. Standard output is kept for results."""
    if args.process_index == 0:
        print(message, file=sys.stderr, flush=True)


def map_rows(function: Callable[[list[Row]], Sequence[T]], rows: Sequence[Row], title: str, args: Any) -> list[T]:
    """`function(rows)`, of which each process works out a share. Every process gets all the results, in order."""
    own = rows[_share(len(rows), args)]
    results: list[T] = []
    with _progress(len(own), title, args) as progress:
        for first in range(0, len(own), _ROWS_A_STEP):
            chunk = list(own[first : first + _ROWS_A_STEP])
            results += function(chunk)
            progress.update(len(chunk))
    return gather_object(results) if args.world_size > 1 else results


def shared_results(
    pipeline: SpansPipeline,
    chunks: Iterable[list[Row]],
    total: int,
    args: Any,
    folder: Path | None = None,
    decode: Callable[[Any], list[Any]] | None = None,
) -> Iterator[list[Any]]:
    """The results for each chunk in turn, of which each process works out a share. `folder` keeps them as they come."""

    def work(own: Iterable[list[Row]]) -> Iterator[list[Any]]:
        return pipeline.results_by_chunk(own, decode)

    shares = (chunk[_share(len(chunk), args)] for chunk in chunks)
    is_worth_keeping = folder and (total > _ROWS_WORTH_KEEPING or decode)
    with _progress(total, "predicting", args) as progress:
        for results in (
            remembered(work, shares, folder, pipeline.identity()) if folder and is_worth_keeping else work(shares)
        ):
            results = gather_object(results) if args.world_size > 1 else results
            progress.update(len(results))
            yield results


def _share(rows: int, args: Any) -> slice:
    return slice(*(rows * i // args.world_size for i in (args.process_index, args.process_index + 1)))


def _progress(total: int, title: str, args: Any) -> Any:
    return tqdm(total=total, desc=title, unit="row", leave=False, disable=args.process_index > 0 or args.disable_tqdm)


def decode_all(pipeline: SpansPipeline, rows: Sequence[Row], args: Any) -> Decodings:
    by_row = map_rows(lambda chunk: list(zip(*pipeline.decode_all(chunk).values(), strict=True)), rows, "scoring", args)
    return {name: [results[i] for results in by_row] for i, name in enumerate(pipeline.decodings)}


def wait_for_everyone() -> None:
    PartialState().wait_for_everyone()
