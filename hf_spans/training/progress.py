"""What a run shows while it works."""

import sys
from typing import Any

from transformers import ProgressCallback

_SECONDS_BETWEEN_LINES = 10


class NamedProgress(ProgressCallback):
    """The Trainer's bar, with the fold's name, and with the loss beside it instead of in lines of its own."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def on_train_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        super().on_train_begin(args, state, control, **kwargs)
        if self.training_bar is not None:
            self.training_bar.set_description(self.name)
            if not sys.stderr.isatty():  # A log keeps every update.
                self.training_bar.mininterval = _SECONDS_BETWEEN_LINES

    def on_log(self, args: Any, state: Any, control: Any, logs: Any = None, **kwargs: Any) -> None:
        shown = {name: logs[name] for name in ("loss", "train_loss", "eval_score") if name in logs}
        if self.training_bar is not None and shown:
            self.training_bar.set_postfix(shown)
