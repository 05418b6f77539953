import pytest
import torch

from hf_spans.core.losses import IGNORED
from hf_spans.tasks.extraction.loss import ELSEWHERE, span_output

TEXT_MASK = torch.tensor([[0, 1, 1, 1, 1, 0]])


def start_targets(start, end, *smoothing):
    """The loss's gradient is the probabilities less the targets, and these logits give each text token a fifth."""
    logits = torch.zeros(1, 6, 2, requires_grad=True)
    span_output(logits, TEXT_MASK, torch.tensor([start]), torch.tensor([end]), *smoothing).loss.backward()
    return (0.2 * TEXT_MASK[0] - 2 * logits.grad[0, :, 0]).tolist()


def test_smoothing_covers_only_the_text():
    assert start_targets(2, 3, 0.1) == pytest.approx([0, 0.025, 0.925, 0.025, 0.025, 0], abs=1e-6)


def test_overlap_smoothing_follows_jaccard():
    weights = [jaccard + jaccard**2 for jaccard in (0, 2 / 3, 1, 1 / 2, 0, 0)]
    expected = [0.5 * weight / sum(weights) + 0.5 * (i == 2) for i, weight in enumerate(weights)]
    assert start_targets(2, 3, 0.0, 0.5) == pytest.approx(expected, abs=1e-6)


def test_a_window_without_the_answer_has_no_target_in_its_text():
    assert start_targets(ELSEWHERE, ELSEWHERE, 0.1, 0.25) == pytest.approx([0] * 6, abs=1e-6)


def test_references_share_the_target_and_each_text_has_its_own():
    logits = torch.zeros(1, 6, 4, requires_grad=True)
    text_mask = torch.tensor([[0, 1, 1, 0, 2, 2]])
    positions = torch.tensor([[1, 4, 2, 4, IGNORED, IGNORED]])  # Two references, and padding.
    span_output(logits, text_mask, positions, positions, 0.0).loss.backward()
    first, second = ((text_mask[0] == text + 1) / 3 - 4 * logits.grad[0, :, 2 * text] for text in (0, 1))
    assert first.tolist() == pytest.approx([0, 0.5, 0.5, 0, 0, 0], abs=1e-6)
    assert second.tolist() == pytest.approx([0, 0, 0, 0, 1, 0], abs=1e-6)
