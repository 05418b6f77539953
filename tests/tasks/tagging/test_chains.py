from itertools import pairwise, product

import numpy as np
import pytest
import torch

from hf_spans.tasks.tagging.chains import Crf, best_valid_path
from hf_spans.text.tags import runs_of, tag_set, tags_of

TAGS = tag_set(["A", "B"])


def valid_paths(length):
    paths = product(range(len(TAGS)), repeat=length)
    return [path for path in paths if (tags := [TAGS[i] for i in path]) == tags_of(runs_of(tags), length)]


def total(path, scores, transitions=None):
    moves = 0 if transitions is None else sum(transitions[step] for step in pairwise(path))
    return sum(scores[i, tag] for i, tag in enumerate(path)) + moves


@pytest.fixture
def crf():
    torch.manual_seed(0)
    crf = Crf(len(TAGS))
    torch.nn.init.normal_(crf.transitions)
    return crf


@pytest.mark.parametrize("seed", range(12))
def test_the_best_valid_path_is_found(seed):
    scores = np.random.default_rng(seed).normal(size=(1 + seed % 4, len(TAGS)))
    assert tuple(best_valid_path(scores)) == max(valid_paths(len(scores)), key=lambda path: total(path, scores))


def test_probabilities_sum_over_every_valid_path(crf):
    logits = [np.random.default_rng(length).normal(size=(length, len(TAGS))) for length in (2, 0, 4, 1)]
    for scores, found in zip(logits, crf.probabilities(logits), strict=True):
        expected = np.zeros_like(scores)
        for path in valid_paths(len(scores)):
            expected[range(len(path)), list(path)] += np.exp(total(path, scores, crf.transitions.detach().numpy()))
        np.testing.assert_allclose(found, expected / expected.sum(1, keepdims=True), atol=1e-6)


def test_the_loss_is_a_likelihood_over_words_alone(crf):
    logits = torch.randn(1, 5, len(TAGS))
    opening_inside = [path[1:] for path in valid_paths(3)]  # A window may open in the middle of a span.
    chances = [
        (-2 * crf.loss(logits.expand(2, -1, -1), torch.tensor([[-100, first, -100, second, -100], [-100] * 5])))
        .exp()
        .item()
        for first, second in set(opening_inside)
    ]
    assert sum(chances) == pytest.approx(1, abs=1e-4)
