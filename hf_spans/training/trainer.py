"""One Trainer for every task."""

import time
from collections.abc import Mapping, Sequence
from contextlib import nullcontext
from functools import cached_property
from pathlib import Path
from typing import Any

from datasets import Dataset, concatenate_datasets
from torch.sparse import check_sparse_tensor_invariants
from transformers import EarlyStoppingCallback, PreTrainedModel
from transformers.trainer_utils import EvalPrediction, PredictionOutput, speed_metrics

from hf_spans.core.batching import DRAW_WEIGHT, as_columns
from hf_spans.core.examples import load_rows
from hf_spans.core.garbage import rare_collections
from hf_spans.core.loading import refuse_exported
from hf_spans.core.modeling import EncoderHeadModel, is_pretrained
from hf_spans.core.registry import task_of
from hf_spans.data.problems import DataError
from hf_spans.data.rows import Row
from hf_spans.training.arguments import SpanTrainingArguments, data_seed_of
from hf_spans.training.averaging import WeightAverage
from hf_spans.training.freezing import frozen_encoder
from hf_spans.training.hardware import without_cudnn_attention
from hf_spans.training.processes import decode_all, map_rows
from hf_spans.training.publishing import PublishingTrainer
from hf_spans.training.sampler import LengthGroupedSampler
from hf_spans.training.scoring import scores_by_decoding
from hf_spans.training.tuning import FEWEST_ROWS, tune

_ROWS_A_CHUNK = 1000  # Windows take far less memory in Arrow than as lists.


class SpanTrainer(PublishingTrainer):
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
        if not isinstance(model, PreTrainedModel):
            raise TypeError(
                f"A {type(model).__name__} could not be saved. Pass the model that it wraps, and lora=True."
            )
        if args.label_smoothing_factor:
            raise ValueError(
                "label_smoothing_factor would replace the model's own loss with the Trainer's. Leave it at 0."
            )
        refuse_exported(model, "trained")
        self.task = task_of(model)
        model = self.task.trainable(model, processing_class)
        self.processor = processor = model.processor(processing_class)
        if getattr(args, "lora", False) and isinstance(model, EncoderHeadModel) and not model.config.lora:
            model.add_lora(args.lora_rank)
        examples = windows = None
        if train_dataset is not None:
            examples = load_rows(self.task.name, train_dataset, like=model.config)
            self.task.describe_data(model.config, examples)
            windows = _windows(self.task.training_rows(model.config, examples.rows, args.seed), processor)
        if isinstance(args, SpanTrainingArguments):
            args = args.fitted(model, len(windows or [None]))
        kwargs.setdefault("data_collator", processor.collate)
        super().__init__(model, args, examples, train_dataset=windows, processing_class=processing_class, **kwargs)
        if windows is not None:
            lengths = windows.data.column("input_ids").combine_chunks().value_lengths().to_numpy()
            seed = data_seed_of(args)
            weights = windows[DRAW_WEIGHT][:] if DRAW_WEIGHT in windows.column_names else None
            self.sampler = LengthGroupedSampler(lengths, args.train_batch_size * args.world_size, seed, weights)
            self.add_callback(self.sampler)
        self.is_frozen = getattr(args, "freeze_encoder", False) and isinstance(model, EncoderHeadModel)
        if self.is_frozen and (model.head is None or not is_pretrained(model.encoder.config)):
            raise ValueError("freeze_encoder needs a pretrained encoder and a new head. Name an --encoder or a --head.")
        self.average = WeightAverage(model, args.ema_decay) if getattr(args, "ema_decay", None) else None
        if self.average:
            self.add_callback(self.average)
        if getattr(args, "early_stopping_patience", None) and args.load_best_model_at_end:
            self.add_callback(EarlyStoppingCallback(args.early_stopping_patience))

    def train(self, resume_from_checkpoint: Any = None, *args: Any, **kwargs: Any) -> Any:
        if self.average and isinstance(resume_from_checkpoint, str | Path):
            self.average.resumed_from = Path(resume_from_checkpoint)
        frozen = frozen_encoder(self.model, self.args.world_size) if self.is_frozen else nullcontext()
        # Said outright, or torch warns of it at the first sparse gradient.
        with without_cudnn_attention(), check_sparse_tensor_invariants(False), frozen:
            return super().train(resume_from_checkpoint, *args, **kwargs)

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
        examples = load_rows(self.task.name, dataset, "evaluate", like=self.model.config)
        with self.average.in_place() if self.average else nullcontext():
            rows, decodings = examples.rows, decode_all(self._pipeline(), examples.rows, self.args)
        metric = self.task.metric(self.model.config, examples.columns)
        scores = scores_by_decoding(self.task, metric, rows, decodings)
        default = next(iter(decodings))
        self._keep_scores(metric, examples, decodings)
        scores["score"] = scores[default]
        if self.compute_metrics is not None:
            scores |= self.compute_metrics(EvalPrediction(decodings[default], rows))
        metrics = {f"{metric_key_prefix}_{name}": value for name, value in scores.items()}
        metrics |= speed_metrics(metric_key_prefix, started, num_samples=len(rows))
        self.log(metrics)
        self.control: Any = self.callback_handler.on_evaluate(self.args, self.state, self.control, metrics)
        return metrics

    def predict(self, test_dataset: Any, ignore_keys: Any = None, metric_key_prefix: str = "test") -> PredictionOutput:
        """`predictions` holds the pipeline's result for each row."""
        started = time.time()
        rows = load_rows(self.task.name, test_dataset, "predict", like=self.model.config).rows
        decodings = decode_all(self._pipeline(), rows, self.args)
        metrics = speed_metrics(metric_key_prefix, started, num_samples=len(rows))
        return PredictionOutput(next(iter(decodings.values())), None, metrics)

    def calibrate(self, dataset: Any) -> dict[str, Any]:
        """Fit the temperature, and any threshold or offsets, to rows that the model neither trains nor is scored on.

        They go into its config, so call this before `save_model`. Returns them, with the calibration before and after.
        """
        rows = load_rows(self.task.name, dataset, "evaluate", like=self.model.config).rows
        pipeline = self._pipeline()
        report, _ = tune(self.task, pipeline, rows, map_rows(pipeline.outputs, rows, "calibrating", self.args))
        if not report:
            raise DataError(f"Calibration needs {FEWEST_ROWS} rows or more, and two different texts.")
        self.model.config.scores = {}  # They came from other settings.
        return report

    def save_model(self, output_dir: str | None = None, *args: Any, **kwargs: Any) -> None:
        super().save_model(output_dir, *args, **kwargs)
        if self.args.should_save and self.average:
            self.average.save(Path(output_dir or self.args.output_dir))

    def _pipeline(self) -> Any:
        self.model.eval()
        return self._kept_pipeline

    @cached_property
    def _kept_pipeline(self) -> Any:
        return self.task.pipeline(self.model, self.processing_class, task=self.task.name, device=self.args.device)


@rare_collections()
def _windows(rows: Sequence[Row], processor: Any) -> Dataset:
    chunks = (processor.windows(rows[i : i + _ROWS_A_CHUNK]) for i in range(0, len(rows), _ROWS_A_CHUNK))
    parts = [Dataset.from_dict(as_columns(chunk)) for chunk in chunks if chunk]
    if not parts:
        raise DataError("train_dataset has no row with a text to learn from.")
    return concatenate_datasets(parts)
