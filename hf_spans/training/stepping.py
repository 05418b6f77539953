"""The part of our Trainer that takes a step: in bounded memory, as fast as the device allows, and never on a NaN."""

from contextlib import nullcontext
from functools import cached_property, partial
from typing import Any

import torch
from torch import Tensor

from hf_spans.core.batching import in_parts, token_budget
from hf_spans.core.internals import TrainerInternals
from hf_spans.core.modeling import is_pretrained, is_transformer
from hf_spans.training.arguments import SpanTrainingArguments
from hf_spans.training.faults import CheckedTrainer
from hf_spans.training.rates import set_rates
from hf_spans.training.replay import ReplayedSteps, can_replay, recomputes_layers
from hf_spans.training.shortcuts import CpuShortcuts, UsedEmbeddings


class SteppingTrainer(TrainerInternals, CheckedTrainer):
    model: Any
    processor: Any
    is_frozen: bool

    _share_of_step, _has_stepped, _has_shortcuts, _can_replay = 1.0, False, False, False
    _replayed: ReplayedSteps | None = None
    _embeddings: UsedEmbeddings | None = None

    def train(self, *args: Any, **kwargs: Any) -> Any:
        self._has_stepped = False
        try:
            return super().train(*args, **kwargs)
        finally:
            self._replayed, self._has_shortcuts = None, False

    def training_step(self, model: Any, inputs: Any, num_items_in_batch: Any = None) -> Any:
        if not self._has_stepped:  # Any checkpoint is loaded by now.
            self._set_up_steps()
        loss = self._replay(model, inputs)
        return self._in_parts(model, inputs, num_items_in_batch) if loss is None else self.noted(loss)

    def compute_loss(self, model: Any, inputs: Any, return_outputs: bool = False, **options: Any) -> Any:
        with CpuShortcuts(self._embeddings) if self._has_shortcuts else nullcontext():
            loss, outputs = super().compute_loss(model, inputs, True, **options)
        return (loss * self._share_of_step, outputs) if return_outputs else loss * self._share_of_step

    def create_optimizer(self, *args: Any, **kwargs: Any) -> Any:
        is_new = self.optimizer is None
        optimizer = super().create_optimizer(*args, **kwargs)
        if is_new and isinstance(self.args, SpanTrainingArguments):
            set_rates(optimizer, self.model.base_model, self.args.head_learning_rate, self.args.layer_decay)
            self._embeddings = self._used_embeddings()
            if self._embeddings:
                self._embeddings.stand_in(optimizer)
                self.further_parameters = [self._embeddings.rows]
            optimizer.register_load_state_dict_post_hook(_check_shapes)
        return optimizer

    def floating_point_ops(self, inputs: Any) -> int:
        return 6 * inputs["input_ids"].numel() * self._weights_counted  # The base class counts them at every step.

    @cached_property
    def _weights_counted(self) -> int:
        return self.model.num_parameters(exclude_embeddings=True)

    def _set_up_steps(self) -> None:
        self._has_stepped, self._has_shortcuts = True, self._takes_shortcuts()
        if self._embeddings:
            self._embeddings.read()
        # Someone else's loss may depend on what only Python knows, such as the step.
        has_our_loss = type(self).compute_loss is SteppingTrainer.compute_loss and not self.compute_loss_func
        is_ours = has_our_loss and isinstance(self.args, SpanTrainingArguments)
        self._can_replay = is_ours and self.processor.longest_replayed > 0 and can_replay(self.model, self.args)

    def _takes_shortcuts(self) -> bool:
        # A checkpointed layer runs again in the backward pass, where it would not find them.
        is_plain = not (recomputes_layers(self.model, self.args) or self.args.torch_compile)
        is_wanted = getattr(self.args, "cpu_shortcuts", False) and self.args.device.type == "cpu"
        return is_wanted and is_plain and is_transformer(self.model.config.get_text_config())

    def _used_embeddings(self) -> UsedEmbeddings | None:
        """Another collator may bring ids that no training row has, and other processes see only the model's weights."""
        is_known = self.train_dataset is not None and self.data_collator == self.processor.collate
        if not (self._takes_shortcuts() and is_known and self.args.world_size == 1):
            return None
        table = self.model.bare_encoder().get_input_embeddings()
        ids = self.train_dataset.data.column("input_ids").combine_chunks().flatten().unique().to_pylist()
        padding = self.processor.padding["input_ids"], getattr(table, "padding_idx", None) or 0
        return UsedEmbeddings(table.weight, torch.tensor([*ids, *padding])) if table.weight.requires_grad else None

    def _replay(self, model: Any, inputs: Any) -> Tensor | None:
        if not self._can_replay:
            return None
        if not model.training:
            model.train()
        self._replayed = ReplayedSteps.of(self.model, self._replayed)
        if not self._replayed:
            return None
        self._replayed.hold_gradients()
        if not (batch := self.processor.for_replay(inputs, token_budget(self.args.device))):
            return None
        share = 1 / self.current_gradient_accumulation_steps
        return self._replayed.step(partial(self.compute_loss, model), self.on_device(batch), share)

    def _in_parts(self, model: Any, inputs: Any, num_items_in_batch: Any) -> Any:
        """Long texts go through in parts whose gradients add up, so that a step's memory is bounded."""
        is_heavy = is_pretrained(self.model.config.get_text_config()) and not self.is_frozen
        parts = in_parts(inputs, token_budget(self.args.device) * (4 if is_heavy else 64))
        losses = []
        for part in parts:
            self._share_of_step = len(part["input_ids"]) / len(inputs["input_ids"])
            with nullcontext() if part is parts[-1] else self.accelerator.no_sync(model):
                losses.append(super().training_step(model, part, num_items_in_batch))
        self._share_of_step = 1.0
        return sum(losses)


def _check_shapes(optimizer: torch.optim.Optimizer) -> None:
    for weights, state in optimizer.state.items():
        if "exp_avg" in state and state["exp_avg"].shape != weights.shape:
            raise ValueError(
                "This checkpoint's optimizer holds only the embeddings that its rows used. Carry on with the same "
                "rows, in one process on a CPU, or start the run afresh."
            )
