"""Streaming kernels that several tests use."""

from hlsgen import (
    Array,
    Fifo,
    InPackets,
    InStream,
    OutPackets,
    OutStream,
    empty,
    i16,
    i32,
    kernel,
    tasks,
    u8,
    u16,
)


@kernel
def smooth(samples: InStream[i16], out: OutStream[i16], shift: u8) -> None:
    level: i32 = 0
    for x in samples:
        level += (x - level) >> shift
        out.put(level)


@kernel
def checksum(frames: InPackets[u8], out: OutPackets[u8]) -> None:
    while True:
        total: u8 = 0
        for byte in frames.packet():
            total += byte
            out.put(byte)
        out.put(total, last=True)


@kernel
def unwrap(link: InStream[u8], payloads: OutPackets[u8], kinds: OutStream[u16]) -> None:
    """A frame is a mark, two bytes of kind, a length, and that many bytes."""
    while True:
        while link.get() != 0x7E:
            pass
        kinds.put(link.get() << 8 | link.get())
        length = link.get()
        for i in range(length):
            payloads.put(link.get(), last=i == length - 1)


@kernel
def swap_addresses(frames: InPackets[u8], replies: OutPackets[u8]) -> None:
    header = empty(u8, 12)
    while True:
        for i in range(12):
            header[i], _ = frames.get()
        for i in range(12):
            replies.put(header[(i + 6) % 12])
        last = False
        while not last:
            byte, last = frames.get()
            replies.put(byte, last)


@kernel
def merge(urgent: InStream[u8], other: InStream[u8], out: OutStream[u8]) -> None:
    while True:
        if not urgent.empty():
            out.put(urgent.get())
        elif not other.empty():
            out.put(other.get())


@kernel
def lossy(samples: InStream[u8], out: OutStream[u8], dropped: Array[u16, 1]) -> None:
    for x in samples:
        if out.full():
            dropped[0] += 1
        else:
            out.put(x)


@kernel
def centre(samples: InStream[i16], copies: OutStream[i16], out: OutStream[i16]) -> None:
    """Subtracts from each sample the mean of its 100, by a skip connection between tasks."""
    branch, watched, bypass, means = Fifo(i16), Fifo(i16), Fifo(i16), Fifo(i16)
    with tasks():
        for x in samples:
            branch.put(x)
            watched.put(x)
        for x in watched:
            copies.put(x)
            bypass.put(x)
        while True:
            total: i32 = 0
            for _ in range(100):
                total += branch.get()
            means.put(total // 100)
        for mean in means:
            for _ in range(100):
                out.put(bypass.get() - mean)
