"""From a model's encoders to ONNX graphs."""

import inspect
import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from hf_spans.core.exported import BARE_OUTPUT, ExportedConfig, OnnxPart, exported_class
from hf_spans.core.layers import BiLstm, SequenceConvolution
from hf_spans.core.modeling import EncoderHeadModel, is_transformer
from hf_spans.core.quantizing import quantize, ready_for_int8

_LARGEST_GRAPH = 2**31  # Bytes that one ONNX file can hold.


class _Call(nn.Module):
    """A module as the model calls it: tensors become the graph's inputs, and other arguments are fixed."""

    def __init__(self, part: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        super().__init__()
        given = dict(zip(inspect.signature(part.forward).parameters, args, strict=False)) | kwargs
        self.part = part
        self.inputs = {name: each.clone() for name, each in given.items() if isinstance(each, Tensor)}
        self.fixed = {name: each for name, each in given.items() if name not in self.inputs}

    def forward(self, *tensors: Tensor) -> dict[str, Tensor]:
        return _named(self.part(**dict(zip(self.inputs, tensors, strict=True)), **self.fixed), self.fixed)


def turn_into_onnx(model: Any, use: Callable[[], Any], folder: Path, int8: bool) -> None:
    """Put graphs, whose files are in `folder`, in the place of the model's encoders. `use` runs it on a few texts."""
    paths = {part: path for path, part in model.named_modules()}
    files = {}
    for part, call in _calls(list(_parts(model)), use).items():
        files[paths[part]] = folder / f"{paths[part]}.onnx"
        with _quiet():
            _write_graph(call, files[paths[part]], int8)
    config = ExportedConfig(parts=list(files), precision="int8" if int8 else "float32")
    model.__class__ = exported_class(type(model), config, files)
    model.take_graphs()


def _parts(model: Any) -> Iterator[nn.Module]:
    """Each encoder, or of one that does not export whole its recurrent layers; and each head's large layers."""
    for member in getattr(model, "members", [model]):
        encoder = member.bare_encoder() if isinstance(member, EncoderHeadModel) else member.base_model
        if getattr(encoder.config, "is_traceable", True):
            yield encoder
        elif layers := [each for each in encoder.modules() if isinstance(each, BiLstm)]:
            yield from layers
        else:
            kind = encoder.config.model_type.removeprefix("hf_spans_")
            raise ValueError(f"The {kind} encoder has no layers that ONNX can express. Use the model as it is.")
        head = getattr(member, "head", None) or nn.Identity()
        yield from (each for each in head.modules() if isinstance(each, BiLstm | SequenceConvolution))


def _calls(parts: list[nn.Module], use: Callable[[], Any]) -> dict[nn.Module, _Call]:
    """For each part, the call with the most rows: the exporter takes a size of 1 for a fixed one."""
    seen: dict[nn.Module, list[Any]] = {part: [] for part in parts}
    hooks = [
        part.register_forward_pre_hook(lambda own, *given: seen[own].append(given), with_kwargs=True) for part in parts
    ]
    use()
    for hook in hooks:
        hook.remove()
    return {
        part: max((_Call(part, *given).eval() for given in own), key=lambda call: len(next(iter(call.inputs.values()))))
        for part, own in seen.items()
    }


@torch.no_grad()
def _write_graph(call: _Call, file: Path, int8: bool) -> None:
    part: Any = call.part
    config, inputs = getattr(part, "config", None), tuple(call.inputs.values())
    if sum(each.nbytes for each in part.parameters()) >= _LARGEST_GRAPH:
        raise ValueError("The encoder is larger than the 2 GB that an ONNX file can hold. Distil it first.")
    if is_transformer(config):
        part.set_attn_implementation("eager")  # Its graph is the leaner one.
        if int8:
            ready_for_int8(part, lambda: call(*inputs))
    other = [each[:1, :-1] for each in inputs]  # Of another shape, which shows whether one got fixed in the graph.
    expected = call(*other)
    options: Any = {"input_names": list(call.inputs), "output_names": list(expected), "verbose": False}
    if isinstance(part, BiLstm):  # The newer exporter fixes a recurrent layer's length.
        options |= {"dynamo": False, "dynamic_axes": {name: [0, 1] for name in (*call.inputs, *expected)}}
    else:
        options["dynamic_shapes"] = (tuple(dict.fromkeys((0, 1), torch.export.Dim.DYNAMIC) for _ in inputs),)
    try:
        if program := torch.onnx.export(call, inputs, file, external_data=False, **options):
            for node in program.model.graph.all_nodes():
                node.metadata_props.clear()  # They hold stack traces, with this machine's paths.
            program.save(file, external_data=False)
        found = _named(OnnxPart(file)(**dict(zip(call.inputs, other, strict=True))), call.fixed)
        torch.testing.assert_close(found, expected, atol=1e-2, rtol=1e-2)
    except Exception as error:  # The exporter's errors and the runtime's share no narrower base.
        raise ValueError(f"{type(part).__name__} could not be exported: {error.__cause__ or error}") from error
    if int8:
        quantize(file)


def _named(output: Any, options: dict[str, Any]) -> dict[str, Tensor]:
    if isinstance(output, Tensor):
        return {BARE_OUTPUT: output}
    layers = output.hidden_states if options.get("output_hidden_states") else ()
    named = {name: output[name] for name in ("last_hidden_state", "pooler_output") if name in output}
    return named | {f"hidden_states_{i}": each.clone() for i, each in enumerate(layers)}


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter and the quantizer warn of much that no user can act on."""
    before, handlers = logging.root.manager.disable, logging.root.handlers[:]
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logging.disable(before)
        logging.root.handlers[:] = handlers  # The quantizer logs to the root, which gives that a handler.
