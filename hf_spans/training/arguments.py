"""TrainingArguments with defaults that suit small encoders, and the choices made for the user."""

import copy
import math
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from transformers import TrainingArguments

from hf_spans.core.modeling import SpansPreTrainedModel, is_pretrained
from hf_spans.training.hardware import has_accelerator, has_fast_bf16, leave_group_at_exit, reclaim_cores


def enough_epochs(steps: int, batches_an_epoch: float, fewest: int, most: int) -> int:
    """The epochs that reach so many steps, within bounds, so that a small file is not left undertrained."""
    return min(max(fewest, math.ceil(steps / math.ceil(batches_an_epoch))), most)


def precision_of(args: TrainingArguments) -> str:
    return "bf16" if args.bf16 else "fp16" if args.fp16 else "float32"


def data_seed_of(args: TrainingArguments) -> int:
    return args.seed if args.data_seed is None else args.data_seed


def repo_id_of(args: TrainingArguments) -> str:
    return args.hub_model_id or Path(args.output_dir).resolve().name


def hub_settings(args: TrainingArguments) -> dict[str, Any]:
    """As options of `push_to_hub`."""
    return {"private": args.hub_private_repo, "token": args.hub_token, "revision": args.hub_revision}


def card_settings(args: TrainingArguments) -> dict[str, Any]:
    length = {"max_steps": args.max_steps} if args.max_steps > 0 else {"epochs": args.num_train_epochs}
    aids = ("head_learning_rate", "layer_decay", "freeze_encoder", "ema_decay", "early_stopping_patience")
    return length | {
        "batch": args.train_batch_size * args.world_size * args.gradient_accumulation_steps,
        "learning_rate": args.learning_rate,
        **{name: value for name in aids if (value := getattr(args, name, None))},
        "precision": precision_of(args),
        "device": args.device.type,
        "seed": args.seed,
    }


def _option(default: Any, help_text: str) -> Any:
    return field(default=default, metadata={"help": help_text})


