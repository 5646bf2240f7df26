/* Decoupled loads and FIFOs, reached through a helper. */
#include <assert.h>
#include <stdint.h>

typedef uint32_t Pair __attribute__((vector_size(8)));
void hls_decouple_request_pair(uint32_t channel, const Pair *address);
Pair hls_decouple_response_pair(uint32_t channel, uint32_t slots);
void hls_stream_enq_float(uint32_t channel, float value);
float hls_stream_deq_float(uint32_t channel, uint32_t slots);

static void send(uint32_t channel, float value) { hls_stream_enq_float(channel + 1, value); }

float kernel(Pair *pairs, int n) {
    float total = 0;
    for (int i = 0; i < n; i++) hls_decouple_request_pair(1, &pairs[i]);
    pairs[0][0] = 1000; /* too late for the request to see */
    for (int i = 0; i < n; i++) {
        Pair pair = hls_decouple_response_pair(1, 16);
        send(0, pair[0] * pair[1]);
    }
    total += hls_stream_deq_float(1, 32);
    for (int i = 1; i < n; i++) total += hls_stream_deq_float(1, 4);
    return total;
}

int main(void) {
    static Pair pairs[6000];
    for (int i = 0; i < 6000; i++) pairs[i] = (Pair){i & 1, 2};
    assert(kernel(pairs, 6000) == 6000);
}
