"""One Trainer for every task."""

import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from datasets import Dataset
from transformers.trainer import TRAINING_ARGS_NAME
from transformers.trainer_utils import EvalPrediction, PredictionOutput, speed_metrics

from hf_spans.core.internals import TrainerWithSampler
from hf_spans.core.pipeline import Decodings
from hf_spans.core.registry import task_of
from hf_spans.data.columns import Role, trainer_columns
from hf_spans.data.problems import DataError, RowProblems
from hf_spans.data.reading import read_table
from hf_spans.data.rows import Row, rows_by_role
from hf_spans.training.arguments import SpanTrainingArguments
from hf_spans.training.hardware import without_cudnn_attention
from hf_spans.training.processes import decode_all
from hf_spans.training.sampler import LengthGroupedSampler


class SpanTrainer(TrainerWithSampler):
    """A `Trainer` that takes rows of raw text, batches them by length, and scores them as the pipeline answers them.

    ```python
    trainer = SpanTrainer(
        model=SpanExtractionModel.from_encoder(name),
        args=SpanTrainingArguments(output_dir="runs/mine"),
        train_dataset=dataset["train"],  # a Dataset or a list of dicts
        eval_dataset=dataset["validation"],
        processing_class=AutoTokenizer.from_pretrained(name),
    )
    trainer.train()
    trainer.evaluate()  # {"eval_score": ..., "eval_whole_words": ..., "eval_exact_cut": ..., ...}
    trainer.save_model()
    ```
    """

    def __init__(
        self,
        model: Any,
        args: Any = None,
        *,
        train_dataset: Any = None,
        processing_class: Any = None,
        **kwargs: Any,
    ) -> None:
        args = SpanTrainingArguments() if args is None else args
        processor = model.processor(processing_class)
        windows = None if train_dataset is None else _windows(train_dataset, processor)
        if isinstance(args, SpanTrainingArguments):
            args = args.fitted(getattr(model.config.get_text_config(), "hidden_size", 0), len(windows or [None]))
        kwargs.setdefault("data_collator", processor.collate)
        super().__init__(model, args, train_dataset=windows, processing_class=processing_class, **kwargs)
        if windows is not None:
            lengths = windows.data.column("input_ids").combine_chunks().value_lengths().to_numpy()
            seed = args.seed if args.data_seed is None else args.data_seed
            self.sampler = LengthGroupedSampler(lengths, args.train_batch_size * args.world_size, seed)
            self.add_callback(self.sampler)

    def train(self, *args: Any, **kwargs: Any) -> Any:
        with without_cudnn_attention():
            return super().train(*args, **kwargs)

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> Any:
        """The task's metric for each named decoding; `score` is the pipeline's default one.

        `compute_metrics` may add more: it gets the default results as `predictions`, and the rows as `label_ids`.
        """
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        if dataset is None:
            raise ValueError("There is nothing to score. Give eval_dataset to SpanTrainer or to evaluate().")
        if isinstance(dataset, Mapping):
            parts = [self.evaluate(rows, None, f"{metric_key_prefix}_{name}") for name, rows in dataset.items()]
            return {name: value for part in parts for name, value in part.items()}

        started = time.time()
        task = task_of(self.model.config)
        rows, decodings = self._decode(dataset, task.targets)
        scores = {name: fmean(map(task.score, rows, results)) for name, results in decodings.items()}
        default = next(iter(decodings))
        scores["score"] = scores[default]
        if self.compute_metrics is not None:
            scores |= self.compute_metrics(EvalPrediction(decodings[default], rows))
        metrics = {f"{metric_key_prefix}_{name}": score for name, score in scores.items()}
        metrics |= speed_metrics(metric_key_prefix, started, num_samples=len(rows))
        self.log(metrics)
        self.control: Any = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """`predictions` holds the pipeline's result for each row."""
        started = time.time()
        rows, decodings = self._decode(test_dataset, targets=())
        metrics = speed_metrics(metric_key_prefix, started, num_samples=len(rows))
        return PredictionOutput(next(iter(decodings.values())), None, metrics)

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().save_model(output_dir, *args, **kwargs)
        if self.args.should_save:  # A saved model holds no pickle.
            Path(output_dir or self.args.output_dir, TRAINING_ARGS_NAME).unlink(missing_ok=True)

    def _decode(self, dataset: Any, targets: Sequence[Role]) -> tuple[list[Row], Decodings]:
        task = task_of(self.model.config)
        table = read_table(dataset)
        columns = trainer_columns(list(table.frame), (*task.pipeline.roles, *targets), self.model.config.columns)
        rows = rows_by_role(table, columns, RowProblems())
        pipeline = task.pipeline(self.model, self.processing_class, task=task.name, device=self.args.device)
        return rows, decode_all(pipeline, rows, self.args)


def _windows(rows: Any, processor: Any) -> Dataset:
    if isinstance(rows, Dataset):
        windows = rows.map(processor, batched=True, remove_columns=rows.column_names, desc="Cutting windows")
    else:
        windows = Dataset.from_dict(processor(read_table(rows).frame.to_dict("list")))
    if not len(windows):
        raise DataError("train_dataset has no row with a text to learn from.")
    return windows
