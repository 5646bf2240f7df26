"""Bottom-up merge sort, to and fro between the array and a buffer on the chip."""

import numpy as np

from hlsgen import Array, empty, i32, kernel, u16

CAPACITY = 256


def merge(source: Array[i32], target: Array[i32], start: int, middle: int, end: int) -> None:
    left: u16 = start
    right: u16 = middle
    for k in range(start, end):
        if left < middle and (right == end or source[left] <= source[right]):
            target[k] = source[left]
            left += 1
        else:
            target[k] = source[right]
            right += 1


@kernel
def merge_sort(a: Array[i32, CAPACITY], n: u16) -> None:
    """Sorts the first `n` elements of `a`. Each round leaves them back in `a`."""
    buffer = empty(i32, CAPACITY)
    run: u16 = 1
    while run < n:
        source, target = a, buffer
        for _ in range(2):
            for start in range(0, n, 2 * run):
                merge(source, target, start, min(start + run, n), min(start + 2 * run, n))
            source, target = target, source
            run *= 2


if __name__ == "__main__":
    random = np.random.default_rng(6)
    for n in (100, 7, 0):
        a = random.integers(-1000, 1000, CAPACITY, np.int32)
        expected = np.sort(a[:n])
        merge_sort(a, n)
        assert (a[:n] == expected).all()
        print(f"{n} elements: {a[: min(n, 6)]}")
