"""A 3 x 3 window over 4,096 pixels, written with no line buffer."""

import numpy as np

from hlsgen import Array, kernel, u8


@kernel
def sobel(p: Array[u8, 64, 64], out: Array[u8, 62, 62]) -> None:
    for y in range(62):
        for x in range(62):
            across = (
                p[y, x + 2]
                + 2 * p[y + 1, x + 2]
                + p[y + 2, x + 2]
                - p[y, x]
                - 2 * p[y + 1, x]
                - p[y + 2, x]
            )
            down = (
                p[y + 2, x]
                + 2 * p[y + 2, x + 1]
                + p[y + 2, x + 2]
                - p[y, x]
                - 2 * p[y, x + 1]
                - p[y, x + 2]
            )
            out[y, x] = min(abs(across) + abs(down), 255)


p, out = (
    np.random.default_rng(0).integers(0, 64, (64, 64), dtype=np.uint8),
    np.zeros((62, 62), np.uint8),
)
sobel(p, out)
windows = np.lib.stride_tricks.sliding_window_view(p.astype(int), (3, 3))
mask = np.outer([1, 2, 1], [-1, 0, 1])
assert (
    out == (abs((windows * mask).sum((2, 3))) + abs((windows * mask.T).sum((2, 3)))).clip(0, 255)
).all()
