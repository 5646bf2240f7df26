/* Vector arithmetic, comparisons, shuffles and lanes chosen at run time. */
#include <assert.h>

typedef int Ints __attribute__((vector_size(16)));
typedef float Floats __attribute__((vector_size(16)));
typedef short Long __attribute__((vector_size(64)));
typedef float Triple __attribute__((ext_vector_type(3)));

Ints kernel(Ints a, Long wide, Ints memory[2], Triple *triple, int lane) {
    Ints b = memory[lane & 1];
    Floats f = -__builtin_convertvector(a, Floats) * 1.5f;
    Ints mixed = __builtin_shufflevector(a, b, 7, 0, 5, 2);
    mixed[lane] = (wide + wide)[lane * 8];
    memory[0] = (a << b) + (a < b) + __builtin_convertvector(f, Ints) / (b | 1);
    memory[1] = __builtin_elementwise_max(a, b) ^ (Ints){lane, 1, lane, 2};
    *triple = triple->zyx + (float)__builtin_reduce_add(a) + (float)__builtin_reduce_max(b);
    return mixed;
}

int main(void) {
    Ints memory[2] = {{1, 35, -3, 4}, {5, 6, 7, 8}};
    Long wide;
    Triple triple = {1, 2, 3};
    for (int i = 0; i < 32; i++) wide[i] = i;
    for (int lane = 0; lane < 4; lane++)
        assert(kernel((Ints){9, -8, 7, 6}, wide, memory, &triple, lane)[lane] == lane * 16);
}
