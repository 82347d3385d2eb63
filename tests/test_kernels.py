"""A kernel that allocates nothing has a compiler of its own, which must agree with Python."""

import numba
import numpy as np
import pytest

from ftcc_core import kernel


def ranges(start, stop, step):
    total = 0
    for value in range(start, stop, step):
        for inner in range(value):
            total += value * inner + 1
    for place, value in enumerate(range(start, stop, step)):
        total += place * value
    return total


def iterators(start, stop, step):
    values, total = iter(range(start, stop, step)), 0
    for value in values:
        total += value
        break
    for value in values:
        total += 100 * value
    return total


def builtins(start, stop, step):
    def halved(value):
        return value / 2

    return min(start, halved(stop)) + max(step, stop) ** 2 + int(halved(start)) + ord("é") + max(start, stop, step)


@pytest.mark.parametrize("function", [ranges, iterators, builtins])
def test_it_computes_what_python_does(function):
    compiled = kernel(_nrt=False)(function)
    for arguments in [(0, 5, 1), (3, 20, 7), (3, 17, 7), (9, -3, -2), (5, 5, 1), (5, 0, 1), (0, 5, -1), (-7, 2, 3)]:
        assert compiled(*arguments) == function(*arguments)


def test_it_indexes_as_numpy_does_and_can_raise():
    @kernel(_nrt=False)
    def swap(items, first, second):
        if first == second:
            raise ValueError("the same place")
        items[first], items[second] = items[second] + 0.5, items[first]

    for items in (np.arange(4, dtype=np.uint8), np.arange(4, dtype=np.uint8).repeat(2)[::2]):
        swap(items, -1, np.uint8(1))
        assert items.tolist() == [0, 3, 2, 1]
    with pytest.raises(ValueError, match="the same place"):
        swap(items, 1, np.uint8(1))


def test_a_kernel_can_be_called_from_plain_numba():
    inner = kernel(_nrt=False)(ranges)
    outer = kernel(_nrt=False, no_cpython_wrapper=True)(lambda stop: inner(0, stop, 1) + 1)
    assert (
        kernel(_nrt=False)(lambda stop: outer(stop))(5)
        == numba.njit(lambda stop: outer(stop))(5)
        == ranges(0, 5, 1) + 1
    )
