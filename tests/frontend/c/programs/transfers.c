/* memcpy, memmove and memset: short and long, of known and unknown length, overlapping. */
#include <string.h>

void kernel(int a[64], int b[64], char text[40], int n, int from, int to) {
    int local[40] = {0};
    short ramp[21] = {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 16, 17, 18, 19, 20, 21};
    ramp[n] = -1;
    memcpy(local + 1, a, n * sizeof(int));
    memmove(a + to, a + from, n * sizeof(int));
    memmove(b + to, b + from, n);
    memmove(b + 21, b + 20, 14);
    memmove(text + to, text + from, 19);
    memset(b + 30, n, n);
    memcpy(b + 40, ramp, sizeof ramp);
    memcpy(a + 40, local, 83);
    memset(text + 30, '-', 7);
}

int main(void) {
    int a[64], b[64];
    char text[40];
    for (int n = 0; n < 16; n += 3)
        for (int from = 0; from < 3; from++) {
            for (int i = 0; i < 64; i++) a[i] = i * 0x01020304, b[i] = ~a[i], text[i % 40] = i;
            kernel(a, b, text, n, from, 1);
        }
}
