import pytest

from hf_spans.metrics.calibration import calibration_error


def test_gaps_cancel_within_a_bin_and_not_between_bins():
    assert calibration_error([(0.5, True), (0.5, False), (1.0, True)]) == 0
    assert calibration_error([(0.25, True), (0.75, False)]) == pytest.approx(0.75)
