"""Run-length coding. How much it writes depends on the data."""

import numpy as np

from hlsgen import Array, kernel, u8, u16

CAPACITY = 1024
LONGEST_RUN = 255


@kernel
def run_length(
    data: Array[u8, CAPACITY], n: u16, values: Array[u8, CAPACITY], lengths: Array[u8, CAPACITY]
) -> u16:
    """Writes each run in the first `n` bytes as a value and a length, and counts the runs."""
    if n == 0:
        return 0
    runs: u16 = 0
    length: u8 = 1
    current = data[0]
    for i in range(1, n):
        byte = data[i]
        if byte != current or length == LONGEST_RUN:
            values[runs], lengths[runs] = current, length
            runs += 1
            current, length = byte, 0
        length += 1
    values[runs], lengths[runs] = current, length
    return runs + 1


if __name__ == "__main__":
    random = np.random.default_rng(14)
    data = np.repeat(random.integers(0, 4, 200, np.uint8), [300, *random.integers(1, 12, 199)])
    for n in (CAPACITY, 1, 0):
        values, lengths = np.zeros((2, CAPACITY), np.uint8)
        runs = run_length(data[:CAPACITY], n, values, lengths)
        assert np.array_equal(np.repeat(values[:runs], lengths[:runs]), data[:n])
        print(f"{n} bytes: {runs} runs")
