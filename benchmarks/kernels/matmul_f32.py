"""A float matrix product, summed in order: 32,768 multiply-adds."""

import numpy as np

from hlsgen import Array, f32, kernel


@kernel
def matmul_f32(a: Array[f32, 32, 32], b: Array[f32, 32, 32], c: Array[f32, 32, 32]) -> None:
    for i in range(32):
        for j in range(32):
            total: f32 = 0.0
            for k in range(32):
                total += a[i, k] * b[k, j]
            c[i, j] = total


a, b = np.random.default_rng(0).standard_normal((2, 32, 32), dtype=np.float32)
c = np.zeros((32, 32), np.float32)
matmul_f32(a, b, c)
assert (c == np.cumsum(a[:, :, None] * b, axis=1)[:, -1]).all()
