"""One Trainer for every task."""

import time
from collections.abc import Mapping
from statistics import fmean
from typing import Any

from datasets import Dataset
from transformers.trainer_utils import speed_metrics

from hf_spans.core.internals import TrainerWithSampler
from hf_spans.core.registry import task_of
from hf_spans.data.columns import assign_columns
from hf_spans.data.problems import DataError
from hf_spans.data.reading import read_table
from hf_spans.training.arguments import SpanTrainingArguments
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

    def evaluate(self, eval_dataset: Any = None, ignore_keys: Any = None, metric_key_prefix: str = "eval") -> Any:
        """The task's metric for each named decoding; `score` is the pipeline's default one."""
        dataset = self.eval_dataset if eval_dataset is None else eval_dataset
        if dataset is None:
            raise ValueError("There is nothing to score. Give eval_dataset to SpanTrainer or to evaluate().")
        if isinstance(dataset, Mapping):
            parts = [self.evaluate(rows, None, f"{metric_key_prefix}_{name}") for name, rows in dataset.items()]
            return {name: value for part in parts for name, value in part.items()}

        started = time.time()
        task = task_of(self.model.config)
        frame = read_table(dataset).frame.fillna("")
        roles = (*task.pipeline.roles, *task.targets)
        columns = assign_columns("eval_dataset", list(frame), roles, trained_on=self.model.config.columns)
        rows = [{role: str(row[column]) for role, column in columns.items()} for row in frame.to_dict("records")]
        pipeline = task.pipeline(self.model, self.processing_class, task=task.name, device=self.model.device)
        scores = {
            name: fmean(map(task.score, rows, results))
            for name, results in decode_all(pipeline, rows, self.args).items()
        }
        scores = {"score": next(iter(scores.values())), **scores}
        metrics = {f"{metric_key_prefix}_{name}": score for name, score in scores.items()}
        metrics |= speed_metrics(metric_key_prefix, started, num_samples=len(rows))
        self.log(metrics)
        self.control: Any = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics


def _windows(rows: Any, processor: Any) -> Dataset:
    if isinstance(rows, Dataset):
        windows = rows.map(processor, batched=True, remove_columns=rows.column_names, desc="Cutting windows")
    else:
        windows = Dataset.from_dict(processor(read_table(rows).frame.to_dict("list")))
    if not len(windows):
        raise DataError("train_dataset has no row with a text to learn from.")
    return windows
