"""Sequences of IOB2 tags: which are valid, the best one, and a CRF over them (Lafferty et al. 2001).

Tags are numbered as `tag_set` lists them: O is 0, each B is odd, and its I comes next.
"""

from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from hf_spans.core.batching import batches_by_length
from hf_spans.core.losses import IGNORED

_FORBIDDEN = -1e4
_WORDS_IN_A_BATCH = 4096


@cache
def penalties(tags: int) -> np.ndarray:
    """(before, after): 0 where one tag may follow the other. A sequence opens as it would go on after O."""
    before, after = np.indices((tags, tags))
    is_inside = (after > 0) & (after % 2 == 0)
    return np.where(is_inside & (before != after) & (before != after - 1), _FORBIDDEN, 0.0)


def best_valid_paths(scores: np.ndarray, borders: np.ndarray) -> np.ndarray:
    """`best_valid_path` for texts that stand end to end between `borders`. Most need no search."""
    path = scores.argmax(1)
    before = np.concatenate([[0], path])
    before[borders] = 0
    faults = np.flatnonzero(penalties(scores.shape[1])[before[:-1], path])
    for text in np.unique(borders.searchsorted(faults, "right")):
        own = slice(borders[text - 1], borders[text])
        path[own] = best_valid_path(scores[own])
    return path


def best_valid_path(scores: np.ndarray) -> np.ndarray:
    """The valid sequence with the highest sum of its (words, tags) scores, by Viterbi's method."""
    moves, path = penalties(scores.shape[1]), np.zeros(len(scores), int)
    best, came_from = scores[0] + moves[0], []
    for own in scores[1:]:
        candidates = best[:, None] + moves
        came_from.append(candidates.argmax(0))
        best = candidates.max(0) + own
    path[-1] = best.argmax()
    for i in reversed(range(len(came_from))):
        path[i] = came_from[i][path[i + 1]]
    return path


class Crf(nn.Module):
    """It has no scores for opening and closing, since a window may start and end anywhere in its text."""

    def __init__(self, tags: int) -> None:
        super().__init__()
        self.transitions = nn.Parameter(torch.zeros(tags, tags))

    def loss(self, logits: Tensor, labels: Tensor) -> Tensor:
        """The negative log-likelihood for each word. Tokens whose label is `IGNORED` are no part of the chain."""
        is_word = labels != IGNORED
        lengths = is_word.sum(1)
        words_first = (~is_word).int().argsort(dim=1, stable=True)[:, : max(int(lengths.max()), 1)]
        scores = logits.float().take_along_dim(words_first[..., None], dim=1)  # (batch, words, tags)
        tags, is_word = labels.gather(1, words_first).clamp(min=0), is_word.gather(1, words_first)
        moves = self._moves()
        steps = nn.functional.pad(moves[tags[:, :-1], tags[:, 1:]], (1, 0))
        gold = ((scores.take_along_dim(tags[..., None], dim=2)[..., 0] + steps) * is_word).sum()
        every_path = _reach(scores, moves).logsumexp(-1).gather(1, (lengths[:, None] - 1).clamp(min=0))[:, 0]
        return ((every_path * (lengths > 0)).sum() - gold) / lengths.sum().clamp(min=1)

    @torch.inference_mode()
    def probabilities(self, logits: list[np.ndarray]) -> list[np.ndarray]:
        """For each text's (words, tags) logits, each tag's probability at each word, over all valid sequences."""
        moves = self._moves().cpu().double()  # Sums over a long text outgrow float32.
        found = dict(enumerate(logits))
        filled = [i for i, own in enumerate(logits) if len(own)]
        for batch in batches_by_length([len(logits[i]) for i in filled], _WORDS_IN_A_BATCH):
            scores = [torch.from_numpy(logits[filled[i]]).double() for i in batch]
            for own in scores:
                own[0] += torch.from_numpy(penalties(len(moves))[0])
            ahead = _reach(pad_sequence(scores, batch_first=True), moves)
            back = _reach(pad_sequence([own.flip(0) for own in scores], batch_first=True), moves.T)
            for i, own, to_here, from_here in zip(batch, scores, ahead, back, strict=True):
                found[filled[i]] = (to_here[: len(own)] + from_here[: len(own)].flip(0) - own).softmax(-1).numpy()
        return list(found.values())

    def _moves(self) -> Tensor:
        return self.transitions.float() + torch.tensor(penalties(len(self.transitions))).float().to(
            self.transitions.device
        )


def _reach(scores: Tensor, moves: Tensor) -> Tensor:
    """(batch, words, tags): the log of the sum over all paths that end in each tag at each word."""
    first, *rest = scores.unbind(1)
    reached = [first]
    for own in rest:
        reached.append((reached[-1][..., None] + moves).logsumexp(1) + own)
    return torch.stack(reached, dim=1)