@dataclass
class SpanTrainingArguments(TrainingArguments):
    """`TrainingArguments`, where `None` leaves a setting to be fitted to the model, the data and the hardware."""

    learning_rate: float | None = _option(None, "Default: by size, from 4e-3 from scratch down to 1.5e-5.")
    head_learning_rate: float | None = _option(None, "For the layers above the encoder. Default: the task's.")
    num_train_epochs: float | None = _option(None, "Default: the task's, more from scratch, and up to 20 if small.")
    layer_decay: float | None = _option(None, "Each layer of the encoder learns at this share of the next one's rate.")
    freeze_encoder: bool = _option(False, "Train only the head. Epochs after the first then take little time.")
    lora: bool = _option(False, "Train LoRA adapters and the head, and save them merged into the encoder.")
    lora_rank: int = _option(8, "The adapters' rank.")
    adapter_only: bool = _option(False, "As --lora, but save only the adapters and the head: a few megabytes.")
    ema_decay: float | None = _option(None, "Keep a moving average of the weights, such as 0.99, and save that.")
    early_stopping_patience: int | None = _option(None, "Stop after so many epochs with no gain, and keep the best.")
    cuda_graphs: bool = _option(False, "On one GPU, replay steps as CUDA graphs. It has not been run on a GPU.")
    cpu_shortcuts: bool = _option(True, "On a CPU, draw dropout in bulk and update only the embeddings that are used.")
    logging_nan_inf_filter: bool = _option(False, "A NaN loss stops the run either way.")
    bf16: bool | None = _option(None, "Default: on where the hardware has bf16.")
    per_device_train_batch_size: int | None = _option(None, "Windows, or for aspects rows. Default: the task's.")
    warmup_steps: float = _option(0.1, "Steps of warm-up, or their share of all steps.")
    weight_decay: float = _option(0.01, "AdamW's weight decay.")
    save_steps: float = _option(250, "Steps between the checkpoints that a rerun carries on from.")
    save_total_limit: int | None = _option(1, "Checkpoints kept.")

    def __post_init__(self) -> None:
        self.use_cpu: bool = self.use_cpu or not has_accelerator()  # Without it, CPU processes do not join up.
        if self.use_cpu:
            self.dataloader_pin_memory = False
        elif self.cuda_graphs and self.accelerator_config is None:  # A copy that blocks would wait for each step.
            self.accelerator_config: Any = {"non_blocking": True}
        if self.bf16 is None:
            self.bf16 = not self.fp16 and has_fast_bf16(self.use_cpu)
        self.lora = self.lora or self.adapter_only
        if self.lora and self.freeze_encoder:
            raise ValueError("lora trains the encoder through adapters, and freeze_encoder not at all. Choose one.")
        if self.early_stopping_patience:
            self.load_best_model_at_end = self.restore_callback_states_from_checkpoint = True
            self.eval_strategy: Any = "epoch" if self.eval_strategy == "no" else self.eval_strategy
            self.save_strategy = self.eval_strategy
        if self.load_best_model_at_end:
            self.metric_for_best_model: str | None = self.metric_for_best_model or "score"
        super().__post_init__()
        if self.world_size > 1:
            leave_group_at_exit()
        elif self.use_cpu:
            reclaim_cores()

    @classmethod
    def of(cls, args_or_folder: Self | str | Path) -> Self:
        if isinstance(args_or_folder, str | Path):
            return cls(output_dir=str(args_or_folder))
        if not isinstance(args_or_folder, cls):
            raise TypeError(f"args must be a folder or {cls.__name__}, not {type(args_or_folder).__name__}.")
        return args_or_folder

    @property
    def train_batch_size(self) -> int:
        return (self.per_device_train_batch_size or SpansPreTrainedModel.batch_size) * max(self.n_gpu, 1)

    @property
    def devices(self) -> int:
        """How many devices share a step, in one process or in several."""
        return self.world_size * max(self.n_gpu, 1)

    def changed(self, **changes: Any) -> Self:
        # dataclasses.replace would set up the devices and the process group again.
        changed = copy.copy(self)
        changed.__dict__.update(changes)
        return changed

    def fitted(self, model: Any, windows: int) -> Self:
        """These arguments with the schedule filled in."""
        encoder = model.config.get_text_config()
        size = getattr(encoder, "hidden_size", 0)
        is_base = is_pretrained(encoder) and size >= 512
        defaults = {each.name: each.default for each in fields(self)}
        own = {} if is_pretrained(encoder) else encoder.schedule
        if unset := {name: value for name, value in own.items() if getattr(self, name) == defaults[name] != value}:
            return self.changed(**unset).fitted(model, windows)
        # A language model of transformers' has no schedule of its own.
        kind = model if isinstance(model, SpansPreTrainedModel) else SpansPreTrainedModel
        batch_size = self.per_device_train_batch_size or kind.batch_size
        in_a_step = batch_size * self.devices * self.gradient_accumulation_steps
        batches = windows / in_a_step
        changes: dict[str, float] = {"per_device_train_batch_size": batch_size}
        if self.learning_rate is None:
            small_rate = 2e-4 if in_a_step >= 16 else 1e-4
            rate = small_rate if size < 512 else (5e-5 if batches < 100 else 3e-5) if size < 1024 else 1.5e-5
            if getattr(model.config, "lora", None):  # Adapters start from nothing, so they need larger steps.
                rate = 1e-3 if size < 512 else 3e-4
            changes["learning_rate"] = rate if is_pretrained(encoder) else 4e-3 if size < 512 else 2e-3
        head_rate = kind.head_learning_rate or (1e-3 if self.freeze_encoder else None)
        if self.head_learning_rate is None and head_rate:
            changes["head_learning_rate"] = max(head_rate, self.learning_rate or changes["learning_rate"])
        if self.num_train_epochs is None:
            fewest = kind.fewest_epochs * (1 if is_pretrained(encoder) and not self.freeze_encoder else 2)
            changes["num_train_epochs"] = enough_epochs(60 if is_base else 150, batches, fewest, most=20)
        return self.changed(**changes)
