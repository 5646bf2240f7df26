/* A sparse matrix in compressed rows, times a vector. The data decide both the length of the
   inner loop and the addresses. Try: hlsgen sim examples/spmv.c --latency 10 */
#include <assert.h>
#include <stdio.h>

#define ROWS 64
#define ENTRIES 256

void spmv(const int starts[ROWS + 1], const int columns[ENTRIES], const int values[ENTRIES],
          const int x[ROWS], int y[ROWS])
{
    for (int row = 0; row < ROWS; row++) {
        int total = 0;
        for (int k = starts[row]; k < starts[row + 1]; k++)
            total += values[k] * x[columns[k]];
        y[row] = total;
    }
}

int main(void)
{
    int starts[ROWS + 1] = {0}, columns[ENTRIES] = {0}, values[ENTRIES] = {0};
    int x[ROWS], y[ROWS], expected[ROWS] = {0}, count = 0;
    for (int row = 0; row < ROWS; row++)
        x[row] = row - 20;
    for (int row = 0; row < ROWS; row++) {
        for (int k = 0; k < row % 8; k++, count++) {
            columns[count] = (row + 11 * k) % ROWS;
            values[count] = k + 1;
            expected[row] += values[count] * x[columns[count]];
        }
        starts[row + 1] = count;
    }

    spmv(starts, columns, values, x, y);

    for (int row = 0; row < ROWS; row++)
        assert(y[row] == expected[row]);
    printf("%d rows, %d entries\n", ROWS, count);
    return 0;
}
