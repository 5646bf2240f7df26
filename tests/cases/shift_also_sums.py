"""The loop that shifts a delay line also uses the words that it moves."""

import numpy as np

from hlsgen import (
    InStream,
    OutStream,
    i16,
    i32,
    kernel,
    zeros,
)

random = np.random.default_rng(0)


@kernel
def shift_also_sums(x: InStream[i16], y: OutStream[i32]) -> None:
    d = zeros(i16, 100)
    for _ in range(20):
        v = x.get()
        s: i32 = v
        for i in range(99, 0, -1):
            d[i] = d[i - 1]
            s += d[i]
        d[0] = v
        y.put(s)


shift_also_sums(list(range(20)), [])
