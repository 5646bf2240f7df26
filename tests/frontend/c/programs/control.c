/* Irreducible loops, a switch of many cases, and variables that trade places round a loop. */
#include <assert.h>

#define CASE(n) case n: total += a * n; if (n % 3) break;
#define FOUR(n) CASE(n##0) CASE(n##1) CASE(n##2) CASE(n##4)
#define SIXTEEN(n) FOUR(n##0) FOUR(n##1) FOUR(n##2) FOUR(n##3)

int kernel(int n, int a, int b) {
    int total = 0, rounds = (n + 3) / 4, previous = 0;
    switch (n % 4) {
    case 0: do { total += a;
    case 3:      total *= 3;
    case 2:      total ^= b;
    case 1:      total++;
            } while (--rounds > 0);
    }
    for (int i = 0; i < n; i++) {
        int swap = a;
        previous = i;
        a = b;
        b = swap;
    }
    if (n & 1) goto inside;
    while (total > 10) {
        total /= 2;
    inside:
        if (total % 7 == 0) goto done;
        total--;
    }
done:
    switch (100 + n) { SIXTEEN(1) SIXTEEN(2) default: total = -total; }
    return total * 100 + a * 10 + b + previous;
}

int main(void) {
    for (int n = 1; n < 36; n++) kernel(n, 1, 2);
    assert(kernel(1, 1, 2) == 20221);
}
