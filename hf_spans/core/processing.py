"""The base of each task's processor."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar

from torch import Tensor
from torch.nn.functional import pad

from hf_spans.core.batching import BY_TOKEN, Features, as_columns, pad_batch
from hf_spans.core.examples import load_rows
from hf_spans.core.graphs import LENGTH_STEP, GraphReplay, Outputs
from hf_spans.core.inference import batch_outputs
from hf_spans.core.modeling import is_transformer, longest_input
from hf_spans.core.tokenizing import WindowTokenizer
from hf_spans.data.rows import Row

_MOST_TOKENS_REPLAYED = 4096  # A larger batch keeps a GPU busy as it is.


class Processor(ABC):
    padding: Mapping[str, int] = {}
    by_token: ClassVar[tuple[str, ...]] = BY_TOKEN  # The inputs that have a value for each token.
    label_names: ClassVar[list[str]] = ["labels"]  # Without them, the plain Trainer may skip `compute_metrics`.
    longest_replayed = 0  # The tokens in the longest window that a CUDA graph can take.
    replay: GraphReplay | None = None

    @abstractmethod
    def windows(self, rows: Sequence[Row]) -> list[Features]:
        """The model's inputs, with their targets, for rows from `load_rows`."""

    @abstractmethod
    def encode(self, rows: Sequence[Row]) -> list[Any]:
        """All that can be done for each row without the model."""

    @abstractmethod
    def read(self, model: Any, rows: Sequence[Row], encoded: Any, batch_size: int | None) -> list[Any]:
        """What the model makes of each encoded row."""

    def readings(self, model: Any, rows: Sequence[Row], batch_size: int | None = None) -> list[Any]:
        return self.read(model, rows, self.encode(rows), batch_size)

    def collate(self, windows: list[Features]) -> dict[str, Tensor]:
        return pad_batch(windows, self.padding)

    def for_replay(self, batch: Mapping[str, Tensor], most_tokens: int) -> dict[str, Tensor] | None:
        """The batch, padded to one of a few lengths; or None if no CUDA graph can take it."""
        length = batch["input_ids"].shape[1]
        has_several_windows = "window_lengths" in batch and batch["window_lengths"].shape[1] > 1
        if length > self.longest_replayed or has_several_windows or batch["input_ids"].numel() > most_tokens:
            return None
        added = min(-length % LENGTH_STEP, self.longest_replayed - length)
        return {
            name: pad(each, (0, added), value=self.padding.get(name, 0)) if name in self.by_token else each
            for name, each in batch.items()
        }

    def run(
        self, forward: Callable[..., Outputs], inputs: Sequence[Features], model: Any, batch_size: int | None
    ) -> list[Any]:
        """`batch_outputs`, with small batches replayed once the processor has a `replay`."""

        def replayed(**batch: Tensor) -> Outputs:
            if self.replay and (own := self.for_replay(batch, _MOST_TOKENS_REPLAYED)):
                return self.replay(forward, own)
            return forward(**batch)

        return batch_outputs(replayed, inputs, self.collate, model.device, batch_size)


class EncoderProcessor(Processor):
    """For a model on an encoder. It takes any columns that `load_rows` takes.

    ```python
    processor = model.processor(tokenizer)
    windows = dataset.map(processor, batched=True, remove_columns=dataset.column_names)
    loss = model(**processor.collate(windows.select(range(8)).to_list())).loss
    ```
    """

    task_name: ClassVar[str]
    looping_heads: ClassVar[tuple[str, ...]] = ()  # Their steps depend on the data, which a CUDA graph cannot follow.

    def __init__(self, tokenizer: Any, config: Any, **window_options: int | None) -> None:
        self.config = config
        if len(tokenizer) <= len(tokenizer.all_special_ids):  # transformers makes such a one where the file is missing.
            raise ValueError("The tokenizer has no vocabulary. The model's folder needs its tokenizer.json.")
        self.tokenize = WindowTokenizer(tokenizer, config, **window_options)
        self.padding = {**self.padding, "input_ids": self.tokenize.pad_id}
        if is_transformer(config.encoder_config) and config.head not in self.looping_heads:
            self.longest_replayed = self.tokenize.max_length
        if self.tokenize.max_length > (longest := longest_input(config.encoder_config, tokenizer)):
            raise ValueError(
                f"max_length={self.tokenize.max_length} is past the {longest} tokens the encoder can read."
            )

    def __call__(self, batch: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        given = [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]
        return as_columns(self.windows(load_rows(self.task_name, given, like=self.config).rows))
