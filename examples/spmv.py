"""The product of a sparse matrix and a vector: each row's loop has its own length."""

import numpy as np

from hlsgen import Array, i32, kernel, u8, u16

N = 128
CAPACITY = 1024


@kernel
def spmv(
    starts: Array[u16, N + 1],
    columns: Array[u8, CAPACITY],
    values: Array[i32, CAPACITY],
    x: Array[i32, N],
    y: Array[i32, N],
    rows: i32,
) -> None:
    """The matrix is in compressed sparse row form: row `i` is `starts[i]` to `starts[i + 1]`."""
    for i in range(rows):
        total: i32 = 0
        for k in range(starts[i], starts[i + 1]):
            total += values[k] * x[columns[k]]
        y[i] = total


if __name__ == "__main__":
    random = np.random.default_rng(3)
    dense = random.integers(1, 100, (N, N), np.int32) * (random.random((N, N)) < 0.05)
    dense[7] = 0
    row_of, column_of = np.nonzero(dense)
    starts = np.searchsorted(row_of, np.arange(N + 1)).astype(np.uint16)
    columns = np.resize(column_of, CAPACITY).astype(np.uint8)
    values = np.resize(dense[row_of, column_of], CAPACITY)
    x = random.integers(-100, 100, N, np.int32)
    for rows in (N, 0):
        y = np.zeros(N, np.int32)
        spmv(starts, columns, values, x, y, rows)
        assert (y[:rows] == dense[:rows] @ x).all()
        print(f"{rows} rows: sum {y.sum()}")
