/* State that lasts from call to call, on chip and off. */
#include <assert.h>

static int history[4];
int calls;

static int ticket(void) {
    static int next = 100;
    return next++;
}

int kernel(int x) {
    static const int weights[4] = {1, 2, 3, 4};
    static int position = 1;
    int total = 0;
    history[position++ & 3] = x;
    for (int i = 0; i < 4; i++) total += history[i] * weights[i];
    calls++;
    return total + ticket();
}

int main(void) {
    assert(kernel(1) == 102);
    assert(ticket() == 101);
    assert(kernel(10) == 134 && calls == 2);
}
