"""Models whose encoders run in ONNX Runtime. Heads, windows and decoding stay those of the model that was exported."""

import re
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers import AutoConfig, PreTrainedModel
from transformers.modeling_outputs import BaseModelOutputWithPooling
from transformers.utils import cached_file

from hf_spans.core.configuration import SpansConfig, without_code
from hf_spans.core.loading import DamagedModelError, hub_options, load_whole
from hf_spans.data.saving import model_folder

BARE_OUTPUT = "output"  # The name of a graph's one output, where its module gave a tensor and no ModelOutput.
_WEIGHTS_OF_A_LIGHT_HEAD = 100_000
_PATH = re.compile(r"\w+(\.\w+)*")


def require_onnx(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise ValueError(f"ONNX models need {', '.join(packages)}: pip install 'hf-spans[onnx]'")


class ExportedConfig(SpansConfig):
    """The model's own config stands inside this one, so that no stock class takes the folder for a whole checkpoint.

    Args:
        original: That config, as a dict.
        parts: The modules that are graphs, by their paths in the model. Each is the file `onnx/PATH.onnx`.
        precision: `float32` or `int8`.
    """

    model_type = "hf_spans_onnx"

    original: dict[str, Any] = field(default_factory=dict)
    parts: list[str] = field(default_factory=list)
    precision: str = "float32"

    def original_config(self) -> Any:
        return AutoConfig.for_model(**without_code(self.original))


class OnnxPart(nn.Module):
    """Called as the module that it replaces. It runs on the CPU, on as many threads as torch has."""

    def __init__(self, file: Path, config: Any = None) -> None:
        import onnxruntime

        super().__init__()
        self.file, self.config = file, config
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = torch.get_num_threads(), 3
        options.add_session_config_entry("session.force_spinning_stop", "1")  # The head needs the cores next.
        try:
            self.session = onnxruntime.InferenceSession(file, options, ["CPUExecutionProvider"])
        except Exception as error:  # ONNX Runtime's errors share no narrower base.
            raise DamagedModelError(f"{file} is damaged: {error}") from error
        self.input_names = [each.name for each in self.session.get_inputs()]
        self.output_names = [each.name for each in self.session.get_outputs()]

    def forward(self, *args: Tensor, **kwargs: Any) -> Any:
        given = dict(zip(self.input_names, args, strict=False)) | kwargs
        arrays = self.session.run(None, {name: given[name].detach().cpu().numpy() for name in self.input_names})
        tensors = (torch.from_numpy(each).to(given[self.input_names[0]].device) for each in arrays)
        outputs = dict(zip(self.output_names, tensors, strict=True))
        if BARE_OUTPUT in outputs:
            return outputs[BARE_OUTPUT]
        layers = tuple(outputs.pop(name) for name in self.output_names if name.startswith("hidden_states"))
        return BaseModelOutputWithPooling(**outputs, hidden_states=layers or None)


def exported_class(base: Any, export: ExportedConfig, files: Mapping[str, Path]) -> Any:
    """`base` with graphs in the place of those parts, so that pipelines take it for what it was."""

    class Exported(base):
        export_config = export

        def __init__(self, config: Any) -> None:
            super().__init__(config)
            self.take_graphs()

        def take_graphs(self) -> None:
            for path, file in files.items():
                self.set_submodule(path, OnnxPart(file, getattr(self.get_submodule(path), "config", None)))
            members = getattr(self, "members", [self])
            self.has_light_head = sum(each.numel() for each in members[0].parameters()) < _WEIGHTS_OF_A_LIGHT_HEAD

        def save_pretrained(self, save_directory: Any, **kwargs: Any) -> None:
            with model_folder(save_directory) as scratch:
                super().save_pretrained(scratch, **kwargs | {"save_original_format": False})
                (scratch / "onnx").mkdir()
                for path, file in files.items():
                    shutil.copyfile(file, scratch / _file_of(path))
                export.original = self.config.to_diff_dict()
                export.save_pretrained(scratch)

    Exported.__name__ = base.__name__
    return Exported


@contextmanager
def cores_left_to_graphs(model: Any) -> Iterator[None]:
    """torch's threads spin for a while after each operator, on cores that a graph needs. A light head does without."""
    threads = torch.get_num_threads()
    if threads == 1 or not getattr(model, "has_light_head", False):
        yield
        return
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


class ExportedModel(PreTrainedModel):
    """What the Auto classes load an exported folder by. It gives a model of the class that was exported."""

    config_class = ExportedConfig

    @classmethod
    def from_pretrained(cls, name: Any, *args: Any, **kwargs: Any) -> Any:
        require_onnx("onnxruntime")
        where = hub_options(kwargs)
        export = kwargs.pop("config", None) or ExportedConfig.from_pretrained(name, **where)
        if str(kwargs.pop("dtype", None)).removeprefix("torch.") not in ("None", "auto", "float32"):
            raise ValueError(f"{name} was exported in {export.precision}, and takes no other dtype.")
        if strays := [path for path in export.parts if not _PATH.fullmatch(str(path))]:
            raise DamagedModelError(f"{name} is damaged: {strays[0]!r} is not the name of a part of a model.")
        config = export.original_config()
        try:
            files = {path: Path(cached_file(name, _file_of(path), **where)).resolve() for path in export.parts}
        except OSError as error:
            raise DamagedModelError(
                f"{name} is damaged: it lacks one of {list(map(_file_of, export.parts))}."
            ) from error
        model_class = exported_class(_class_of(config), export, files)
        return load_whole(model_class, name, *args, config=config, dtype=torch.float32, **kwargs)


def _class_of(config: Any) -> Any:
    if isinstance(config, SpansConfig):
        return transformers.MODEL_MAPPING[type(config)]
    found = getattr(transformers, str((config.architectures or [""])[0]), None)
    if getattr(found, "config_class", None) is not type(config):
        raise DamagedModelError(f"The exported model names no class of {config.model_type} under `architectures`.")
    return found


def _file_of(path: str) -> str:
    return f"onnx/{path}.onnx"
