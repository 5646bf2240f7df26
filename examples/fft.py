"""A pipelined FFT of 256 points, which takes a sample in every cycle. One loop makes its stages.

A sample has two 16-bit parts, the real one low. Each stage halves its results, so nothing overflows
while no input's magnitude is above 32,000. The bins come in bit-reversed order.
"""

import numpy as np

from hlsgen import Fifo, InStream, OutStream, i16, kernel, tasks, u16, u32, unroll

STAGES = 8
POINTS = 1 << STAGES
FRACTION = 14
TWIDDLES = np.exp(-2j * np.pi * np.arange(POINTS // 2) / POINTS) * (1 << FRACTION)
COSINES, SINES = np.round([TWIDDLES.real, TWIDDLES.imag]).astype(np.int16)
SLACK = 16
"""Room in a delay line for the samples that come while others are being multiplied."""


def pack(real: int, imaginary: int) -> u32:
    return u16(imaginary) << 16 | u16(real)


def rotate(real: int, imaginary: int, step: int) -> u32:
    """Also halves, and rounds."""
    cosine, sine, half = COSINES[step], SINES[step], 1 << FRACTION
    return pack(
        (real * cosine - imaginary * sine + half) >> FRACTION + 1,
        (real * sine + imaginary * cosine + half) >> FRACTION + 1,
    )


def stage(source: InStream[u32], sink: OutStream[u32], span: int) -> None:
    """Pairs each sample with the one `span` later, and gives their sums, then the differences."""
    earlier, differences = Fifo(u32, span + SLACK), Fifo(u32, span + SLACK)
    while True:
        for _ in range(span):
            earlier.put(source.get())
        for i in range(span):
            a, b = earlier.get(), source.get()
            sink.put(pack((i16(a) + i16(b) + 1) >> 1, (i16(a >> 16) + i16(b >> 16) + 1) >> 1))
            step = i * (POINTS // 2 // span)
            differences.put(rotate(i16(a) - i16(b), i16(a >> 16) - i16(b >> 16), step))
        for _ in range(span):
            sink.put(differences.get())


@kernel
def fft(samples: InStream[u32], bins: OutStream[u32]) -> None:
    links = [samples, *[Fifo(u32) for _ in range(STAGES - 1)], bins]
    with tasks():
        for s in unroll(range(STAGES)):
            stage(links[s], links[s + 1], POINTS >> s + 1)


if __name__ == "__main__":
    parts = np.random.default_rng(5).integers(-22_000, 22_000, (8, POINTS, 2), np.int16)
    bins: list[int] = []
    fft(parts.view(np.uint32).ravel(), bins)
    order = [int(f"{k:0{STAGES}b}"[::-1], 2) for k in range(POINTS)]
    found = np.array(bins, np.uint32).view(np.int16).reshape(parts.shape)[:, order] @ [1, 1j]
    error = abs(found - np.fft.fft(parts @ [1, 1j]) / POINTS).max()
    assert error < 4
    print(f"{len(parts)} frames, within {error:.1f} of NumPy's")
