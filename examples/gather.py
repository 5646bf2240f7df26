"""A gather with explicit decoupling: one loop asks for values while another takes them."""

import numpy as np

from hlsgen import Array, Decoupled, i32, kernel, u16

SIZE = 1024


@kernel
def gather(values: Array[i32, SIZE], index: Array[u16, SIZE], n: i32) -> i32:
    """The sum of the values that the first `n` indices name."""
    loads = Decoupled(values, depth=128)
    for i in range(n):
        loads.request(index[i])
    total: i32 = 0
    for _ in range(n):
        total += loads.response()
    return total


if __name__ == "__main__":
    random = np.random.default_rng(11)
    values = random.integers(-1000, 1000, SIZE, np.int32)
    index = random.integers(0, SIZE, SIZE, np.uint16)
    for n in (1000, 3, 0):
        total = gather(values, index, n)
        assert total == values[index[:n]].sum()
        print(f"{n} values: {total}")
