"""A stride of one less than a row steps down and back, so the loop may be as long as a row."""

import numpy as np

from hlsgen import (
    Array,
    i16,
    kernel,
    u8,
)

random = np.random.default_rng(0)


@kernel
def window_along_antidiagonal(a: Array[i16, 40, 16], o: Array[i16, 16, 16], n: u8) -> None:
    for y in range(16):
        for i in range(n):
            o[y, i] = a[y + i, 15 - i] + a[y + i + 1, 15 - i] + a[y + i + 2, 15 - i]


window_along_antidiagonal(
    random.integers(0, 99, (40, 16)).astype(np.int16), np.zeros((16, 16), np.int16), 12
)
