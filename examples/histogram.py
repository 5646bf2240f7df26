"""A weighted histogram. Whether two iterations touch the same bin is known only at run time."""

import numpy as np

from hlsgen import Array, i32, kernel, u16

BINS = 1024
CAPACITY = 1024


@kernel
def histogram(
    bins: Array[i32, BINS], index: Array[u16, CAPACITY], weight: Array[i32, CAPACITY], n: i32
) -> None:
    """Adds each of the first `n` weights to the bin that its index names."""
    for i in range(n):
        bins[index[i]] += weight[i]


if __name__ == "__main__":
    random = np.random.default_rng(4)
    weight = random.integers(1, 100, CAPACITY, np.int32)
    bins = np.zeros(BINS, np.int32)
    expected = bins.copy()
    for spread, n in ((BINS, 1000), (4, 200), (BINS, 0)):
        index = random.integers(0, spread, CAPACITY, np.uint16)
        histogram(bins, index, weight, n)
        np.add.at(expected, index[:n], weight[:n])
        assert (bins == expected).all()
        print(f"{n} samples over {spread} bins: the fullest holds {bins.max()}")
