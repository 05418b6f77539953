"""A Trainer that stops on a NaN, and whose checkpoints are whole however many processes write them."""

from typing import Any

import torch
from transformers import EarlyStoppingCallback, Trainer, TrainerCallback

from hf_spans.core.internals import WholeCheckpoints

_STEPS_BETWEEN_LOOKS = 50  # Reading a GPU's loss stops its queue of work.


class DivergedError(ArithmeticError, ValueError):
    """A ValueError too, which the command line shows as a message."""


class _FiniteCheck(TrainerCallback):
    """Stops the run before a checkpoint or a model with a NaN is saved."""

    def __init__(self) -> None:
        self.losses: Any = 0.0

    def on_epoch_end(self, *args: Any, **kwargs: Any) -> None:
        self.on_step_end(*args, **kwargs)

    def on_step_end(self, args: Any, state: Any, control: Any, model: Any = None, **kwargs: Any) -> None:
        is_kept = control.should_save or control.should_training_stop or control.should_evaluate
        if is_kept or args.device.type == "cpu" or state.global_step % _STEPS_BETWEEN_LOOKS == 0:
            total, self.losses = (
                self.losses + (sum(each.detach().sum() for each in model.parameters()) if is_kept else 0),
                0.0,
            )
            if not torch.as_tensor(total).isfinite():
                raise DivergedError(
                    f"The loss or the weights became NaN or infinite by step {state.global_step}, so training stopped "
                    f"and they were not saved. Lower --learning_rate from {args.learning_rate:g}"
                    f"{', or train without --fp16' if args.fp16 else ''}."
                )


class CheckedTrainer(WholeCheckpoints, Trainer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._finite = _FiniteCheck()
        self.add_callback(self._finite)

    def training_step(self, *args: Any, **kwargs: Any) -> Any:
        return self.noted(super().training_step(*args, **kwargs))

    def get_batch_samples(self, *args: Any, **kwargs: Any) -> Any:
        """From a run's last checkpoint, the base class would take one step more."""
        stoppers = [each for each in self.callback_handler.callbacks if isinstance(each, EarlyStoppingCallback)]
        for each in stoppers if not self.state.global_step else ():
            each.early_stopping_patience_counter = 0  # It may be left from an earlier run of this Trainer.
        has_stopped = any(each.early_stopping_patience_counter >= each.early_stopping_patience for each in stoppers)
        if has_stopped or self.state.global_step >= self.state.max_steps:
            self.control.should_training_stop = True
            return [], None
        return super().get_batch_samples(*args, **kwargs)

    def noted(self, loss: Any) -> Any:
        self._finite.losses = self._finite.losses + loss
        return loss
