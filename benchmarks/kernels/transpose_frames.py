"""Sixteen frames of 256 items, each read whole and then written."""

import numpy as np

from hlsgen import InStream, OutStream, empty, i16, kernel


@kernel
def transpose_frames(x: InStream[i16], y: OutStream[i16]) -> None:
    for _ in range(16):
        frame = empty(i16, 16, 16)
        for i in range(16):
            for j in range(16):
                frame[i, j] = x.get()
        for i in range(16):
            for j in range(16):
                y.put(frame[j, i])


y = []
transpose_frames(list(range(4096)), y)
assert y == np.arange(4096).reshape(16, 16, 16).transpose(0, 2, 1).ravel().tolist()
