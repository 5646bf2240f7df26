// A 5 x 5 filter whose taps are an argument, over 64 x 64 pixels.
#include <stdint.h>
#include <stdio.h>

enum { SIDE = 64, TAPS = 5, INNER = SIDE - TAPS + 1 };

void filter_5x5(const uint8_t image[SIDE][SIDE], const int8_t taps[TAPS][TAPS],
                uint8_t out[INNER][INNER]) {
    for (int y = 0; y < INNER; y++)
        for (int x = 0; x < INNER; x++) {
            int total = 0;
            for (int dy = 0; dy < TAPS; dy++)
                for (int dx = 0; dx < TAPS; dx++) total += taps[dy][dx] * image[y + dy][x + dx];
            total >>= 6;
            out[y][x] = total < 0 ? 0 : total > 255 ? 255 : total;
        }
}

int main(void) {
    static uint8_t image[SIDE][SIDE], out[INNER][INNER];
    static int8_t taps[TAPS][TAPS];
    for (int i = 0; i < SIDE * SIDE; i++) image[i / SIDE][i % SIDE] = (uint8_t)(i * i / 11);
    for (int i = 0; i < TAPS * TAPS; i++) taps[i / TAPS][i % TAPS] = (int8_t)(i % 9 - 2);
    filter_5x5(image, taps, out);
    printf("%d\n", out[30][40]);
}
