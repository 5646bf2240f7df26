"""A circuit that passes a stream of requests to its memory port, to test any traffic."""

from dataclasses import dataclass

from amaranth.hdl import Cat, Module, Signal
from amaranth.lib import wiring

from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort, ScalarPort, StreamPort

WORDS = 96

PORTS = {
    "words": MemoryPort("a", "port", 32, 32, reads=True, writes=True),
    "bytes": MemoryPort("a", "port", 7, 8, reads=True, writes=True, depth=WORDS),
    "odd": MemoryPort("a", "port", 7, 12, reads=True, writes=True, depth=WORDS),
    "halves": MemoryPort("a", "port", 32, 16, reads=True, writes=True, strobes=True),
    "shared": MemoryPort("a", "port", 64, 64, True, True, strobes=True, byte_addressed=True),
    "read-only": MemoryPort("a", "port", 32, 1, reads=True, writes=False),
    "write-only": MemoryPort("a", "port", 32, 100, reads=False, writes=True),
}
PACKED = {
    "packed": MemoryPort("a", "port", 30, 128, True, True, strobes=True, lanes=4),
    "sized": MemoryPort(
        "a", "port", 7, 64, True, True, True, depth=WORDS, lanes=8, size=8 * WORDS - 5
    ),
    "narrow": MemoryPort(
        "a", "port", 7, 16, True, True, True, depth=WORDS, lanes=2, size=2 * WORDS - 1
    ),
    "whole words": MemoryPort("a", "port", 7, 64, True, True, depth=WORDS, lanes=2, size=8 * WORDS),
    "packed shared": MemoryPort(
        "a", "port", 64, 128, True, True, True, byte_addressed=True, lanes=4
    ),
    "packed read-only": MemoryPort(
        "a", "port", 7, 512, True, False, depth=WORDS, lanes=16, size=64 * WORDS - 40
    ),
    "packed write-only": MemoryPort("a", "port", 26, 512, False, True, strobes=True, lanes=64),
}
"""Words of several elements."""


@dataclass(frozen=True)
class Request:
    word: int
    data: int | None = None
    """None for a read."""
    strobes: int = -1


class _Relay(wiring.Component):
    def __init__(self, ports):
        self._port = ports.memories[0]
        super().__init__(ports.members())

    def elaborate(self, platform):
        m, port = Module(), self._port
        running, unsent, unanswered = Signal(), Signal(16), Signal(16)
        fields = [Signal(width) for width in _field_widths(port)]
        for name, field in zip(("addr", "write", "data", "strb"), fields, strict=True):
            if hasattr(self, f"a_req_{name}"):
                m.d.comb += getattr(self, f"a_req_{name}").eq(field)
        m.d.comb += [
            Cat(fields).eq(self.requests.payload),
            self.a_req_valid.eq(self.requests.valid & (unsent != 0)),
            self.requests.ready.eq(self.a_req_ready & (unsent != 0)),
            self.responses.valid.eq(self.a_resp_valid),
            self.responses.payload.eq(self.a_resp_data if port.reads else 0),
            self.a_resp_ready.eq(self.responses.ready),
            self.start_ready.eq(~running),
            self.done_valid.eq(running & (unanswered == 0)),
        ]
        m.d.sync += unsent.eq(unsent - (self.a_req_valid & self.a_req_ready))
        m.d.sync += unanswered.eq(unanswered - (self.a_resp_valid & self.a_resp_ready))
        with m.If(self.start_valid & self.start_ready):
            m.d.sync += [running.eq(1), unsent.eq(self.n), unanswered.eq(self.n)]
            m.d.sync += self.result.eq(self.key + 1)
        with m.If(self.done_valid & self.done_ready):
            m.d.sync += running.eq(0)
        return m


def _field_widths(port):
    return port.address_width, 1, port.data_width, port.word_size


def relay(port, *more_inputs):
    """Makes `n` requests, and gives `key + 1`."""
    ports = KernelPorts(
        inputs=(ScalarPort("n", 16), ScalarPort("key", 70), *more_inputs),
        results=(ScalarPort("result", 70),),
        memories=(port,),
        streams=(
            StreamPort("requests", sum(_field_widths(port)), is_input=True),
            StreamPort("responses", port.data_width, is_input=False),
        ),
    )
    return Circuit("relay", ports, _Relay(ports))


def encode(port, requests, base):
    """The items of the `requests` stream, for an array at the byte address `base`."""
    items = []
    for request in requests:
        address = base + request.word * port.word_size if port.byte_addressed else request.word
        fields = address, request.data is not None, request.data or 0, request.strobes
        item = 0
        for value, width in reversed(list(zip(fields, _field_widths(port), strict=True))):
            item = item << width | value % (1 << width)
        items.append(item)
    return items


def traffic(port, rng, count):
    """Runs of reads and of writes that interleave, cross and chase each other.

    On a packed port, they also stay on a word for a while.
    """
    kinds = [False] * port.reads + [True] * port.writes
    cursors, requests, is_write = {False: 0, True: 0}, [], kinds[0]
    for number in range(count):
        if number % 40 == 0:
            jumps, turns = rng.choice([0.02, 0.5]), rng.choice([0.03, 0.5, 1])
            stays = rng.choice([0, 0.7]) if port.lanes > 1 else 0
        if rng.random() < turns:
            is_write = kinds[kinds.index(is_write) - 1]
        if rng.random() < jumps:
            cursors[is_write] = cursors[not is_write] + rng.choice([-1, -1, -2, -9, 3, 40])
        word = cursors[is_write] % WORDS
        cursors[is_write] += rng.random() >= stays
        strobes = _strobes(port, rng, word) if port.strobes else -1
        data = rng.getrandbits(port.data_width) if is_write else None
        requests.append(Request(word, data, strobes))
    return requests


def _strobes(port, rng, word):
    if port.lanes == 1:
        return rng.getrandbits(port.word_size)
    present = min((port.size or WORDS * port.word_size) - word * port.word_size, port.word_size)
    return rng.choice(
        [(1 << present) - 1, 1 << rng.randrange(present), rng.randrange(1, 1 << present)]
    )


def random_memory(port, rng):
    words = (rng.getrandbits(port.data_width) for _ in range(WORDS))
    return b"".join(word.to_bytes(port.word_size, "little") for word in words)[: port.size]


def answers(port, requests, responses, size):
    """What each read gave, by its position, without the bytes beyond an array of `size` bytes."""
    assert len(responses) == len(requests)
    return {
        position: response % (1 << 8 * (size - request.word * port.word_size))
        for position, (request, response) in enumerate(zip(requests, responses, strict=True))
        if request.data is None
    }


def in_order(port, requests, initial):
    """What each read gives, by its position, and the final memory."""
    memory, size, reads = bytearray(initial), port.word_size, {}
    for position, request in enumerate(requests):
        start = request.word * size
        if request.data is None:
            reads[position] = int.from_bytes(memory[start : start + size], "little")
            continue
        for lane, byte in enumerate(request.data.to_bytes(size, "little")):
            if request.strobes >> lane & 1:
                memory[start + lane] = byte
    return reads, bytes(memory)
