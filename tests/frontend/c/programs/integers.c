/* Integer builtins, odd widths, and what C leaves undefined but hlsgen defines. */
#include <assert.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>

typedef _BitInt(37) s37;
typedef unsigned _BitInt(100) u100;

u100 kernel(int32_t x, int32_t y, s37 odd, u100 wide, _Bool flag, int64_t out[32]) {
    uint32_t u = x, v = y;
    int32_t s;
    int n = 0;
    out[n++] = u << y;
    out[n++] = x >> y;
    out[n++] = y ? x / y : 0;
    out[n++] = y ? x % y : 0;
    out[n++] = __builtin_popcount(u);
    out[n++] = __builtin_clz(u);
    out[n++] = __builtin_ctzll(u);
    out[n++] = __builtin_popcountg(wide) + __builtin_clzg(wide, 100) * 256;
    out[n++] = __builtin_bswap32(u);
    out[n++] = __builtin_bswap16(u);
    out[n++] = __builtin_bitreverse32(u);
    out[n++] = __builtin_elementwise_bitreverse(odd);
    out[n++] = __builtin_rotateleft32(u, v);
    out[n++] = __builtin_rotateright8(u, v);
    out[n++] = abs(x);
    out[n++] = __builtin_elementwise_min(x, y);
    out[n++] = __builtin_elementwise_max(u, v);
    out[n++] = __builtin_elementwise_add_sat(x, y);
    out[n++] = __builtin_elementwise_sub_sat(x, y);
    out[n++] = __builtin_elementwise_add_sat(u, v);
    out[n++] = __builtin_elementwise_sub_sat(u, v);
    out[n++] = __builtin_add_overflow(x, y, &s);
    out[n++] = __builtin_mul_overflow(x, y, &s);
    out[n++] = s;
    out[n++] = __builtin_sub_overflow(u, v, &u);
    out[n++] = __builtin_mul_overflow(u, v, &u);
    out[n++] = __builtin_expect(x + 1 > x, 1);
    out[n++] = odd << (y & 63);
    out[n++] = (__int128)x * y * y / 7 >> 20;
    return flag ? wide * wide + odd : wide / 3;
}

int main(void) {
    const int32_t values[] = {0, 1, -1, 33, 0x12345678, INT_MAX, INT_MIN};
    int64_t out[32];
    for (int i = 0; i < 7; i++)
        for (int j = 0; j < 7; j++)
            kernel(values[i], values[j], (s37)values[j] * 9, (u100)values[i] << 40, j & 1, out);
    kernel(1, 33, 0, 0, 0, out);
    assert(out[0] == 2);
    kernel(INT_MIN, -1, 0, 0, 0, out);
    assert(out[2] == INT_MIN && out[3] == 0);
    kernel(INT_MAX, 1, 0, 0, 0, out);
    assert(out[26] == 0);
}
