"""Training a head alone, on an encoder that reads each window only once."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import psutil
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence


class WindowMemory:
    """Keeps an encoder's output in half precision, in up to `room` bytes. What does not fit is read each time."""

    def __init__(self, room: int) -> None:
        self.room = room
        self.kept: dict[bytes, Tensor] = {}

    @torch.no_grad()
    def __call__(self, read: Callable[..., Tensor], ids: Tensor, mask: Tensor, types: Tensor | None) -> Tensor:
        lengths = mask.sum(1).tolist()
        inputs = (ids[..., None] if types is None else torch.stack([ids, types], dim=-1)).cpu().numpy()
        keys = [own[:length].tobytes() for own, length in zip(inputs, lengths, strict=True)]
        found = {key: self.kept[key] for key in keys if key in self.kept}
        if new := [i for i, key in enumerate(keys) if key not in found]:
            hidden = read(ids[new], mask[new], None if types is None else types[new])
            for i, vectors in zip(new, hidden, strict=True):
                found[keys[i]] = own = vectors[: lengths[i]].to("cpu", torch.float16, copy=True)
                if own.nbytes <= self.room:
                    self.kept[keys[i]] = own
                    self.room -= own.nbytes
        padded = pad_sequence([found[key] for key in keys], batch_first=True).to(ids.device, torch.float32)
        return torch.nn.functional.pad(padded, (0, 0, 0, ids.shape[1] - padded.shape[1]))


@contextmanager
def frozen_encoder(model: Any, processes: int) -> Iterator[None]:
    trainable = [each for each in model.encoder.parameters() if each.requires_grad]
    for each in trainable:
        each.requires_grad_(False)
    model.window_memory = WindowMemory(psutil.virtual_memory().available // (3 * processes))
    try:
        yield
    finally:
        model.window_memory = None
        for each in trainable:
            each.requires_grad_(True)
