/* What the instrumented kernel calls: a log of the memory that it touches, checks, and queues.

   Its memory comes from mmap, never malloc, so that the program's heap stays as the kernel
   found it. worker.py mirrors these structs. */
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { PAGE = 4096, BUCKETS = 1 << 14, FILL = 4096, OVERRUNS = 256, SLACK = 64, UNKNOWN = -1 };
enum fault { BOUNDS, UNMAPPED, READ_ONLY, OVERLAP, DIVISION, LIMIT, EMPTY, UNREAD, UNREACHABLE,
             NO_MEMORY };

struct object {
    uint64_t base;
    int64_t size;   /* negative if unknown */
    int64_t group;  /* objects may overlap others of their group */
    int64_t logged; /* it is outside the circuit */
    int64_t filled; /* it is uninitialised when a call begins */
    int64_t kept;   /* it is on chip, and lasts from call to call */
    uint64_t low, high; /* the addresses touched through it */
    void *saved;        /* if it is kept, what it held when the call began */
};

struct page {
    struct page *next, *next_in_bucket;
    uint64_t address, written;
    uint8_t before[PAGE];
    uint32_t writer[PAGE]; /* the site of the last store; sites count from 1 */
    /* The first object through which a byte was touched, and one from another group; from 1. */
    uint16_t first[PAGE], second[PAGE];
    uint8_t written_by_name[PAGE];
};

struct queue {
    uint64_t key, item_size;
    uint64_t head, tail, capacity; /* in bytes; each item follows the site that put it */
    uint8_t *bytes;
};

struct state {
    void (*fault)(int64_t kind, int64_t site, int64_t a, int64_t b, int64_t c); /* never returns */
    struct object *objects;
    struct queue *queues;
    uint64_t *iterations;
    uint64_t object_count, queue_count, loop_count, limit;
    struct page *pages;
    uint64_t misaligned; /* the first site that broke its promise of alignment */
    int64_t pipe[2];
};

struct state hlsgen_state;
uint8_t hlsgen_fill[FILL]; /* what uninitialised variables hold */
#define S hlsgen_state

static struct page *buckets[BUCKETS], *spare_pages;
static uint64_t filler, noise;

static void *allocate(uint64_t size, int32_t site) {
    void *memory = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANON, -1, 0);
    if (memory == MAP_FAILED) S.fault(NO_MEMORY, site, 0, 0, 0);
    return memory;
}

/* A system call fails on a bad address, where an access would crash. */
static int probe(uint64_t address, int writing) {
    uint8_t byte;
    if (write(S.pipe[1], (void *)address, 1) != 1) return 0;
    return read(S.pipe[0], writing ? (void *)address : &byte, 1) == 1;
}

/* The page at `address`, saved as it was when first asked for. Null if it cannot be read. */
struct page *hlsgen_page(uint64_t address) {
    struct page **bucket = &buckets[address / PAGE % BUCKETS], *page;
    for (page = *bucket; page; page = page->next_in_bucket)
        if (page->address == address) return page;
    if (!probe(address, 0)) return 0;
    if ((page = spare_pages)) {
        spare_pages = page->next;
        memset(page, 0, sizeof *page);
    } else {
        page = allocate(sizeof *page, 0);
    }
    page->address = address;
    memcpy(page->before, (void *)address, PAGE);
    page->next = S.pages;
    page->next_in_bucket = *bucket;
    return S.pages = *bucket = page;
}

static void check_overlap(int32_t site, int32_t id, struct page *page, uint64_t at, int writing) {
    uint16_t first = page->first[at];
    page->written_by_name[at] |= writing;
    if (!first)
        page->first[at] = id + 1;
    else if (S.objects[first - 1].group != S.objects[id].group)
        page->second[at] = id + 1;
    if (page->second[at] && page->written_by_name[at])
        S.fault(OVERLAP, site, first - 1, page->second[at] - 1, 0);
}

static int outside(const struct object *object, uint64_t address, uint64_t size) {
    uint64_t offset = address - object->base, extent = object->size;
    return object->size >= 0 && (offset > extent || size > extent - offset);
}

void hlsgen_access(int32_t site, int32_t id, uint64_t address, uint64_t size, uint64_t alignment,
                   int32_t writing) {
    if (!size) return;
    if (address & (alignment - 1) && !S.misaligned) S.misaligned = site;
    if (id != UNKNOWN) {
        struct object *object = &S.objects[id];
        if (outside(object, address, size))
            S.fault(BOUNDS, site, id, address - object->base, object->size);
        if (!object->logged) return;
        if (address < object->low) object->low = address;
        if (address + size > object->high) object->high = address + size;
    }
    while (size) {
        struct page *page = hlsgen_page(address - address % PAGE);
        if (!page) S.fault(UNMAPPED, site, id, address, writing);
        if (writing && !page->written && !(page->written = probe(address, 1)))
            S.fault(READ_ONLY, site, id, address, 0);
        for (uint64_t at = address % PAGE; size && at < PAGE; at++, address++, size--) {
            if (writing) page->writer[at] = site;
            if (id != UNKNOWN) check_overlap(site, id, page, at, writing);
        }
    }
}

static struct overrun { int64_t site, id, offset; } overruns[OVERRUNS];

void hlsgen_use(const struct overrun *overrun) {
    if (overrun)
        S.fault(BOUNDS, overrun->site, overrun->id, overrun->offset, S.objects[overrun->id].size);
}

