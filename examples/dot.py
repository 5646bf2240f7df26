"""The dot product of two vectors."""

import numpy as np

from hlsgen import Array, i32, kernel


@kernel
def dot(a: Array[i32, 1024], b: Array[i32, 1024], n: i32) -> i32:
    """Multiplies the first `n` elements of `a` and `b` in pairs, and adds the products."""
    total: i32 = 0
    for i in range(n):
        total += a[i] * b[i]
    return total


if __name__ == "__main__":
    a = np.arange(1024, dtype=np.int32)
    result = dot(a, a, 1000)
    assert result == a[:1000] @ a[:1000]
    print(result)
