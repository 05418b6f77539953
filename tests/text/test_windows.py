from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from hf_spans.text.windows import cut_windows, cut_windows_together


@given(st.integers(0, 300), st.integers(1, 40), st.data())
def test_each_position_is_owned_once_by_a_window_that_reads_it(length, size, data):
    overlap = data.draw(st.integers(0, size - 1))
    windows = cut_windows(length, size, overlap)
    assert [i for window in windows for i in range(window.own_start, window.own_end)] == list(range(length))
    assert all(w.start <= w.own_start < w.own_end <= w.end <= w.start + size for w in windows)
    assert all(before.end - after.start == overlap for before, after in pairwise(windows))


@given(st.lists(st.integers(0, 300), min_size=2, max_size=2), st.integers(2, 60), st.data())
def test_two_texts_share_the_room_and_each_position_is_owned_once(lengths, room, data):
    both = cut_windows_together(lengths, room, data.draw(st.integers(0, room - 2)))
    assert all(sum(window.end - window.start for window in pair) <= room for pair in zip(*both, strict=True))
    for length, windows in zip(lengths, both, strict=True):
        assert [i for window in windows for i in range(window.own_start, window.own_end)] == list(range(length))
    assert sum(lengths) > room or len(both[0]) <= 1
