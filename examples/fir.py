"""A low-pass filter in fixed point. Its loop over the taps is unrolled."""

import numpy as np

from hlsgen import Array, i16, i32, kernel, unroll

CAPACITY = 512
TAPS = (9, 37, 82, 82, 37, 9)
FRACTION_BITS = 8


@kernel
def fir(x: Array[i16, CAPACITY], y: Array[i16, CAPACITY], n: i32) -> None:
    """Filters the first `n` samples, giving an output wherever all the taps lie on them."""
    for i in range(n - len(TAPS) + 1):
        total: i32 = 0
        for k, tap in unroll(enumerate(TAPS)):
            total += tap * x[i + k]
        y[i] = total >> FRACTION_BITS


if __name__ == "__main__":
    noise = np.random.default_rng(10).normal(0, 2000, CAPACITY)
    x = (10_000 * np.sin(np.arange(CAPACITY) / 20) + noise).astype(np.int16)
    expected = np.correlate(x, TAPS) >> FRACTION_BITS
    for n in (CAPACITY, 0):
        y = np.zeros(CAPACITY, np.int16)
        fir(x, y, n)
        count = max(n - len(TAPS) + 1, 0)
        assert (y[:count] == expected[:count]).all() and not y[count:].any()
        print(f"{n} samples: {y[:4]}")
