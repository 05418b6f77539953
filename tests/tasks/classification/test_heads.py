import pytest
import torch

from hf_spans.tasks.classification.huffman import HuffmanSoftmax
from hf_spans.tasks.classification.pooling import Pooling

HIDDEN = torch.tensor([[[1.0, 8], [5, 2], [3, 4], [99, 99]], [[-1, -2], [99, 99], [99, 99], [99, 99]]])
IS_REAL = HIDDEN[..., 0] < 99


@pytest.mark.parametrize(
    ("kind", "options", "expected"),
    [
        ("first", {}, [[1, 8], [-1, -2]]),
        ("last", {}, [[3, 4], [-1, -2]]),
        ("last", {"backward_size": 1}, [[3, 8], [-1, -2]]),
        ("mean", {}, [[3, 14 / 3], [-1, -2]]),
        ("max", {}, [[5, 8], [-1, -2]]),
        ("kmax", {"kept_maxima": 2}, [[5, 8, 3, 4], [-1, -2, 0, 0]]),
    ],
)
def test_poolings_leave_padding_out(kind, options, expected):
    torch.testing.assert_close(Pooling(kind, 2, **options)(HIDDEN, IS_REAL), torch.tensor(expected).float())


def test_attention_leaves_padding_out():
    pooling = Pooling("attention", 2)
    torch.testing.assert_close(pooling(HIDDEN, IS_REAL), pooling(HIDDEN * IS_REAL[..., None], IS_REAL))


@pytest.fixture
def tree():
    torch.manual_seed(0)
    return HuffmanSoftmax(6, [1000 // rank for rank in range(1, 60)] + [0])


def test_a_huffman_tree_is_a_distribution_with_short_paths_for_common_labels(tree):
    features, labels = 3 * torch.randn(5, 6), torch.randint(60, (5, 2))
    torch.testing.assert_close(tree(features).exp().sum(1), torch.ones(5))
    torch.testing.assert_close(tree.of_labels(features, labels), tree(features).gather(1, labels))
    depths = tree.path_turns.abs().sum(1)
    assert depths[0] == 2 and depths[-1] == depths.max()


@pytest.mark.parametrize("k", [1, 5, 60, 99])
def test_the_search_finds_the_likeliest_and_passes_over_others(tree, k):
    features = 3 * torch.randn(20, 6)
    found = tree.search(features, k)
    torch.testing.assert_close(tuple(found.topk(min(k, 60))), tuple(tree(features).topk(min(k, 60))))
    assert (found > -1e3).sum() == 20 * min(k, 60)
