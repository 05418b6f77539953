"""An exponential moving average of a model's weights."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from transformers import TrainerCallback

_FILE = "average.safetensors"


class WeightAverage(TrainerCallback):
    """Follows the weights while they train, stands in for them in evaluation, and replaces them at the end."""

    def __init__(self, model: torch.nn.Module, decay: float) -> None:
        if not 0 < decay < 1:
            raise ValueError(f"ema_decay must be between 0 and 1, such as 0.99, not {decay}.")
        self.model, self.decay = model, decay
        self.resumed_from: Path | None = None
        self.averages: dict[str, torch.Tensor] = {}

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.averages = {name: weights.clone() for name, weights in self._weights().items()}
        if state.global_step:
            self._load(self.resumed_from or Path(args.output_dir, f"checkpoint-{state.global_step}"))

    def on_optimizer_step(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        # The memory starts short, or the first, random weights would linger through a brief run.
        decay = min(self.decay, (1 + state.global_step) / (10 + state.global_step))
        for name, weights in self._weights().items():
            self.averages[name].lerp_(weights, 1 - decay)

    def on_train_end(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        if args.load_best_model_at_end and state.best_model_checkpoint:
            self._load(Path(state.best_model_checkpoint))
        self._swap()
        self.averages = {}

    @contextmanager
    def in_place(self) -> Iterator[None]:
        self._swap()
        try:
            yield
        finally:
            self._swap()

    def save(self, checkpoint: Path) -> None:
        if self.averages:
            save_file(self.averages, checkpoint / _FILE)

    def _load(self, checkpoint: Path) -> None:
        for name, saved in load_file(checkpoint / _FILE).items():
            self.averages[name].copy_(saved)

    def _weights(self) -> dict[str, torch.Tensor]:
        return {name: weights.detach() for name, weights in self.model.named_parameters() if weights.requires_grad}

    def _swap(self) -> None:
        weights = self._weights()
        for name, average in self.averages.items():
            own = weights[name].clone()
            weights[name].copy_(average)
            average.copy_(own)
