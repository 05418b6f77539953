import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

from hf_spans import load_metric
from hf_spans.core.decisions import fit_offsets, with_offsets
from hf_spans.core.losses import IGNORED, balancing_weights, label_loss
from hf_spans.metrics.classes import macro_f1


def decide(*given):
    return with_offsets(*given).argmax(-1)


def test_a_vote_differs_from_a_mean_and_its_ties_go_to_the_mean():
    members = np.array([[0.6, 0.4], [0.6, 0.4], [0.0, 1.0]])
    assert (decide(members, 0, "vote"), decide(members, 0, "mean"), decide(members[1:], 0, "vote")) == (0, 1, 1)


def test_offsets_bring_out_a_rare_class_on_other_rows():
    draw = np.random.default_rng(0)
    rare = draw.beta(1, 9, (4000, 1))
    probabilities, expected = np.stack([1 - rare, rare], axis=-1), (draw.random(rare.shape) < rare).astype(int)
    offsets = fit_offsets(probabilities[:2000], lambda chosen: macro_f1(expected[:2000, 0], chosen[:, 0]))
    before, after = (
        macro_f1(expected[2000:, 0], decide(probabilities[None, 2000:], each, "mean")[:, 0]) for each in (0, offsets)
    )
    assert after > before + 0.08


def test_macro_f1_is_scikit_learns():
    expected, found = np.random.default_rng(0).choice(["a", "b", "c", "d"], (2, 30), p=[0.6, 0.3, 0.07, 0.03])
    assert macro_f1(expected, found) == pytest.approx(f1_score(expected, found, average="macro"))


def test_no_verdict_is_a_miss_and_not_a_class():
    assert macro_f1(["a", "a", "b"], ["a", "", "b"]) == pytest.approx((2 / 3 + 1) / 2)


def test_the_module_gives_each_aspect_and_leaves_empty_cells_out():
    references = [{"food": 1, "staff": ""}, {"food": -1, "staff": "1"}]
    predictions = [{"food": {"label": "1"}, "staff": "-1"}, {"food": "1", "staff": "1"}]
    assert load_metric("macro_f1").compute(predictions=predictions, references=references) == {
        "macro_f1": pytest.approx(2 / 3),
        "by_aspect": {"food": pytest.approx(1 / 3), "staff": 1},
    }


def test_the_loss_with_weights_focus_and_empty_cells():
    logits, labels = torch.tensor([[[0.8, 0.2], [0.5, 0.5]]]).log(), torch.tensor([[0, IGNORED]])
    plain = -np.log(0.8)
    assert label_loss(logits, labels).item() == pytest.approx(plain)
    assert label_loss(logits, labels, [[3, 1], [1, 1]], focal_gamma=2).item() == pytest.approx(3 * 0.2**2 * plain)
    assert label_loss(logits, torch.full((1, 2), IGNORED)).item() == 0
    assert balancing_weights(np.array([90, 10]), 1).tolist() == pytest.approx([100 / 180, 5])
