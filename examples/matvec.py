"""The product of a matrix and a vector."""

import numpy as np

from hlsgen import Array, i32, kernel

N = 32


@kernel
def matvec(a: Array[i32, N, N], x: Array[i32, N], y: Array[i32, N]) -> None:
    """Sets `y` to `a @ x`."""
    for i in range(N):
        total: i32 = 0
        for j in range(N):
            total += a[i, j] * x[j]
        y[i] = total


if __name__ == "__main__":
    random = np.random.default_rng(2)
    a = random.integers(-1000, 1000, (N, N), np.int32)
    for x in random.integers(-1000, 1000, (2, N), np.int32):
        y = np.zeros(N, np.int32)
        matvec(a, x, y)
        assert (y == a @ x).all()
        print(y[:4])
