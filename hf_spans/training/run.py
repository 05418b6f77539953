"""Cross-validation: a model for each fold, each trained once however often the run is started."""

import random
import shutil
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from transformers import AutoModel, AutoTokenizer, PrinterCallback, ProgressCallback, set_seed

from hf_spans.core.adapters import share_bases
from hf_spans.core.publishing import save
from hf_spans.core.task import Task
from hf_spans.data.folds import assign_folds
from hf_spans.data.problems import count
from hf_spans.data.rows import Examples, Row, texts_of
from hf_spans.encoders.creation import ENCODERS, new_encoder
from hf_spans.training.arguments import SpanTrainingArguments, data_seed_of, precision_of
from hf_spans.training.folder import RunFolder, last_whole_checkpoint
from hf_spans.training.processes import map_rows, say, wait_for_everyone
from hf_spans.training.progress import NamedProgress
from hf_spans.training.trainer import SpanTrainer

HELD_OUT_PARTS = 10
T = TypeVar("T")
ModelAndTokenizer = tuple[Any, Any]


@dataclass
class Run:
    """`fold_of` gives the fold that holds each row out, or None for a row that every model trains on."""

    task: Task
    examples: Examples
    folds: int
    fold_of: Sequence[int | None]
    encoders: Sequence[str]
    model_settings: dict[str, Any]
    prepare: Callable[[list[Row]], list[Row]]
    args: SpanTrainingArguments
    folder: RunFolder
    eval_rows: list[Row]
    callbacks: Sequence[Any] = ()
    encoder_settings: Mapping[str, Any] = field(default_factory=dict)
    combine: str = "mean"
    bags: int = 1
    _with_adapters: list[Any] = field(default_factory=list)

    def inside(self, fold: int, rows: Sequence[Row]) -> list[Row]:
        return [row for row, own in zip(rows, self.fold_of, strict=True) if own == fold]

    def outside(self, fold: int, rows: Sequence[Row]) -> list[Row]:
        return [row for row, own in zip(rows, self.fold_of, strict=True) if own != fold]

    def train_member(self, fold: int, bag: int = 0) -> ModelAndTokenizer:
        """The task's model for this fold, or this bag: a draw of the rows with repeats. Encoders take them in turn."""
        rows, held_out = self.outside(fold, self.examples.rows), self.inside(fold, self.examples.rows)
        watched = held_out or self.eval_rows
        if self.args.load_best_model_at_end and not self.stops_on_held_out():  # Scored rows must not choose the epoch.
            parts = assign_folds(rows, [""] * len(rows), HELD_OUT_PARTS, data_seed_of(self.args))
            watched = [row for row, part in zip(rows, parts, strict=True) if not part]
            rows = [row for row, part in zip(rows, parts, strict=True) if part]
        number = fold + bag
        if self.bags > 1:
            rows = random.Random(self.args.seed + bag).choices(rows, k=len(rows))
        return self.fit(
            f"fold-{fold + 1}" if self.folds > 1 else f"bag-{bag + 1}" if self.bags > 1 else "model",
            partial(self._build, self.encoders[number % len(self.encoders)], rows),
            self.prepare(rows),
            watched,
            seed=self.args.seed + number,
        )

    def train_without_folds(self) -> ModelAndTokenizer:
        models, tokenizers = zip(*(self.train_member(0, bag) for bag in range(self.bags)), strict=True)
        model = (
            models[0] if self.bags == 1 else self.task.ensemble.from_members(models, tokenizers, combine=self.combine)
        )
        return model, tokenizers[0]

    def stops_on_held_out(self) -> bool:
        """Where other rows give the score, the held-out ones may choose the best epoch, and then go unreported."""
        return self.args.load_best_model_at_end and self.folds == 1 and bool(self.eval_rows) and 0 in self.fold_of

    def _build(self, encoder: str, rows: list[Row]) -> ModelAndTokenizer:
        if encoder not in ENCODERS:
            return self.task.build(encoder, self.examples, rows, **self.model_settings)
        texts = (text for row in rows for text in (*texts_of(row), row.get(self.task.pipeline.label_role, "")))
        settings = self.task.encoder_settings(encoder, self.examples, self.args.device.type)
        settings |= self.encoder_settings
        with TemporaryDirectory() as folder:
            say(self.args, new_encoder(encoder, texts, folder, **settings))
            model, tokenizer = self.task.build(folder, self.examples, rows, **self.model_settings)
        return model, tokenizer

    def fit(
        self,
        name: str,
        build: Callable[[], ModelAndTokenizer],
        rows: list[Row],
        eval_rows: list[Row] | None = None,
        **changed_args: Any,
    ) -> ModelAndTokenizer:
        """Train what `build` makes, or carry on from its last checkpoint, or load it if it is finished."""
        finished = self.folder.unfinished / name
        if finished.exists():
            say(self.args, f"{name}: finished in an earlier run.")
        else:
            working = finished.with_name(f"{name}-training")
            if not eval_rows:
                changed_args |= {"eval_strategy": "no", "load_best_model_at_end": False, "metric_for_best_model": None}
            args = self.args.changed(output_dir=str(working), push_to_hub=False, **changed_args)
            set_seed(args.seed)
            model, tokenizer = build()
            trainer = SpanTrainer(
                model,
                args,
                train_dataset=replace(self.examples, rows=rows),
                eval_dataset=replace(self.examples, rows=eval_rows) if eval_rows else None,
                processing_class=tokenizer,
                callbacks=list(self.callbacks),
            )
            self._train(name, trainer, len(rows), last_whole_checkpoint(working))
            wait_for_everyone()  # Others may still be reading the best checkpoint.
            if args.should_save:
                save(model, tokenizer, working / "model")
                (working / "model").rename(finished)
                shutil.rmtree(working)
            wait_for_everyone()
        # Always from the saved copy, so that a rerun goes on exactly as the first run would have.
        has_tokenizer = (finished / "tokenizer_config.json").exists()
        model = AutoModel.from_pretrained(finished)
        if model.config.adapters():
            self._with_adapters.append(model)
            share_bases(self._with_adapters)
        return model, AutoTokenizer.from_pretrained(finished) if has_tokenizer else None

    def _train(self, name: str, trainer: SpanTrainer, rows: int, checkpoint: str | None) -> None:
        args = trainer.args
        trainer.remove_callback(PrinterCallback)
        if trainer.pop_callback(ProgressCallback):
            trainer.add_callback(NamedProgress(name))
        length = count(args.max_steps, "step") if args.max_steps > 0 else f"{args.num_train_epochs:g} epochs"
        say(
            args,
            f"{name}: {count(rows, 'row')}, {length}, learning rate {args.learning_rate:g}, "
            f"batch {args.train_batch_size * args.world_size}, {precision_of(args)} on {args.device.type}"
            + (f", carrying on from step {checkpoint.rpartition('-')[2]}." if checkpoint else "."),
        )
        trainer.train(resume_from_checkpoint=checkpoint)

    def out_of_fold(
        self,
        title: str,
        rows: Sequence[Row],
        models: Sequence[ModelAndTokenizer],
        predict: Callable[[Any, Any, list[Row]], Sequence[T]],
    ) -> list[T]:
        """`predict(model, tokenizer, rows)` for every row, each by the model that did not train on it."""
        by_fold = {}
        for fold, (model, tokenizer) in enumerate(models):
            with_model = partial(predict, model.to(self.args.device), tokenizer)
            by_fold[fold] = iter(map_rows(with_model, self.inside(fold, rows), f"{title}, fold {fold + 1}", self.args))
            model.cpu()
        return [next(by_fold[fold]) for fold in self.fold_of if fold is not None]
