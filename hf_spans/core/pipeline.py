"""The base pipeline: rows in, a chunk at a time, and results out in the same shape and order."""

import inspect
import zlib
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple, Self

import torch
from transformers import Pipeline

from hf_spans import __version__
from hf_spans.core.chunks import chunks_of, one_ahead
from hf_spans.core.exported import OnnxPart, cores_left_to_graphs
from hf_spans.core.graphs import GraphReplay
from hf_spans.core.inputs import RowInputs
from hf_spans.core.loading import fingerprint, is_exported
from hf_spans.core.publishing import Publishable
from hf_spans.data.memos import digest
from hf_spans.data.rows import Row
from hf_spans.data.saving import model_folder
from hf_spans.hub.uploads import open_repository

Result = dict[str, Any]
Decodings = dict[str, list[Result]]  # A result for each row, under the name of each way to decode it.


class Encoded(NamedTuple):
    rows: Sequence[Row]
    by_member: list[tuple[Any, list[Any]]]  # Its processor, and the rows as that encodes them.


class RowReadings(NamedTuple):
    row: Row
    readings: list[Any]  # One for each member that found tokens in the text.

    @classmethod
    def gathered(cls, rows: Sequence[Row], by_member: Sequence[Sequence[Any]]) -> list[Self]:
        return [cls(row, list(filter(None, own))) for row, *own in zip(rows, *by_member, strict=True)]


class Highlight(NamedTuple):
    """A span to show in the text that has this role. An empty one labels the whole text."""

    role: str
    start: int
    end: int
    label: str
    score: float | None = None


class UnknownOptionError(TypeError, ValueError):
    """A TypeError, as for any unknown keyword, and a ValueError, which the command line shows as a message."""


