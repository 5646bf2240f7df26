from __future__ import annotations

from typing import Annotated, Literal

import pytest

from hlsgen.errors import Refused
from hlsgen.language import Array, UInt, kernel, zeros

u4 = Annotated[int, UInt[Literal[4]]]


def template(width, size):
    word = UInt[width]

    def double(x: word) -> word:
        return 2 * x

    @kernel
    def f(a: Array[word, size]) -> int:
        total: word = 0
        for item in a:
            total += double(item)
        return total

    return f


def test_names_that_only_annotations_use():
    narrow, wide = template(4, 2), template(9, 3)
    assert (narrow([7, 9]), wide([7, 9, 0])) == (0, 32)
    with pytest.raises(Refused, match=r"Array\[UInt\[4\], 2\]"):
        narrow([1])


def test_the_spellings_for_type_checkers():
    @kernel
    def f(a: Array[UInt[Literal[5]], Literal[1]]) -> tuple[u4, int, int]:
        local = zeros(u4, 1)
        local[0] = a[0]
        return a[0], u4(a[0]), local[0]

    assert f([19]) == (3, 3, 3)


def low_bits(x):
    bits: u4 = x
    return bits


def test_a_helper_of_the_module_does_not_see_a_templates_names():
    u4 = UInt[8]  # noqa: F841

    @kernel
    def f(x: u4) -> int:
        return low_bits(x)

    assert f(255) == 15
