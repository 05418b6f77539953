import numpy as np

from hf_spans.training.sampler import LengthGroupedSampler


def test_batches_are_of_like_length_in_an_order_set_by_the_epoch():
    lengths = np.random.default_rng(0).integers(5, 50, 1003)
    sampler = LengthGroupedSampler(lengths, 8, seed=1)
    order = list(sampler)
    assert sorted(order) == list(range(1003))
    batches = lengths[order[:1000]].reshape(-1, 8)
    assert batches.max(1).mean() < 1.05 * batches.mean()
    assert list(sampler) == order
    sampler.current_epoch = 1
    assert list(sampler) != order
