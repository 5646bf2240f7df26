"""A skip connection: `bypass` has no stated depth, and needs a whole row."""

import numpy as np

from hlsgen import Array, Fifo, i32, kernel

ROW = 64


@kernel
def residual(src: Array[i32, 128], dst: Array[i32, 128]) -> None:
    branch, bypass, means = Fifo(i32), Fifo(i32), Fifo(i32)
    for x in src:
        branch.put(x)
        bypass.put(x)
    for _ in range(128 // ROW):
        total: i32 = 0
        for _ in range(ROW):
            total += branch.get()
        means.put(total // ROW)
    for r in range(128 // ROW):
        mean = means.get()
        for c in range(ROW):
            dst[r * ROW + c] = bypass.get() - mean


residual(np.arange(128, dtype=np.int32), np.zeros(128, np.int32))
