"""Binary search for a batch of keys. Each probe's address depends on the probe before it."""

import numpy as np

from hlsgen import Array, i32, kernel, u16

SIZE = 1024
BATCH = 128


def lower_bound(table: Array[i32], key: int) -> int:
    low: u16 = 0
    high: u16 = len(table)
    while low < high:
        middle = (low + high) // 2
        if table[middle] < key:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def binary_search(
    table: Array[i32, SIZE], keys: Array[i32, BATCH], places: Array[u16, BATCH], n: i32
) -> None:
    """Finds where each of the first `n` keys belongs in the sorted table."""
    for i in range(n):
        places[i] = lower_bound(table, keys[i])


if __name__ == "__main__":
    random = np.random.default_rng(5)
    table = np.sort(random.integers(-5000, 5000, SIZE, np.int32))
    keys = random.integers(-5500, 5500, BATCH, np.int32)
    for n in (BATCH, 0):
        places = np.zeros(BATCH, np.uint16)
        binary_search(table, keys, places, n)
        assert (places[:n] == np.searchsorted(table, keys[:n])).all()
        print(f"{n} keys: {places[:4]}")
