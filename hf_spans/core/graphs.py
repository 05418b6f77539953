"""CUDA graphs: work on batches of one shape is recorded once, and then replayed with a single launch."""

import logging
import threading
from collections import Counter
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from hf_spans.core.snapshots import Snapshot

logger = logging.getLogger(__name__)

LENGTH_STEP = 8  # Lengths are rounded up to it, so that few shapes occur.
_WARM_UPS, _MOST_GRAPHS = 2, 64
_ONE_AT_A_TIME = threading.RLock()  # Graphs share their stream, and a graph's callers share its tensors.

Outputs = tuple[Tensor | None, ...]


class CudaRecorder:
    """All its graphs share one pool of memory, so each replay may overwrite the outputs of the one before."""

    def __init__(self, device: torch.device) -> None:
        self.stream, self.pool = _side_stream(device), torch.cuda.graph_pool_handle()
        self.usual = torch.cuda.default_stream(device)

    def is_usable(self) -> bool:
        """Not on a caller's own stream, or under a caller's autocast, whose casts a graph would outlive."""
        return not torch.is_autocast_enabled("cuda") and torch.cuda.current_stream(self.usual.device) == self.usual

    def warm_up(self, work: Callable[[], Outputs]) -> Outputs:
        """Do the work on the stream that will record it, so that the libraries set up there what they need."""
        self.stream.wait_stream(self.usual)
        with torch.cuda.stream(self.stream):
            outputs = work()
        self.usual.wait_stream(self.stream)
        return outputs

    def record(self, work: Callable[[], Outputs]) -> tuple[Callable[[], None], Outputs]:
        """What replays the work, and the tensors that it fills. Recording itself computes nothing."""
        graph = torch.cuda.CUDAGraph()
        # A capture that fails does not go back to the usual stream by itself.
        with torch.cuda.stream(self.stream), torch.cuda.graph(graph, self.pool, self.stream, "thread_local"):
            outputs = work()
        return graph.replay, outputs


@cache
def _side_stream(device: torch.device) -> torch.cuda.Stream:
    """One for all, since each stream keeps memory of its own."""
    return torch.cuda.Stream(device)


def recorder_for(device: torch.device) -> CudaRecorder | None:
    return CudaRecorder(device) if device.type == "cuda" else None


class _Graph(NamedTuple):
    inputs: dict[str, Tensor]
    replay: Callable[[], None]
    outputs: Outputs


class GraphReplay:
    """Serves one function of a model, which must not read a tensor's values on the host. Rare shapes run as usual."""

    def __init__(self, recorder: CudaRecorder, model: nn.Module) -> None:
        self.recorder, self.snapshot = recorder, Snapshot(model)
        self.graphs: dict[Any, _Graph] = {}
        self.times_seen: Counter[Any] = Counter()
        self.room = _MOST_GRAPHS if self.snapshot.is_plain else 0

    @classmethod
    def of(cls, model: Any, earlier: "GraphReplay | None" = None) -> "GraphReplay | None":
        """The earlier one, unless the model has changed under its graphs. None off a GPU."""
        if earlier and earlier.snapshot.is_current():
            return earlier
        recorder = recorder_for(model.device)
        return None if recorder is None else cls(recorder, model)

    def __call__(self, function: Callable[..., Outputs], batch: Mapping[str, Tensor]) -> Outputs:
        if not self.recorder.is_usable():
            return function(**batch)
        shape = tuple((name, *tensor.shape) for name, tensor in batch.items())
        with _ONE_AT_A_TIME:
            if shape not in self.graphs and self.room:
                self.times_seen[shape] += 1
                if self.times_seen[shape] <= _WARM_UPS:
                    return self.recorder.warm_up(lambda: function(**batch))
                self._record(shape, function, {name: tensor.clone() for name, tensor in batch.items()})
            if graph := self.graphs.get(shape):
                for name, tensor in batch.items():
                    graph.inputs[name].copy_(tensor)
                graph.replay()
                return tuple(None if each is None else each.clone() for each in graph.outputs)
        return function(**batch)

    def _record(self, shape: Any, function: Callable[..., Outputs], inputs: dict[str, Tensor]) -> None:
        try:
            self.graphs[shape] = _Graph(inputs, *self.recorder.record(lambda: function(**inputs)))
            self.room -= 1
        except RuntimeError as error:
            self.room = 0
            logger.info(f"This model cannot be recorded as a CUDA graph, and runs as usual: {error}")
