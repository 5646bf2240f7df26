"""Each cheaper float unit gives the general one's bits, at zeros, subnormals and overflow too."""

import numpy as np

from hlsgen import Array, f32, i8, kernel


@kernel
def special(x: Array[f32, 12], n: Array[i8, 12], out: Array[f32, 4, 12]) -> None:
    for i in range(12):
        out[0, i] = x[i] * x[i] + abs(x[i])
        out[1, i] = x[i] / -4
        out[2, i] = f32(n[i]) * x[i]
        out[3, i] = x[i] + x[i] if x[i] > 0 else 0.1 * x[i]


numbers = [0, -0.0, 1e-45, -3e-39, 1e-22, -1e-19, 1.5, -0.1, 2e19, 3e38, -3e38, np.inf]
factors = [-1, 5, -128, 127, 0, 3, -7, 10, 0, 2, 0, -1]
with np.errstate(all="ignore"):
    special(np.array(numbers, np.float32), np.array(factors, np.int8), np.zeros((4, 12), "f4"))
