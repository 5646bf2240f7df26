"""Small circuits, written directly in Amaranth, for testing the simulator."""

from amaranth.hdl import Module, Signal
from amaranth.lib import wiring

from hlsgen_rtl.ports import Circuit, KernelPorts, MemoryPort, ScalarPort, StreamPort


class _Scripted(wiring.Component):
    def __init__(self, ports, describe):
        self._describe = describe
        super().__init__(ports.members())

    def elaborate(self, platform):
        m = Module()
        self._describe(m, self)
        return m


def circuit(ports, describe, channels=lambda c: {}):
    component = _Scripted(ports, describe)
    return Circuit("unit", ports, component, channels(component))


def call_control(m, c, finished):
    """Takes one call at a time. Gives whether one is running, and whether one starts."""
    running = Signal()
    m.d.comb += [c.start_ready.eq(~running), c.done_valid.eq(running & finished)]
    with m.If(c.done_valid & c.done_ready):
        m.d.sync += running.eq(0)
    with m.If(c.start_valid & c.start_ready):
        m.d.sync += running.eq(1)
    return running, c.start_valid & c.start_ready


def summer(width=32, patient=False, **options):
    """Adds `n` words from address `first` up. If `patient`, it asks for all before it takes one."""
    port = MemoryPort("a", "port", 16, width, reads=True, writes=False, **options)
    scalars = (ScalarPort("first", 16), ScalarPort("n", 32))
    ports = KernelPorts(scalars, (ScalarPort("result", width),), (port,))

    def describe(m, c):
        to_ask, to_take = Signal(32), Signal(32)
        running, starts = call_control(m, c, to_take == 0)
        m.d.comb += c.a_req_valid.eq(running & (to_ask != 0))
        m.d.comb += c.a_resp_ready.eq(to_ask == 0 if patient else 1)
        with m.If(c.a_req_valid & c.a_req_ready):
            stride = port.word_size if port.byte_addressed else 1
            m.d.sync += [to_ask.eq(to_ask - 1), c.a_req_addr.eq(c.a_req_addr + stride)]
        with m.If(c.a_resp_valid & c.a_resp_ready):
            m.d.sync += [to_take.eq(to_take - 1), c.result.eq(c.result + c.a_resp_data)]
        with m.If(starts):
            m.d.sync += [to_ask.eq(c.n), to_take.eq(c.n), c.a_req_addr.eq(c.first), c.result.eq(0)]

    return circuit(ports, describe, lambda c: {"request": (c.a_req_valid, c.a_req_ready)})


def poker(width=32, strobes=False):
    """Makes one access, given by its arguments, and gives the response."""
    port = MemoryPort("a", "port", 8, width, reads=True, writes=True, strobes=strobes)
    fields = {"addr": 8, "write": 1, "data": width} | ({"strb": port.word_size} if strobes else {})
    scalars = tuple(ScalarPort(*field) for field in fields.items())

    def describe(m, c):
        answered = Signal()
        _, starts = call_control(m, c, answered)
        m.d.comb += c.a_resp_ready.eq(1)
        with m.If(c.a_req_ready):
            m.d.sync += c.a_req_valid.eq(0)
        with m.If(c.a_resp_valid):
            m.d.sync += [answered.eq(1), c.result.eq(c.a_resp_data)]
        with m.If(starts):
            m.d.sync += [answered.eq(0), c.a_req_valid.eq(1)]
            m.d.sync += [getattr(c, f"a_req_{name}").eq(getattr(c, name)) for name in fields]

    return circuit(KernelPorts(scalars, (ScalarPort("result", width),), (port,)), describe)


def mixer():
    """Has a port of each kind: `out[i] = log[i] = items[i] + table[i]`, for `i` below `n`."""
    ports = KernelPorts(
        (ScalarPort("n", 16),),
        (ScalarPort("result_0", 16), ScalarPort("result_1", 70)),
        (
            MemoryPort("lookup", "ram", 10, 12, reads=True, writes=False),
            MemoryPort("log", "port", 10, 70, reads=False, writes=True),
        ),
        (StreamPort("items", 70, is_input=True), StreamPort("out", 70, is_input=False)),
    )

    def describe(m, c):
        n = Signal(16)
        finished = Signal()
        i, total = c.result_0, c.result_1
        running, starts = call_control(m, c, finished)
        m.d.comb += [c.lookup_rd_addr.eq(i), c.log_req_addr.eq(i)]
        m.d.comb += [c.out.payload.eq(total), c.log_req_data.eq(total)]
        with m.FSM():
            with m.State("take"):
                m.d.comb += [finished.eq(i == n), c.items.ready.eq(running & (i != n))]
                with m.If(c.items.ready & c.items.valid):
                    m.d.comb += c.lookup_rd_en.eq(1)
                    m.d.sync += total.eq(c.items.payload)
                    m.next = "add"
            with m.State("add"):
                m.d.sync += total.eq(total + c.lookup_rd_data)
                m.next = "send"
            with m.State("send"):
                m.d.comb += c.out.valid.eq(1)
                with m.If(c.out.ready):
                    m.next = "store"
            with m.State("store"):
                m.d.comb += c.log_req_valid.eq(1)
                with m.If(c.log_req_ready):
                    m.next = "wait"
            with m.State("wait"):
                m.d.comb += c.log_resp_ready.eq(1)
                with m.If(c.log_resp_valid):
                    m.d.sync += i.eq(i + 1)
                    m.next = "take"
        with m.If(starts):
            m.d.sync += [n.eq(c.n), i.eq(0)]

    def channels(c):
        return {"items": (c.items.valid, c.items.ready), "out": (c.out.valid, c.out.ready)}

    return circuit(ports, describe, channels)
