/* A pointer to bytes may run from one row into the next, so a row does not bound the loop. */
#include <stdint.h>

void kernel(const uint8_t a[32][16], uint8_t out[20][64], int n) {
  for (int y = 0; y < 20; y++) {
    const uint8_t *p = (const uint8_t *)a + 16 * y;
    for (int x = 0; x < n; x++) out[y][x] = p[x] + (p + 16)[x] + (p + 32)[x];
  }
}

int main(void) {
  static uint8_t a[32][16], out[20][64];
  for (int i = 0; i < 512; i++) ((uint8_t *)a)[i] = i * i / 3;
  kernel(a, out, 40);
}
