"""What a run will do, settled before any training starts."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from pathlib import Path
from typing import Any

from hf_spans.core.adapters import check_pushable
from hf_spans.core.ensemble import RULES
from hf_spans.core.task import Task
from hf_spans.data.folds import assign_folds
from hf_spans.data.memos import digest
from hf_spans.data.problems import DataError, count, some
from hf_spans.data.rows import Examples, Row, has_text, texts_of
from hf_spans.encoders.creation import ENCODERS
from hf_spans.training.arguments import SpanTrainingArguments, data_seed_of
from hf_spans.training.folder import RunFolder
from hf_spans.training.processes import say
from hf_spans.training.run import HELD_OUT_PARTS, Run
from hf_spans.training.tuning import MOST_ROWS
from hf_spans.workflows.loading import load_config

_FEWEST_TEXTS_TO_HOLD_OUT = 50
# A run carries on only if these are unchanged. Logging, saving and precision may differ.
_ARGUMENTS_THAT_SHAPE_WEIGHTS = (
    *("learning_rate", "num_train_epochs", "max_steps", "warmup_steps", "lr_scheduler_type", "lr_scheduler_kwargs"),
    *("per_device_train_batch_size", "gradient_accumulation_steps", "devices", "dataloader_drop_last"),
    *("optim", "optim_args", "weight_decay", "adam_beta1", "adam_beta2", "adam_epsilon", "max_grad_norm"),
    *("seed", "data_seed", "neftune_noise_alpha", "load_best_model_at_end"),
    *("head_learning_rate", "layer_decay", "freeze_encoder", "ema_decay", "early_stopping_patience"),
    *("lora", "lora_rank", "adapter_only"),
)


def plan_run(
    task: Task,
    examples: Examples,
    eval_examples: Examples | None,
    args: SpanTrainingArguments,
    encoder: str | Sequence[str] | None,
    folds: int,
    prepare: Callable[[list[Row]], list[Row]],
    model_settings: dict[str, Any],
    callbacks: Sequence[Any],
    encoder_settings: Mapping[str, Any],
    combine: str,
    held_out: float | None,
    bags: int,
) -> Run:
    if folds < 1:
        raise DataError(f"--folds must be 1 or more, not {folds}.")
    if held_out is not None and (folds > 1 or not 0 <= held_out <= 0.5):
        raise DataError("--held_out is a share of the rows, from 0 to 0.5, and goes with one fold.")
    if bags < 1 or (bags > 1 and folds > 1):
        raise DataError("--bags must be 1 or more, and goes with one fold.")
    if combine not in RULES:
        raise DataError(f"--combine must be {' or '.join(RULES)}, not {combine}.")
    for each in filter(None, (examples, eval_examples)):
        say(args, _describe(each))
    if examples.targets:
        say(
            args,
            f"{task.targets_name.capitalize()}: {', '.join(examples.targets)}. Labels: {', '.join(examples.labels)}.",
        )
    elif not task.pipeline.label_role:
        say(args, f"Labels: {some(examples.labels, 60)}.")
    elif (role := task.pipeline.label_role) not in examples.columns:
        say(args, f"No {role} column, so the model reads the text alone. --{role}_column NAME names one.")
    elif examples.labels:
        counts = Counter(row[role] for row in examples.rows)
        say(args, "Labels: " + ", ".join(f"{label} ({counts[label]:,})" for label in examples.labels) + ".")
    eval_rows = unseen_rows(eval_examples, examples) if eval_examples else []
    if eval_examples and (seen := len(eval_examples.rows) - len(eval_rows)):
        say(args, f"{eval_examples.name}: {count(seen, 'row')} left out of the score, as the text is also trained on.")
    encoders = _choose_encoders(task, examples, encoder, max(folds, bags), args)
    if encoder_settings and not set(encoders) & set(ENCODERS):
        raise DataError(f"{', '.join(encoder_settings)} can be set only for --encoder {' or '.join(ENCODERS)}.")
    _check_adapters(encoders, args)
    fold_of = _split(task, examples, folds, bool(eval_rows), held_out, args)
    record = {
        "task": task.name,
        "data": digest([examples.rows, prepare(list(examples.rows)), examples.labels, examples.columns]),
        "encoder": encoders,
        "encoder_settings": {name: _without_folder(name, value) for name, value in encoder_settings.items()},
        "folds": folds,
        "bags": bags,
        "combine": combine,
        "held_out_rows": sum(fold is not None for fold in fold_of),
        **model_settings,
        **weight_shaping(args),
    }
    if args.load_best_model_at_end:  # These then decide which rows choose the epoch, and how.
        record |= {name: getattr(args, name) for name in ("eval_strategy", "eval_steps", "metric_for_best_model")}
        record["has_eval_data"] = bool(eval_rows)
    folder = RunFolder(args.output_dir, record)
    data = task, examples, folds, fold_of
    return Run(
        *data, encoders, model_settings, prepare, args, folder, eval_rows, callbacks, encoder_settings, combine, bags
    )


def weight_shaping(args: SpanTrainingArguments) -> dict[str, Any]:
    return {name: getattr(args, name) for name in _ARGUMENTS_THAT_SHAPE_WEIGHTS}


def _describe(examples: Examples) -> str:
    columns = ", ".join(f"{role} from {column!r}" for role, column in examples.columns.items() if column != role)
    counts = examples.counted()
    used = f"{count(len(examples.rows), 'row')} used{counts and f' ({counts})'}"
    return f"{examples.name}: {'; '.join(filter(None, [used, columns]))}."


def unseen_rows(eval_examples: Examples, examples: Examples) -> list[Row]:
    trained_on = set(map(texts_of, examples.rows))
    unseen = [row for row in eval_examples.rows if texts_of(row) not in trained_on]
    return unseen if any(map(has_text, unseen)) else []


def _choose_encoders(
    task: Task, examples: Examples, encoder: str | Sequence[str] | None, folds: int, args: SpanTrainingArguments
) -> list[str]:
    if not encoder:
        encoder = task.default_encoder(examples, args.device.type)
        say(args, f"Encoder: {encoder}, the default for such rows on {args.device.type}. --encoder picks another.")
    encoders = list(map(str, encoder)) if isinstance(encoder, list | tuple) else [str(encoder)]
    if len(encoders) > folds:
        raise DataError(
            f"Each fold trains one encoder, so {len(encoders)} encoders need --folds {len(encoders)} or more."
        )
    for name in encoders:  # A mistyped name should not wait for its fold.
        if name not in ENCODERS:
            load_config(name)
    return encoders


def _check_adapters(encoders: Sequence[str], args: SpanTrainingArguments) -> None:
    if args.lora and (scratch := set(encoders) & set(ENCODERS)):
        raise DataError(f"--lora adapts a pretrained transformer, and {min(scratch)} starts from scratch.")
    if args.adapter_only and any(Path(name).resolve() == Path(args.output_dir).resolve() for name in encoders):
        raise DataError("--adapter_only would replace the encoder that the adapter needs. Name another --output_dir.")
    if args.adapter_only and args.push_to_hub:
        check_pushable(encoders)


def _split(
    task: Task, examples: Examples, folds: int, has_eval: bool, share: float | None, args: SpanTrainingArguments
) -> list[int | None]:
    rows = examples.rows
    strata = task.strata(examples)
    seed = data_seed_of(args)
    if folds > 1:
        return list(assign_folds(rows, strata, folds, seed))
    if share == 0 or (has_eval and not share and not task.needs_tuning_rows(examples)):
        return [None] * len(rows)
    if not share and len(set(map(texts_of, rows))) < _FEWEST_TEXTS_TO_HOLD_OUT:
        lost = (
            "no threshold or offset is fitted."
            if has_eval
            else "there will be no score. --eval_data with other texts gives one."
        )
        say(args, f"Too few rows to hold any out, so {lost}")
        return [None] * len(rows)
    parts = max(HELD_OUT_PARTS, len(rows) // MOST_ROWS) if has_eval else HELD_OUT_PARTS
    held, parts = (
        Fraction(share).limit_denominator(max(20, round(1 / share))).as_integer_ratio() if share else (1, parts)
    )
    fold_of = [0 if part < held else None for part in assign_folds(rows, strata, parts, seed)]
    use = "to tune on, so that --eval_data chooses nothing" if has_eval else "for the score"
    say(args, f"Holding out {count(fold_of.count(0), 'row')} {use}.")
    return fold_of


def _without_folder(name: str, value: Any) -> Any:
    """The record is saved beside the model, so it knows a file by its name and size, and not by its path."""
    return [Path(value).name, Path(value).stat().st_size] if name == "word_vectors" else value
