"""The base of each task's processor."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from torch import Tensor

from hf_spans.core.batching import Features, as_columns, pad_batch
from hf_spans.core.examples import load_rows
from hf_spans.core.modeling import longest_input
from hf_spans.core.processing import WindowTokenizer
from hf_spans.data.rows import Row


class Processor(ABC):
    padding: Mapping[str, int] = {}
    label_names: ClassVar[list[str]] = ["labels"]  # Without them, the plain Trainer may skip `compute_metrics`.

    @abstractmethod
    def windows(self, rows: Sequence[Row]) -> list[Features]:
        """The model's inputs, with their targets, for rows from `load_rows`."""

    def collate(self, windows: list[Features]) -> dict[str, Tensor]:
        return pad_batch(windows, self.padding)


class EncoderProcessor(Processor):
    """For a model on an encoder. It takes any columns that `load_rows` takes.

    ```python
    processor = model.processor(tokenizer)
    windows = dataset.map(processor, batched=True, remove_columns=dataset.column_names)
    loss = model(**processor.collate(windows.select(range(8)).to_list())).loss
    ```
    """

    task_name: ClassVar[str]

    def __init__(self, tokenizer: Any, config: Any, **window_options: int | None) -> None:
        self.config = config
        self.tokenize = WindowTokenizer(tokenizer, config, **window_options)
        self.padding = {**self.padding, "input_ids": self.tokenize.pad_id}
        if self.tokenize.max_length > (longest := longest_input(config.encoder_config, tokenizer)):
            raise ValueError(
                f"max_length={self.tokenize.max_length} is past the {longest} tokens the encoder can read."
            )

    def __call__(self, batch: Mapping[str, Sequence[Any]]) -> dict[str, list[Any]]:
        given = [dict(zip(batch, values, strict=True)) for values in zip(*batch.values(), strict=True)]
        return as_columns(self.windows(load_rows(self.task_name, given, like=self.config).rows))
