"""A 96-tap filter with a delay line, on 1,000 samples."""

import numpy as np

from hlsgen import InStream, OutStream, i16, i32, kernel, zeros

TAPS = np.random.default_rng(0).integers(-999, 999, 96, dtype=np.int16)


@kernel
def fir_96(x: InStream[i16], y: OutStream[i32]) -> None:
    line = zeros(i16, 96)
    for _ in range(1000):
        for k in range(95, 0, -1):
            line[k] = line[k - 1]
        line[0] = x.get()
        total: i32 = 0
        for k in range(96):
            total += TAPS[k] * line[k]
        y.put(total)


x, y = np.random.default_rng(1).integers(-9999, 9999, 1000), []
fir_96(x.tolist(), y)
assert y == np.convolve(x, TAPS)[:1000].tolist()
