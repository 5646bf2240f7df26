"""Kernels with several tasks, each built so that what holds it back is known."""

from hlsgen import (
    Array,
    Decoupled,
    Fifo,
    InStream,
    OutStream,
    i32,
    kernel,
    tasks,
    u32,
    unroll,
)

ROW, WORDS = 16, 512


def relay(src, dst):
    while True:
        dst.put(u32(src.get() + 1))


def divide(src, dst):
    state: u32 = 1
    while True:
        state = 0xFFFFFFF // ((state ^ src.get()) | 1)
        dst.put(state)


def repeat(src, dst):
    while True:
        x = src.get()
        for _ in range(4):
            dst.put(x)


def add_rows(src, dst):
    while True:
        total: u32 = 0
        for _ in range(ROW):
            total += src.get()
        dst.put(total)


def split(src, one, other):
    while True:
        x = src.get()
        one.put(x)
        other.put(x)


def subtract(means, bypass, dst):
    while True:
        mean = means.get()
        for _ in range(ROW):
            dst.put(u32(bypass.get() - mean))


def mix(src, back, forth, dst, primed):
    for _ in range(primed):
        forth.put(0)
    while True:
        x: u32 = src.get() + back.get()
        forth.put(x)
        dst.put(x)


def pipeline(first, second, third, depth=4):
    @kernel
    def stages(samples: InStream[u32], out: OutStream[u32]) -> None:
        early, late = Fifo(u32, depth=depth), Fifo(u32, depth=depth)
        with tasks():
            first(samples, early)
            second(early, late)
            third(late, out)

    return stages


def skip(depth):
    @kernel
    def residual(samples: InStream[u32], out: OutStream[u32]) -> None:
        branch, means, bypass = Fifo(u32), Fifo(u32), Fifo(u32, depth=depth)
        with tasks():
            split(samples, branch, bypass)
            add_rows(branch, means)
            subtract(means, bypass, out)

    return residual


def ring(primed):
    @kernel
    def echo(samples: InStream[u32], out: OutStream[u32]) -> None:
        forth, middle, back = Fifo(u32, depth=16), Fifo(u32, depth=16), Fifo(u32, depth=16)
        with tasks():
            mix(samples, back, forth, out, primed)
            relay(forth, middle)
            relay(middle, back)

    return echo


def chain(length):
    @kernel
    def long(samples: InStream[u32], out: OutStream[u32]) -> None:
        links = [Fifo(u32) for _ in range(length)]
        with tasks():
            relay(samples, links[0])
            for n in unroll(range(length - 1)):
                relay(links[n], links[n + 1])
            divide(links[length - 1], out)

    return long


@kernel
def loops(src: Array[i32, WORDS], dst: Array[i32, WORDS]) -> None:
    items = Fifo(i32, depth=4)
    for x in src:
        items.put(x)
    state: i32 = 1
    for n in range(WORDS):
        state = 1000000 // ((state ^ items.get()) | 1)
        dst[n] = state


@kernel
def chasing(src: Array[i32, WORDS], dst: Array[i32, WORDS]) -> None:
    items = Fifo(i32, depth=4)
    for n in range(WORDS):
        items.put(src[n])
    at: i32 = 0
    for _ in range(WORDS):
        at = dst[(at + items.get()) % WORDS]
    dst[0] = at


def fetching(depth):
    @kernel
    def fetch(src: Array[i32, WORDS], dst: Array[i32, WORDS]) -> None:
        words = Decoupled(src, depth=depth)
        for n in range(WORDS):
            words.request(n)
        for n in range(WORDS):
            dst[n] = words.response()

    return fetch


def poll(src, dst):
    while True:
        if not src.empty():
            dst.put(src.get())


@kernel
def rare(samples: InStream[u32], out: OutStream[u32]) -> None:
    while True:
        x = samples.get()
        if x == 3:
            out.put(x)