/* A load whose value may never be used. If it is out of bounds, that fault is returned. */
struct overrun *hlsgen_read_ahead(int32_t site, int32_t id, uint64_t address, uint64_t size,
                                  uint64_t alignment) {
    static uint64_t count;
    struct overrun *overrun = 0;
    if (id != UNKNOWN && S.objects[id].logged && outside(&S.objects[id], address, size)) {
        overrun = &overruns[count++ % OVERRUNS];
        *overrun = (struct overrun){site, id, address - S.objects[id].base};
        if (!hlsgen_page(address - address % PAGE)) hlsgen_use(overrun);
    }
    hlsgen_access(site, overrun ? UNKNOWN : id, address, size, alignment, 0);
    return overrun;
}

/* Fills uninitialised memory: with all zeros, all ones, or noise from the seed `filler`. */
static void fill(uint8_t *memory, uint64_t size) {
    for (uint64_t at = 0; at < size; at++) {
        noise = noise * 6364136223846793005u + 1;
        memory[at] = filler == 0 || filler == 0xFF ? filler : noise >> 56;
    }
}

void hlsgen_place(int32_t id, uint64_t address) {
    struct object *object = &S.objects[id];
    object->base = object->low = object->high = address;
    if (object->filled) fill((uint8_t *)address, object->size);
    if (object->kept) {
        if (!object->saved) object->saved = allocate(object->size, 0);
        memcpy(object->saved, (void *)address, object->size);
    }
}

void hlsgen_iterate(int32_t site, int32_t loop) {
    /* A loop that is tested at its start gets there once more than its body runs. */
    if (S.iterations[loop]++ > S.limit) S.fault(LIMIT, site, 0, 0, 0);
}

void hlsgen_divide(int32_t site, int32_t by_zero) {
    if (by_zero) S.fault(DIVISION, site, 0, 0, 0);
}

void hlsgen_unreachable(int32_t site) { S.fault(UNREACHABLE, site, 0, 0, 0); }

static struct queue *queue_of(uint64_t key, int32_t site) {
    for (struct queue *queue = S.queues; queue < S.queues + S.queue_count; queue++)
        if (queue->key == key) return queue;
    S.fault(UNREACHABLE, site, 0, 0, 0);
    return 0;
}

void hlsgen_put(int32_t site, uint64_t key, const void *item) {
    struct queue *queue = queue_of(key, site);
    uint64_t entry = sizeof site + queue->item_size, held = queue->tail - queue->head;
    if (queue->tail + entry > queue->capacity) {
        uint64_t capacity = 2 * held + 16 * PAGE;
        uint8_t *bytes = allocate(capacity, site);
        if (queue->bytes) {
            memcpy(bytes, queue->bytes + queue->head, held);
            munmap(queue->bytes, queue->capacity);
        }
        *queue = (struct queue){key, queue->item_size, 0, held, capacity, bytes};
    }
    memcpy(queue->bytes + queue->tail, &site, sizeof site);
    memcpy(queue->bytes + queue->tail + sizeof site, item, queue->item_size);
    queue->tail += entry;
}

void hlsgen_request(int32_t site, uint64_t key, int32_t id, const void *address) {
    hlsgen_access(site, id, (uint64_t)address, queue_of(key, site)->item_size, 1, 0);
    hlsgen_put(site, key, address);
}

void hlsgen_get(int32_t site, uint64_t key, void *item) {
    struct queue *queue = queue_of(key, site);
    if (queue->head == queue->tail) S.fault(EMPTY, site, key, 0, 0);
    memcpy(item, queue->bytes + queue->head + sizeof site, queue->item_size);
    queue->head += sizeof site + queue->item_size;
}

/* Puts back all that the last call wrote. */
void hlsgen_undo(void) {
    for (struct object *object = S.objects; object < S.objects + S.object_count; object++)
        if (object->kept) memcpy((void *)object->base, object->saved, object->size);
    for (struct page *page = S.pages; page; page = page->next)
        for (int at = 0; page->written && at < PAGE; at++)
            if (page->writer[at]) ((uint8_t *)page->address)[at] = page->before[at];
}

void hlsgen_run(void (*kernel)(void *), void *frame, int32_t seed) {
    while (S.pages) {
        struct page *page = S.pages;
        S.pages = page->next;
        buckets[page->address / PAGE % BUCKETS] = 0;
        page->next = spare_pages;
        spare_pages = page;
    }
    S.misaligned = 0;
    memset(S.iterations, 0, S.loop_count * sizeof *S.iterations);
    filler = noise = seed;
    fill(hlsgen_fill, FILL);
    kernel(frame);
    for (struct queue *queue = S.queues; queue < S.queues + S.queue_count; queue++) {
        int32_t site;
        if (queue->head == queue->tail) continue;
        memcpy(&site, queue->bytes + queue->head, sizeof site);
        uint64_t left = (queue->tail - queue->head) / (sizeof site + queue->item_size);
        S.fault(UNREAD, site, queue->key, left, 0);
    }
}

/* The program's allocators. Real programs lean on a new process's heap being zero, even just past
   what they asked for, and this process's heap has been used. */

static size_t with_slack(size_t size) { return size + SLACK < size ? size : size + SLACK; }

void *hlsgen_calloc(size_t count, size_t size) {
    return size && count > SIZE_MAX / size ? 0 : calloc(1, with_slack(count * size));
}

void *hlsgen_malloc(size_t size) { return hlsgen_calloc(1, size); }

int hlsgen_posix_memalign(void **memory, size_t alignment, size_t size) {
    int error = posix_memalign(memory, alignment, with_slack(size));
    if (!error) memset(*memory, 0, with_slack(size));
    return error;
}

void *hlsgen_aligned_alloc(size_t alignment, size_t size) {
    void *memory;
    if (alignment < sizeof memory) alignment = sizeof memory;
    return hlsgen_posix_memalign(&memory, alignment, size) ? 0 : memory;
}

void *hlsgen_memalign(size_t alignment, size_t size) {
    return hlsgen_aligned_alloc(alignment, size);
}
