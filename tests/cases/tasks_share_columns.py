"""Two loops joined by a channel use different columns, so neither may wait for the other."""

import numpy as np

from hlsgen import (
    Fifo,
    InStream,
    OutStream,
    empty,
    i16,
    kernel,
)

random = np.random.default_rng(0)


@kernel
def tasks_share_columns(x: InStream[i16], y: OutStream[i16]) -> None:
    t = empty(i16, 64, 4)
    for i in range(64):
        for j in range(3):
            t[i, j] = x.get()
    q = Fifo(i16)
    for i in range(64):
        q.put(i16(t[i, 0] + t[i, 1] + t[i, 2]))
    for i in range(64):
        t[63 - i, 3] = q.get()
    for i in range(64):
        y.put(t[i, 3])


tasks_share_columns(list(range(192)), [])
