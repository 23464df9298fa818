import pytest
from hypothesis import given, strategies

from sokudiss.transport.sequence import unwrap


@pytest.mark.parametrize(
    ("number", "near", "bits", "expected"),
    [(2, 65_535, 16, 65_538), (255, 256, 8, 255), (2**32 - 1, 0, 32, -1), (128, 0, 8, -128)],
)
def test_a_counter_is_followed_across_its_wrap(number, near, bits, expected):
    assert unwrap(number, near, bits) == expected


@given(strategies.integers(), strategies.integers(), strategies.integers(1, 64))
def test_the_result_is_the_closest_value_with_the_same_low_bits(number, near, bits):
    result = unwrap(number, near, bits)
    assert (result - number) % 2**bits == 0
    assert abs(result - near) <= 2 ** (bits - 1)
