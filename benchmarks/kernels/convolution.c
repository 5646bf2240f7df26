// A convolution layer with a ReLU: 32 filters of 8 x 3 x 3, on 18 x 18 pixels.
#include <stdint.h>
#include <stdio.h>

enum { FILTERS = 32, CHANNELS = 8, SIDE = 16, TAPS = 3, PADDED = SIDE + TAPS - 1 };

void convolution(const int8_t image[CHANNELS][PADDED][PADDED],
                 const int8_t weights[FILTERS][CHANNELS][TAPS][TAPS], const int32_t bias[FILTERS],
                 int32_t out[FILTERS][SIDE][SIDE]) {
    for (int f = 0; f < FILTERS; f++)
        for (int y = 0; y < SIDE; y++)
            for (int x = 0; x < SIDE; x++) {
                int32_t total = bias[f];
                for (int c = 0; c < CHANNELS; c++)
                    for (int dy = 0; dy < TAPS; dy++)
                        for (int dx = 0; dx < TAPS; dx++)
                            total += weights[f][c][dy][dx] * image[c][y + dy][x + dx];
                out[f][y][x] = total > 0 ? total : 0;
            }
}

int main(void) {
    static int8_t image[CHANNELS][PADDED][PADDED], weights[FILTERS][CHANNELS][TAPS][TAPS];
    static int32_t bias[FILTERS], out[FILTERS][SIDE][SIDE];
    for (unsigned i = 0; i < sizeof image; i++) ((int8_t *)image)[i] = (int8_t)(i * i / 7);
    for (unsigned i = 0; i < sizeof weights; i++) ((int8_t *)weights)[i] = (int8_t)(i * 37 / 5);
    for (int f = 0; f < FILTERS; f++) bias[f] = 1000 * f;
    convolution(image, weights, bias, out);
    printf("%d\n", out[3][4][5]);
}
