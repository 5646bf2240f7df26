"""Matrix multiplication."""

import numpy as np

from hlsgen import Array, i16, i32, kernel

N = 16


@kernel
def matmul(a: Array[i16, N, N], b: Array[i16, N, N], c: Array[i32, N, N], n: i32) -> None:
    """Sets the top left `n` by `n` corner of `c` to the product of those of `a` and `b`."""
    for i in range(n):
        for j in range(n):
            total: i32 = 0
            for k in range(n):
                total += a[i, k] * b[k, j]
            c[i, j] = total


if __name__ == "__main__":
    a, b = np.random.default_rng(1).integers(-1000, 1000, (2, N, N), np.int16)
    for n in (N, 5, 0):
        c = np.zeros((N, N), np.int32)
        matmul(a, b, c, n)
        assert (c[:n, :n] == a[:n, :n].astype(np.int32) @ b[:n, :n]).all()
        print(f"{n} x {n}: trace {c.trace()}")
