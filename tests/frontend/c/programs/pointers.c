/* Pointers that are chosen, loaded, stored, compared and subtracted. */
#include <assert.h>
#include <stddef.h>
#include <stdint.h>

struct node { int value; struct node *next; };
int left[3] = {1, 2, 3}, right[3] = {10, 20, 30};
int *const rows[] = {left, &right[1]};
const char *const words[] = {"one", "three"};

static int sum(const int *from, const int *to) {
    int total = 0;
    if (!from) return -1;
    while (from != to) total += *from++;
    return total;
}

struct node *kernel(struct node *list, int *a, int *b, int pick, int out[6]) {
    int local[4] = {pick, 2, 3, 4}, x = 5, y = 6;
    int *variables[2] = {&x, &y};
    int *cursor = local;
    for (int i = 0; i < 3; i++) {
        int *swap = a;
        a = b;
        b = swap;
        a[i] += b[i];
    }
    while (*cursor != 4) cursor++;
    *variables[pick] += 100;
    out[0] = rows[pick][1] + words[pick][2];
    out[1] = sum(local, cursor) + (cursor - local);
    out[2] = x - y;
    out[3] = *(int *)((uintptr_t)a + sizeof(int));
    out[4] = (pick ? local : left)[2];
    struct node *reversed = NULL;
    while (list) {
        struct node *next = list->next;
        list->next = reversed;
        reversed = list;
        list = next;
    }
    return reversed;
}

int main(void) {
    struct node c = {3, NULL}, b = {2, &c}, a = {1, &b};
    int p[3] = {1, 2, 3}, q[3] = {4, 5, 6}, out[6];
    assert(kernel(&a, p, q, 0, out) == &c && c.next == &b);
    assert(out[0] == 2 + 'e' && out[1] == 8 && out[2] == 99);
    assert(kernel(&c, p, q, 1, out) == &a);
    assert(out[0] == 30 + 'r' && out[2] == -101);
}
