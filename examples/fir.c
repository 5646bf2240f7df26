/* A FIR filter. Try: hlsgen sim examples/fir.c */
#include <assert.h>
#include <stdint.h>
#include <stdio.h>

#define SAMPLES 256
#define TAPS 8

void fir(const int16_t samples[SAMPLES + TAPS - 1], int32_t filtered[SAMPLES])
{
    static const int16_t taps[TAPS] = {-2, 5, 23, 38, 38, 23, 5, -2};
    for (int i = 0; i < SAMPLES; i++) {
        int32_t total = 0;
#pragma unroll
        for (int k = 0; k < TAPS; k++)
            total += taps[k] * samples[i + k];
        filtered[i] = total >> 7;
    }
}

int main(void)
{
    int16_t step[SAMPLES + TAPS - 1];
    int32_t filtered[SAMPLES];
    for (int i = 0; i < SAMPLES + TAPS - 1; i++)
        step[i] = i < 16 ? 0 : 1000;

    fir(step, filtered);

    for (int i = 8; i <= 16; i++)
        printf("%d%c", filtered[i], i < 16 ? ' ' : '\n');
    assert(filtered[0] == 0 && filtered[SAMPLES - 1] == 1000);
    return 0;
}
