"""CUDA graphs: work on batches of one shape is recorded once, and then replayed with a single launch."""

import logging
from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import torch
from torch import Tensor

logger = logging.getLogger(__name__)

LENGTH_STEP = 8  # Lengths are rounded up to it, so that few shapes occur.
_WARM_UPS, _MOST_GRAPHS = 2, 64

Outputs = tuple[Tensor | None, ...]


class CudaRecorder:
    """All its graphs share one pool of memory, so each replay may overwrite the outputs of the one before."""

    def __init__(self, device: torch.device) -> None:
        self.stream, self.pool = torch.cuda.Stream(device), torch.cuda.graph_pool_handle()

    def warm_up(self, work: Callable[[], Outputs]) -> Outputs:
        """Do the work on the stream that will record it, so that the libraries set up there what they need."""
        usual = torch.cuda.current_stream(self.stream.device)
        self.stream.wait_stream(usual)
        with torch.cuda.stream(self.stream):
            outputs = work()
        usual.wait_stream(self.stream)
        return outputs

    def record(self, work: Callable[[], Outputs]) -> tuple[Callable[[], None], Outputs]:
        """What replays the work, and the tensors that it fills. Recording itself computes nothing."""
        graph = torch.cuda.CUDAGraph()
        # A capture that fails does not go back to the usual stream by itself.
        with torch.cuda.stream(self.stream), torch.cuda.graph(graph, self.pool, self.stream, "thread_local"):
            outputs = work()
        return graph.replay, outputs


def recorder_for(device: torch.device) -> CudaRecorder | None:
    return CudaRecorder(device) if device.type == "cuda" else None


class _Graph(NamedTuple):
    inputs: dict[str, Tensor]
    replay: Callable[[], None]
    outputs: Outputs


class GraphReplay:
    """Serves one function, which must not read a tensor's values on the host. Rare shapes are run as usual."""

    def __init__(self, recorder: CudaRecorder) -> None:
        self.recorder = recorder
        self.graphs: dict[Any, _Graph] = {}
        self.times_seen: Counter[Any] = Counter()
        self.room = _MOST_GRAPHS

    @classmethod
    def on(cls, device: torch.device) -> "GraphReplay | None":
        recorder = recorder_for(device)
        return None if recorder is None else cls(recorder)

    def __call__(self, function: Callable[..., Outputs], batch: Mapping[str, Tensor]) -> Outputs:
        shape = tuple((name, *tensor.shape) for name, tensor in batch.items())
        if shape not in self.graphs and self.room:
            self.times_seen[shape] += 1
            if self.times_seen[shape] <= _WARM_UPS:
                return self.recorder.warm_up(lambda: function(**batch))
            self._record(shape, function, {name: tensor.clone() for name, tensor in batch.items()})
        if (graph := self.graphs.get(shape)) is None:
            return function(**batch)
        for name, tensor in batch.items():
            graph.inputs[name].copy_(tensor)
        graph.replay()
        return tuple(None if each is None else each.clone() for each in graph.outputs)

    def _record(self, shape: Any, function: Callable[..., Outputs], inputs: dict[str, Tensor]) -> None:
        try:
            self.graphs[shape] = _Graph(inputs, *self.recorder.record(lambda: function(**inputs)))
            self.room -= 1
        except RuntimeError as error:
            self.room = 0
            logger.warning(f"This model cannot be recorded as a CUDA graph, and runs as usual: {error}")
