/* Structs in registers and in memory, with padding, bit-fields, unions and odd sizes. */
#include <assert.h>

typedef struct { char tag; long value; } Padded;
typedef struct { float x, y, z; } Point;
typedef struct { char bytes[3]; } Three;
typedef struct { short values[11]; char last; double weight; } Large;
typedef struct { int low : 5; unsigned middle : 13; int high : 6; } __attribute__((packed)) Bits;
typedef union { float number; unsigned char bytes[4]; } Punned;
typedef struct { const int *data; int length; } Slice;

static Padded padded(int tag) {
    Padded result;
    result.tag = tag;
    result.value = tag * 1000L;
    return result;
}

Large kernel(Padded p, Point q, Three t, Large large, Slice slice, Bits *bits, Padded out[2], int i) {
    Punned punned = {q.y};
    Large result;
    Padded scratch[2];
    for (int k = 0; k < 2; k++) {
        scratch[k].tag = k;
        scratch[k].value = p.value + slice.data[slice.length - 1];
    }
    out[0] = scratch[i & 1];
    out[1] = padded(p.tag);
    bits[i].middle += bits[i].low;
    bits[i].high = -t.bytes[i];
    large.values[i] = punned.bytes[3];
    for (int k = 0; k < 11; k++) result.values[k] = large.values[10 - k];
    result.last = t.bytes[2];
    result.weight = q.x + q.z + large.weight;
    return result;
}

int main(void) {
    const int data[] = {1, 2, 3};
    Large large = {{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10}, 0, 0.5};
    Bits bits[2] = {{-3, 100, 0}, {7, 8190, 0}};
    Padded out[2];
    for (int i = 0; i < 2; i++) {
        Large got = kernel((Padded){5, 40}, (Point){1, 2, 3}, (Three){{7, 8, 9}}, large,
                           (Slice){data, 3}, bits, out, i);
        assert(got.values[10 - i] == 0x40 && got.last == 9 && got.weight == 4.5);
        assert(out[0].value == 43 && out[1].value == 5000 && large.values[i] == i);
    }
    assert(bits[0].middle == 97 && bits[1].middle == 5 && bits[1].high == -8);
}
