/* Every float comparison, conversion and builtin, on corner values. */
#include <assert.h>
#include <math.h>
#include <stdint.h>

float kernel(float x, double y, double out[16], int64_t whole[20]) {
    int n = 0;
    out[n++] = -x;
    out[n++] = fabsf(x);
    out[n++] = copysign(x, y);
    out[n++] = sqrt(y);
    out[n++] = fmin(x, y);
    out[n++] = fmaxf(x, y);
    out[n++] = floor(y);
    out[n++] = ceilf(x);
    out[n++] = trunc(y);
    out[n++] = roundf(x);
    out[n++] = rint(y);
    out[n++] = x / y - y * x;
    n = 0;
    whole[n++] = (int32_t)x;
    whole[n++] = (uint8_t)y;
    whole[n++] = (uint64_t)y;
    whole[n++] = (x < y) | (x <= y) << 1 | (x > y) << 2 | (x >= y) << 3 | (x == y) << 4;
    whole[n++] = x != y;
    whole[n++] = isunordered(x, y) | islessgreater(x, y) << 1;
    whole[n++] = !!isnan(x) | !!isinf(y) << 1 | !!isfinite(x) << 2 | !!isnormal(x) << 3;
    whole[n++] = fpclassify(x);
    whole[n++] = __builtin_isfpclass(x, 0x155) | __builtin_isfpclass(y, 0x0f0) << 1;
    return (float)whole[2] + (float)(uint64_t)whole[0] * x;
}

int main(void) {
    const double values[] = {0, -0.0, 0.49999997, -0.5, 2.5, -3.5, 8388607.5, 1e-40, -300.7, 1e19,
                             1e300, -INFINITY, NAN};
    double out[16];
    int64_t whole[20];
    for (int i = 0; i < 13; i++)
        for (int j = 0; j < 13; j += 1 + (i > 1)) kernel(values[i], values[(i + j) % 13], out, whole);
    kernel(NAN, -300.7, out, whole);
    assert(whole[0] == 0 && whole[1] == (uint8_t)-300);
}
