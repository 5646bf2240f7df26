"""The greatest common divisor: a loop whose length depends on the data."""

import math

import numpy as np

from hlsgen import kernel, u32


@kernel
def gcd(a: u32, b: u32) -> u32:
    """Euclid's algorithm, by subtraction. Both numbers must be positive."""
    while a != b:
        if a > b:
            a -= b
        else:
            b -= a
    return a


if __name__ == "__main__":
    pairs = 6 * np.random.default_rng(8).integers(1, 10**8, (6, 2))
    for a, b in [(1071, 462), (17, 17), *pairs.tolist()]:
        divisor = gcd(a, b)
        assert divisor == math.gcd(a, b)
        print(f"gcd({a}, {b}) = {divisor}")
