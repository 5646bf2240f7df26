"""A matrix product: 32,768 multiply-adds."""

import numpy as np

from hlsgen import Array, i8, i32, kernel


@kernel
def matmul_i8(a: Array[i8, 32, 32], b: Array[i8, 32, 32], c: Array[i32, 32, 32]) -> None:
    for i in range(32):
        for j in range(32):
            total: i32 = 0
            for k in range(32):
                total += a[i, k] * b[k, j]
            c[i, j] = total


a, b = np.random.default_rng(0).integers(-128, 128, (2, 32, 32), dtype=np.int8)
c = np.zeros((32, 32), np.int32)
matmul_i8(a, b, c)
assert (c == a.astype(int) @ b).all()
