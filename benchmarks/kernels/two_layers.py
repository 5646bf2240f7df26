"""A 32-16-10 network with constant weights, on 100 inputs: 67,200 multiply-adds, 3,200 bytes in."""

import numpy as np

from hlsgen import Array, empty, i8, i32, kernel, u8

rng = np.random.default_rng(0)
FIRST, SECOND = (
    rng.integers(-128, 128, (16, 32), dtype=np.int8),
    rng.integers(-128, 128, (10, 16), dtype=np.int8),
)


@kernel
def two_layers(x: Array[i8, 100, 32], y: Array[i32, 100, 10]) -> None:
    for n in range(100):
        hidden = empty(u8, 16)
        for o in range(16):
            total: i32 = 0
            for i in range(32):
                total += FIRST[o, i] * x[n, i]
            hidden[o] = min(max(total >> 8, 0), 255)
        for o in range(10):
            total = 0
            for i in range(16):
                total += SECOND[o, i] * hidden[i]
            y[n, o] = total


x, y = rng.integers(-128, 128, (100, 32), dtype=np.int8), np.zeros((100, 10), np.int32)
two_layers(x, y)
assert (y == (x.astype(int) @ FIRST.T >> 8).clip(0, 255) @ SECOND.T).all()
