"""BLAS's scaled vector addition, in single precision and in place."""

import numpy as np

from hlsgen import Array, f32, i32, kernel

CAPACITY = 1024


@kernel
def saxpy(scale: f32, x: Array[f32, CAPACITY], y: Array[f32, CAPACITY], n: i32) -> None:
    """Adds `scale * x` to the first `n` elements of `y`."""
    for i in range(n):
        y[i] += scale * x[i]


if __name__ == "__main__":
    x, y = np.random.default_rng(12).standard_normal((2, CAPACITY), np.float32)
    for scale, n in ((2.5, 1000), (-0.1, 10), (1.0, 0)):
        expected = y[:n] + np.float32(scale) * x[:n]
        saxpy(scale, x, y, n)
        assert (y[:n] == expected).all()
        print(f"{n} elements: {y[:3]}")