class SpansPipeline(RowInputs, Pipeline):
    """Its `preprocess`, `_forward` and `postprocess` each take many rows, where a stock pipeline's take one."""

    _load_tokenizer = True
    _load_processor = _load_image_processor = _load_video_processor = _load_feature_extractor = False

    # The named ways to decode a model's output, as options of `postprocess`. The first is the default.
    decodings: ClassVar[dict[str, dict[str, Any]]]
    option_aliases: ClassVar[dict[str, str]] = {}

    processor_class: ClassVar[Any]

    _members: list[tuple[Any, Any]]  # Each model that reads the text, with its tokenizer.

    def __init__(self, model: Any, *args: Any, **kwargs: Any) -> None:
        kwargs.pop("local_files_only", None)
        super().__init__(model.eval(), *args, **kwargs)
        self._kept_processors: dict[tuple[int | None, ...], list[Any]] = {}
        if isinstance(device := kwargs.get("device"), torch.device) and device != self.device:
            # Among several processes, the base class ignores the device and stays wherever the model is.
            self.device: torch.device = device
            self.model.to(device)

    def __call__(self, inputs: Any = None, *unnamed: Any, **options: Any) -> Any:
        rows, is_one, is_stream = self._rows_in(inputs, unnamed, options)
        if is_stream:
            return self.results(rows, is_stream=True, **options)
        results = list(self.results(rows, **options))
        return results[0] if is_one else results

    @property
    def combine(self) -> str:
        return getattr(self.settings, "combine", "mean")

    def preprocess(self, rows: Sequence[Row], *, max_length: int | None = None, stride: int | None = None) -> Any:
        return self._encoded(rows, max_length=max_length, stride=stride)

    def results(self, rows: Iterable[Row], is_stream: bool = False, **options: Any) -> Iterator[Any]:
        """The result for each checked row, as it is ready."""
        before, during, after = self._sanitize_parameters(**options)
        for outputs in self._outputs(chunks_of(rows, is_stream), before, during, is_stream):
            yield from self.postprocess_with_own_options(outputs, **after)

    def results_by_chunk(self, chunks: Iterable[list[Row]], decode: Any = None) -> Iterator[list[Any]]:
        """`decode` takes a chunk's outputs, in place of the pipeline's own way."""
        return map(decode or self.postprocess_with_own_options, self._outputs(iter(chunks), {}, {}))

    def identity(self) -> str:
        """A checksum of all that its results depend on."""
        options = self._preprocess_params, self._forward_params, self._postprocess_params
        graphs = [zlib.crc32(part.file.read_bytes()) for part in self.model.modules() if isinstance(part, OnnxPart)]
        model = fingerprint(self.model.state_dict()), graphs, self.model.config.to_json_string()
        return digest([__version__, type(self).__name__, options, model, self.tokenizer.backend_tokenizer.to_str()])

    def save_pretrained(self, save_directory: Any, **options: Any) -> None:
        with model_folder(save_directory) as scratch:
            super().save_pretrained(scratch, **options)

    def outputs(self, rows: Sequence[Row]) -> list[Any]:
        """The model's output for each checked row, before any decoding."""
        return [output for chunk in self._outputs(chunks_of(rows), {}, {}) for output in chunk]

    def postprocess_with_own_options(self, outputs: Sequence[Any], **options: Any) -> list[Any]:
        """With those that the pipeline was made with, unless `options` overrule them."""
        return self.postprocess(outputs, **self._postprocess_params | options)

    def decode(self, outputs: Sequence[Any], decoding: str | None = None, **options: Any) -> list[Result]:
        """The results of one named decoding, or of the default one."""
        named = self.decodings[decoding or next(iter(self.decodings))]
        return self.postprocess_with_own_options(outputs, **options | named)

    def default_results(self, rows: Sequence[Row]) -> list[Result]:
        """Checked rows in the decoding that gives the main score."""
        return [result for outputs in self._outputs(chunks_of(rows), {}, {}) for result in self.decode(outputs)]

    def decode_all(self, rows: Sequence[Row]) -> Decodings:
        """Checked rows in every named decoding, for one pass of the model."""
        decoded: Decodings = {name: [] for name in self.decodings}
        for outputs in self._outputs(chunks_of(rows), {}, {}):
            for name in self.decodings:
                decoded[name] += self.decode(outputs, name)
        return decoded

    def flatten(self, row: Row, result: Result) -> Result:
        """A result as a table's cells. One in parts has a cell for each field of each, such as `q_answer`."""
        return _flattened(result if isinstance(result, dict) else {"top": result})

    def tagged_words(self, row: Row, result: Result) -> tuple[list[str], list[str]]:
        """A row's words, and a tag for each."""
        raise ValueError("Only a tagger's results can be written as CoNLL. Name a .csv, .jsonl or .parquet file.")

    def highlights(self, row: Row, result: Result) -> list[Highlight]:
        raise NotImplementedError

    def can_highlight(self) -> bool:
        return not any(map(self._postprocess_params.get, ("top_k", "per_word")))

    def check_highlights(self) -> None:
        if not self.can_highlight():
            raise ValueError("Results with top_k or per_word cannot be highlighted. Leave that option out.")

    def push_to_hub(self, repo_id: str, **options: Any) -> Any:
        """Upload the model, its tokenizer and its card in one commit, and nothing else.

        `options` are `private`, `token`, `revision`, `create_pr`, `commit_message` and `commit_description`.
        """
        if isinstance(self.model, Publishable):
            return self.model.push_to_hub(repo_id, tokenizer=self.tokenizer, **options)
        repo_id = open_repository(repo_id, options.get("private"), options.get("token"))
        return super().push_to_hub(repo_id, **options)  # A checkpoint of transformers keeps the card that it has.

    def _encoded(self, rows: Sequence[Row], **window_options: int | None) -> Encoded:
        if (key := tuple(window_options.values())) not in self._kept_processors:  # Each holds a copy of its tokenizer.
            self._kept_processors[key] = [
                self.processor_class(tokenizer, self._config_of(member), **window_options)
                for member, tokenizer in self._members
            ]
        return Encoded(rows, [(processor, processor.encode(rows)) for processor in self._kept_processors[key]])

    def _readings(self, inputs: Encoded, batch_size: int | None, cuda_graphs: bool, **options: Any) -> list[list[Any]]:
        """What each member makes of each row."""
        by_member = []
        cuda_graphs = cuda_graphs and not is_exported(self.model)
        for (member, _), (processor, encoded) in zip(self._members, inputs.by_member, strict=True):
            processor.replay = GraphReplay.of(member, processor.replay) if cuda_graphs else None
            with cores_left_to_graphs(self.model):
                by_member.append(processor.read(member, inputs.rows, encoded, batch_size, **options))
        return by_member

    def _config_of(self, member: Any) -> Any:
        return member.config

    def _outputs(self, chunks: Iterator[list[Row]], before: Any, during: Any, is_stream: bool = False) -> Iterator[Any]:
        # A stream is not read ahead, since its next rows may wait for these results.
        preprocess = partial(self.preprocess, **self._preprocess_params | before)
        for inputs in (map if is_stream else one_ahead)(preprocess, chunks):
            yield self._forward(inputs, **{"batch_size": self._batch_size} | self._forward_params | during)

    def _sanitize_parameters(self, **kwargs: Any) -> tuple[dict[str, Any], ...]:
        """Hand each option to the step that has it as a keyword-only parameter."""
        names = _options_by_step(type(self))  # type: ignore[arg-type]
        known = dict.fromkeys(name for step_names in names for name in step_names)
        for alias in kwargs.keys() & self.option_aliases.keys():
            if self.option_aliases[alias] in kwargs:
                raise TypeError(f"{alias} is another name for {self.option_aliases[alias]}. Give one of them.")
        kwargs = {self.option_aliases.get(name, name): value for name, value in kwargs.items()}
        if unknown := kwargs.keys() - known.keys():
            raise UnknownOptionError(
                f"This model takes no {', '.join(sorted(unknown))}. Its options are {', '.join(known)}."
            )
        return tuple({name: kwargs[name] for name in own if kwargs.get(name) is not None} for own in names)


def check_positive(**options: float | None) -> None:
    for name, value in options.items():
        if value is not None and value <= 0:
            raise ValueError(f"{name} must be above 0, not {value}.")


@lru_cache
def _options_by_step(pipeline: Any) -> list[list[str]]:
    steps = pipeline.preprocess, pipeline._forward, pipeline.postprocess
    return [inspect.getfullargspec(step).kwonlyargs for step in steps]


def _flattened(result: Result, prefix: str = "") -> Result:
    cells: Result = {}
    for name, value in result.items():
        cells |= _flattened(value, f"{prefix}{name}_") if isinstance(value, dict) else {prefix + name: value}
    return cells
