"""Levenshtein distance, by dynamic programming over one row on the chip."""

from hlsgen import Array, empty, kernel, u8

CAPACITY = 64


@kernel
def edit_distance(a: Array[u8, CAPACITY], m: u8, b: Array[u8, CAPACITY], n: u8) -> u8:
    """The fewest insertions, deletions and substitutions that turn `a[:m]` into `b[:n]`."""
    row = empty(u8, CAPACITY + 1)
    for j in range(n + 1):
        row[j] = j
    for i in range(m):
        letter = a[i]
        diagonal: u8 = i
        left: u8 = i + 1
        row[0] = left
        for j in range(n):
            above = row[j + 1]
            left = min(above + 1, left + 1, diagonal + (letter != b[j]))
            row[j + 1], diagonal = left, above
    return row[n]


if __name__ == "__main__":
    for a, b, expected in [
        (b"kitten", b"sitting", 3),
        (b"GATTACA" * 5, b"GATACCA" + b"GATTACA" * 3 + b"GATTA", 4),
        (b"", b"gate", 4),
    ]:
        distance = edit_distance(a.ljust(CAPACITY), len(a), b.ljust(CAPACITY), len(b))
        assert distance == expected
        print(f"{a.decode()!r} to {b.decode()!r}: {distance}")
