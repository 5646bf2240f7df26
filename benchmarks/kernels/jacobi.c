// Twenty sweeps of a five-point Jacobi stencil, to and fro between two grids of 64 x 64.
#include <stdint.h>
#include <stdio.h>

enum { SIDE = 64, STEPS = 10 };

void jacobi(int32_t a[SIDE][SIDE], int32_t b[SIDE][SIDE]) {
    for (int step = 0; step < STEPS; step++) {
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                b[y][x] = (4 * a[y][x] + a[y][x - 1] + a[y][x + 1] + a[y - 1][x] + a[y + 1][x]) >> 3;
        for (int y = 1; y < SIDE - 1; y++)
            for (int x = 1; x < SIDE - 1; x++)
                a[y][x] = (4 * b[y][x] + b[y][x - 1] + b[y][x + 1] + b[y - 1][x] + b[y + 1][x]) >> 3;
    }
}

int main(void) {
    static int32_t a[SIDE][SIDE], b[SIDE][SIDE];
    for (int i = 0; i < SIDE * SIDE; i++) a[i / SIDE][i % SIDE] = b[i / SIDE][i % SIDE] = i * i % 9973;
    jacobi(a, b);
    printf("%d\n", a[30][40]);
}
