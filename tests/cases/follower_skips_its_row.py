"""A loop that is skipped may have a bound far beyond the array that it would have awaited."""

import numpy as np

from hlsgen import (
    Array,
    empty,
    i16,
    i32,
    kernel,
)

random = np.random.default_rng(0)


@kernel
def follower_skips_its_row(a: Array[i16, 32, 16], o: Array[i16, 32, 16], n: i32) -> None:
    t = empty(i16, 32, 16)
    for i in range(32):
        for j in range(16):
            t[i, j] = a[i, j] * 3
    for i in range(32):
        if n <= 16:
            for j in range(n):
                o[i, j] = t[i, j] + 1


a = random.integers(0, 99, (32, 16)).astype(np.int16)
for n in 16, 0, -5, 17, 100, 1000:
    follower_skips_its_row(a, a * 0, n)
