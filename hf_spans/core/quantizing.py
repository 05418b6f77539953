"""Readying an encoder for int8, and the int8 itself."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn


class Int8Embedding(nn.Module):
    """A quarter of the size, with a scale for each row."""

    def __init__(self, table: Tensor) -> None:
        super().__init__()
        scales = table.abs().amax(1, keepdim=True).clamp(min=1e-12) / 127
        self.rows, self.scales = nn.Buffer((table / scales).round().to(torch.int8)), nn.Buffer(scales)

    def forward(self, input: Tensor) -> Tensor:
        return nn.functional.embedding(input, self.rows).float() * nn.functional.embedding(input, self.scales)


@torch.no_grad()
def ready_for_int8(encoder: Any, run: Callable[[], Any]) -> None:
    """Move half of each outsize input channel's scale into the weights that read it (SmoothQuant; Xiao et al. 2023).

    A transformer has a few channels that are huge on any text, and one scale for a whole input would leave the rest
    only a few levels. `run` passes some text through the encoder.
    """
    largest: dict[nn.Module, Tensor] = {}

    def note(layer: nn.Module, inputs: tuple[Tensor]) -> None:
        largest[layer] = inputs[0].abs().flatten(0, -2).amax(0)

    hooks = [layer.register_forward_pre_hook(note) for layer in encoder.modules() if isinstance(layer, nn.Linear)]
    run()
    for hook in hooks:
        hook.remove()
    for layer, own in largest.items():
        factors = (own / own.median().clamp(min=1e-6)).clamp(min=1).sqrt()
        layer.get_parameter("weight").mul_(factors)
        layer.register_forward_pre_hook(lambda _, inputs, shrink=1 / factors: inputs[0] * shrink)  # type: ignore[misc]
    if type(table := encoder.get_input_embeddings()) is nn.Embedding:
        encoder.set_input_embeddings(Int8Embedding(table.weight))


def quantize(file: Path) -> None:
    import onnx
    from onnxruntime.quantization import quantize_dynamic

    graph = onnx.load(file)
    del graph.graph.value_info[:]  # The exporter's shapes can disagree with those that the quantizer infers.
    # Weights get 7 bits: with 8, the sums overflow on a CPU that lacks VNNI, and a folder must serve on any.
    quantize_dynamic(graph, file, ["MatMul", "LSTM"], per_channel=True, reduce_range=True)
