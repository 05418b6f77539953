import numpy as np
import pytest
from scipy.stats import ttest_1samp

from hf_spans.metrics.paired import paired_interval


def test_for_a_mean_it_is_students_interval():
    gaps = np.random.default_rng(0).normal(0.1, 1, 40)
    expected = ttest_1samp(gaps, 0).confidence_interval()
    assert paired_interval(lambda rows: gaps[rows].mean(), range(40)) == pytest.approx(list(expected))


def test_repeats_of_a_text_make_it_no_surer():
    gaps = np.random.default_rng(0).normal(0, 1, 500)
    once = paired_interval(lambda rows: gaps[rows].mean(), range(500))
    assert paired_interval(lambda rows: gaps.repeat(4)[rows].mean(), np.arange(500).repeat(4)) == pytest.approx(once)
    assert paired_interval(lambda rows: 0.5, ["one", "one"]) is None
