"""A softmax over a Huffman tree: a label's probability is that of each turn on the way to it (Mikolov et al. 2013)."""

import heapq
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn.functional import logsigmoid

_UNREACHED = -1e4


def huffman_tree(counts: Sequence[int]) -> list[tuple[int, int]]:
    """The two children of each fork. Labels are numbered first and then the forks, of which the last is the root."""
    heap = sorted((count, label) for label, count in enumerate(counts))
    forks: list[tuple[int, int]] = []
    while len(heap) > 1:
        (left_count, left), (right_count, right) = heapq.heappop(heap), heapq.heappop(heap)
        heapq.heappush(heap, (left_count + right_count, len(counts) + len(forks)))
        forks.append((left, right))
    return forks


class HuffmanSoftmax(nn.Linear):
    """Row `i` of the weights scores the left turn at fork `i`."""

    children_of: Tensor  # (forks, 2)
    path_forks: Tensor  # (labels, depth)
    path_turns: Tensor  # 1 for left, -1 for right, and 0 past the path's end.

    def __init__(self, size: int, counts: Sequence[int]) -> None:
        super().__init__(size, len(counts) - 1)
        tree, labels = huffman_tree([max(count, 1) for count in counts]), len(counts)
        paths: dict[int, list[tuple[int, int]]] = {2 * labels - 2: []}
        for fork in reversed(range(len(tree))):
            for child, turn in zip(tree[fork], (1, -1), strict=True):
                paths[child] = [*paths[labels + fork], (fork, turn)]
        depth = max(map(len, paths.values()))
        steps = torch.tensor([paths[label] + [(0, 0)] * (depth - len(paths[label])) for label in range(labels)])
        self.register_buffer("children_of", torch.tensor(tree))
        self.register_buffer("path_forks", steps[..., 0].clone())
        self.register_buffer("path_turns", steps[..., 1].clone())

    def of_labels(self, features: Tensor, labels: Tensor) -> Tensor:
        """The log-probabilities of (batch, some) labels, at the cost of their paths alone."""
        turns = self.path_turns[labels]
        scores = self._scores(features, self.path_forks[labels].flatten(1)).view(turns.shape)
        return (logsigmoid(scores * turns) * (turns != 0)).sum(-1)

    def forward(self, input: Tensor) -> Tensor:
        """The log-probability of every label."""
        scores = super().forward(input).float()
        levels = zip(self.path_forks.T, self.path_turns.T, strict=True)
        return sum(
            (logsigmoid(scores[:, forks] * turns) * (turns != 0) for forks, turns in levels), scores.new_zeros(())
        )

    def search(self, features: Tensor, k: int) -> Tensor:
        """As `forward`, for the `k` likeliest labels only. It enters no fork that `k` labels already beat."""
        labels = len(self.path_forks)
        nodes = torch.full((len(features), 1), 2 * labels - 2, device=features.device)
        scores = torch.zeros(nodes.shape, device=features.device)
        while (is_fork := (nodes >= labels) & scores.isfinite()).any():
            forks = (nodes - labels).clamp(min=0)
            left = self._scores(features, forks)
            turns = torch.stack([logsigmoid(left).where(is_fork, 0), logsigmoid(-left).where(is_fork, -torch.inf)], -1)
            scores = (scores[..., None] + turns).flatten(1)
            nodes = self.children_of[forks].where(is_fork[..., None], nodes[..., None]).flatten(1)
            if k <= nodes.shape[1]:
                to_beat = scores.where(nodes < labels, -torch.inf).topk(k).values[:, -1:]
                scores = scores.where(scores >= to_beat, -torch.inf)
            scores, kept = scores.topk(int(scores.isfinite().sum(1).max()))
            nodes = nodes.gather(1, kept)
        found = scores.new_full((len(features), labels), _UNREACHED)
        return found.scatter_reduce(1, nodes.clamp(max=labels - 1), scores, "amax")

    def _scores(self, features: Tensor, forks: Tensor) -> Tensor:
        return ((self.weight[forks] @ features[..., None])[..., 0] + self.bias[forks]).float()
