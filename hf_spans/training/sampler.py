"""The order of training windows."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from torch.utils.data import Sampler
from transformers import TrainerCallback

_BATCHES_IN_A_POOL = 50


class LengthGroupedSampler(Sampler[int], TrainerCallback):
    """Batches of like length, in random order. The order depends only on the seed and the epoch.

    It learns the epoch as a callback, since accelerate loses `set_epoch` when several processes resume in mid-epoch.
    """

    def __init__(
        self, lengths: Sequence[int], batch_size: int, seed: int, weights: Sequence[float] | None = None
    ) -> None:
        """With `weights`, each epoch draws its windows anew, in proportion to them."""
        self.chances = None if weights is None else np.divide(weights, np.sum(weights))
        self.lengths = np.asarray(lengths)
        self.batch_size = batch_size
        self.seed = seed
        self.current_epoch = 0

    def on_epoch_begin(self, args: Any, state: Any, control: Any, **kwargs: Any) -> None:
        self.current_epoch = int(state.epoch or 0)

    def __len__(self) -> int:
        return len(self.lengths)

    def __iter__(self) -> Iterator[int]:
        random = np.random.default_rng([self.seed, self.current_epoch])
        order = (
            random.permutation(len(self))
            if self.chances is None
            else random.choice(len(self), len(self), p=self.chances)
        )
        # The short batch goes last: anywhere else it would put every later batch out of step.
        full, rest = np.split(order, [len(order) - len(order) % self.batch_size])
        pools = np.arange(len(full)) // (self.batch_size * _BATCHES_IN_A_POOL)
        batches = full[np.lexsort((self.lengths[full], pools))].reshape(-1, self.batch_size)
        return iter([*random.permutation(batches).ravel().tolist(), *rest.tolist()])
