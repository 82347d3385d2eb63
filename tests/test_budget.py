import pytest

from ftcc_core.support.budget import largest_within


@pytest.mark.parametrize(
    "size", [lambda n: 3 * n, lambda n: 400 + n // 7, lambda n: int(n**1.2), lambda n: int(n**0.8)]
)
@pytest.mark.parametrize("guess", [100, 1000, 100_000])
def test_the_result_fits_and_is_nearly_full(size, guess):
    assert 0.9 * 5000 < size(largest_within(5000, int, size, guess)) <= 5000


def test_the_amount_keeps_to_its_bounds():
    assert largest_within(5000, int, lambda n: n, 10, most=700) == 700
    assert largest_within(5000, int, lambda n: 6000 + n, 1000, least=32) == 32
