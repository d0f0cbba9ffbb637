import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from mne_mibci._stack import Stack


@given(st.lists(st.integers(1, 5), min_size=1, max_size=6), st.data())
def test_slices_equal_those_of_the_joined_array(sizes, data):
    rng = np.random.default_rng(sizes)
    blocks = [rng.integers(99, size=(size, 4, 2)) for size in sizes]
    columns = [data.draw(st.permutations(range(4)))[:3] for _ in sizes]
    joined = np.concatenate([b[:, c] for b, c in zip(blocks, columns, strict=True)])
    stack = Stack(blocks, columns)
    start = data.draw(st.integers(0, len(joined) - 1))
    trials = slice(
        start, start + data.draw(st.integers(1, 30)), data.draw(st.integers(1, 7))
    )
    assert_array_equal(stack[trials], joined[trials])
    assert_array_equal(stack[trials, 1:], joined[trials, 1:])
    assert_array_equal(stack.with_channels([2, 0]).copy(), joined[:, [2, 0]])
    assert stack.shape == joined.shape and stack[trials].dtype == np.float64
