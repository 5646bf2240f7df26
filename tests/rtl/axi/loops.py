"""Small loops over `n` elements, built directly in Amaranth for a given latency."""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.fifo import SyncFIFO
from hlsgen_rtl.lsq import LoadStoreQueue, depths
from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort, ScalarPort, StreamPort


class _Loop(wiring.Component):
    """`body(loop, m)` gives whether an iteration ends in this cycle."""

    def __init__(self, ports, body, latency):
        self._body, self._latency = body, latency
        super().__init__(ports.members())

    def elaborate(self, platform):
        m = Module()
        self.running, self.count, self.busy = Signal(), Signal(32), Signal()
        self.ended = self.counter(m, steps := Signal())
        m.d.comb += steps.eq(self._body(self, m))
        m.d.comb += self.start_ready.eq(~self.running)
        m.d.comb += self.done_valid.eq(self.running & (self.ended == self.count) & ~self.busy)
        with m.If(self.start_valid & self.start_ready):
            m.d.sync += [self.running.eq(1), self.count.eq(self.n)]
        with m.If(self.done_valid & self.done_ready):
            m.d.sync += self.running.eq(0)
        return m

    def pin(self, memory, suffix):
        return getattr(self, f"{memory}_{suffix}")

    def counter(self, m, step):
        """A sum that starts at 0 in each call."""
        total = Signal(32)
        m.d.sync += total.eq(Mux(self.running, total + step, 0))
        return total

    def more(self, counter):
        return self.running & (counter != self.count)

    def scan(self, m, memory):
        """The stream of an array's elements."""
        valid, data = self.pin(memory, "req_valid"), self.pin(memory, "resp_data")
        m.submodules[memory] = fifo = SyncFIFO(width=len(data), depth=self._latency + 2)
        asked = self.counter(m, valid & self.pin(memory, "req_ready"))
        used = self.counter(m, fifo.r_rdy & fifo.r_en)
        m.d.comb += [
            valid.eq(self.more(asked) & (asked - used < fifo.depth)),
            self.pin(memory, "req_addr").eq(asked),
            self.pin(memory, "resp_ready").eq(1),
            fifo.w_en.eq(self.pin(memory, "resp_valid")),
            fifo.w_data.eq(data),
        ]
        return fifo.r_stream

    def modify(self, m, memory, has_index, index, has_operand, compute):
        """Replaces elements through a load-store queue. Gives when each input is used."""
        groups = [[False, True]]
        load_depth, store_depth = depths(groups, self._latency)
        m.submodules.queue = queue = LoadStoreQueue(
            groups,
            address_width=32,
            data_width=32,
            strobe_width=0,
            load_depth=load_depth,
            store_depth=store_depth,
        )
        m.submodules.kinds = kinds = SyncFIFO(width=1, depth=4 * self._latency)
        (group,), (old,), (new,) = queue.allocate, queue.load_data, queue.store_data
        addresses = [*queue.load_address, *queue.store_address]
        indexes = has_index & addresses[0].ready & addresses[1].ready
        valid, ready, writes = (self.pin(memory, f"req_{s}") for s in ("valid", "ready", "write"))
        read_waits = Signal()
        m.d.sync += read_waits.eq(valid & ~ready & ~writes)
        m.d.comb += [
            group.valid.eq(self.more(self.counter(m, group.valid & group.ready))),
            *(address.valid.eq(indexes) for address in addresses),
            *(address.payload.eq(index) for address in addresses),
            new.valid.eq(old.valid & has_operand),
            new.payload.eq(compute(old.payload)),
            old.ready.eq(new.valid & new.ready),
            valid.eq(queue.read.valid | queue.write.valid),
            writes.eq(queue.write.valid & ~read_waits),
            Cat(self.pin(memory, "req_addr"), self.pin(memory, "req_data")).eq(
                Mux(writes, queue.write.payload, queue.read.payload)
            ),
            queue.read.ready.eq(ready & ~writes),
            queue.write.ready.eq(ready & writes),
            kinds.w_en.eq(valid & ready),
            kinds.w_data.eq(writes),
            kinds.r_en.eq(self.pin(memory, "resp_valid")),
            self.pin(memory, "resp_ready").eq(1),
            queue.read_data.valid.eq(kinds.r_en & ~kinds.r_data),
            queue.read_data.payload.eq(self.pin(memory, "resp_data")),
            self.busy.eq(queue.busy | kinds.r_rdy),
        ]
        return indexes, old.ready


def _array(name, width=32, writes=False):
    return MemoryPort(name, "port", 32, width, reads=True, writes=writes)


def _loop(**ports):
    def define(body):
        every = KernelPorts(inputs=(ScalarPort("n", 32),), **ports)
        return lambda latency: Circuit(body.__name__, every, _Loop(every, body, latency))

    return define


@_loop(memories=(_array("a"), _array("b")), results=(ScalarPort("result", 32),))
def dot(loop, m):
    a, b = loop.scan(m, "a"), loop.scan(m, "b")
    both = a.valid & b.valid
    m.d.comb += [a.ready.eq(both), b.ready.eq(both)]
    m.d.comb += loop.result.eq(loop.counter(m, Mux(both, a.payload * b.payload, 0)))
    return both


@_loop(memories=(_array("a"),), results=(ScalarPort("result", 32),))
def checksum(loop, m):
    a = loop.scan(m, "a")
    m.d.comb += [a.ready.eq(1), loop.result.eq(loop.counter(m, Mux(a.valid, a.payload, 0)))]
    return a.valid


@_loop(memories=(_array("a", writes=True),))
def update(loop, m):
    i = loop.counter(m, steps := Signal())
    indexes, ends = loop.modify(m, "a", loop.more(i), i, 1, lambda old: old * 3 + 1)
    m.d.comb += steps.eq(indexes)
    return ends


@_loop(memories=(_array("h", writes=True), _array("idx", 8), _array("w")))
def histogram(loop, m):
    idx, w = loop.scan(m, "idx"), loop.scan(m, "w")
    indexes, ends = loop.modify(m, "h", idx.valid, idx.payload, w.valid, lambda h: h + w.payload)
    m.d.comb += [idx.ready.eq(indexes), w.ready.eq(ends)]
    return ends


@_loop(streams=(StreamPort("items", 32, is_input=True), StreamPort("sums", 32, is_input=False)))
def running_sum(loop, m):
    items, sums = loop.items, loop.sums
    ends = sums.valid & sums.ready
    m.d.comb += [sums.valid.eq(items.valid & loop.more(loop.ended)), items.ready.eq(ends)]
    m.d.comb += sums.payload.eq(loop.counter(m, Mux(ends, items.payload, 0)) + items.payload)
    return ends
