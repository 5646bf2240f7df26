"""A memory port of narrow words, on a bus that carries several of them side by side."""

from dataclasses import replace

from amaranth.hdl import Cat, Const, Module, Signal, Value
from amaranth.lib import wiring
from amaranth.utils import exact_log2

from hlsgen_rtl.buffers import Fifo
from hlsgen_rtl.handshake import data_register
from hlsgen_rtl.ports import MemoryPort


def widened(port: MemoryPort, lanes: int) -> MemoryPort:
    depth = port.depth and -(-port.depth // lanes)
    return replace(
        port,
        address_width=max(depth - 1, 1).bit_length() if depth else port.address_width,
        data_width=8 * port.word_size * lanes,
        strobes=port.writes,
        depth=depth,
        lanes=port.lanes * lanes,
    )


def _by_suffix(port: MemoryPort) -> dict[str, wiring.Member]:
    return {name.removeprefix(f"{port.name}_"): pin for name, pin in port.members().items()}


class WideBus(wiring.Component):
    """Joins `narrow`, the memory's side of `port`, to `pins`, a port with `lanes` words in one.

    A store marks its lane's bytes, and a load picks its lane. Latency 0, with `capacity` requests
    in flight. Every signal passes through.
    """

    def __init__(self, port: MemoryPort, lanes: int, capacity: int) -> None:
        self._port, self._lanes, self._capacity = port, lanes, capacity
        wide = widened(port, lanes)
        if port.byte_addressed:
            wide = replace(wide, address_width=port.address_width - exact_log2(lanes))
        inner, outer = _by_suffix(port), _by_suffix(wide)
        super().__init__(outer | {f"narrow_{name}": pin.flip() for name, pin in inner.items()})
        self.pins: dict[str, Signal] = {name: getattr(self, name) for name in outer}
        self.narrow: dict[str, Signal] = {name: getattr(self, f"narrow_{name}") for name in inner}

    def elaborate(self, platform: object) -> Module:
        m, narrow, pins = Module(), self.narrow, self.pins
        is_ram = self._port.protocol == "ram"
        lane = (self._ram if is_ram else self._requests)(m)
        if self._port.reads:
            data = "rd_data" if is_ram else "resp_data"
            m.d.comb += narrow[data].eq(pins[data].word_select(lane, 8 * self._port.word_size))
        return m

    def _ask(self, m: Module, channel: str, writes: bool) -> Value:
        """Passes on an address, and perhaps data. Gives the lane."""
        narrow, pins, size = self.narrow, self.pins, self._port.word_size
        address, bits = narrow[f"{channel}_addr"], exact_log2(self._lanes)
        is_signed = not (self._port.depth or self._port.byte_addressed)
        m.d.comb += pins[f"{channel}_addr"].eq(
            (address.as_signed() if is_signed else address) >> bits
        )
        lane = address[: min(bits, len(address))]
        if writes:
            word = Cat(narrow[f"{channel}_data"], Const(0, 8 * size - self._port.data_width))
            marks = narrow.get(f"{channel}_strb", Const((1 << size) - 1))
            m.d.comb += pins[f"{channel}_data"].eq(word.replicate(self._lanes))
            m.d.comb += pins[f"{channel}_strb"].eq(
                Cat(marks & (lane == number).replicate(size) for number in range(self._lanes))
            )
        return lane

    def _ram(self, m: Module) -> Value:
        lane = data_register(exact_log2(self._lanes), "lane")
        if self._port.reads:
            m.d.comb += self.pins["rd_en"].eq(self.narrow["rd_en"])
            m.d.sync += lane.eq(self._ask(m, "rd", writes=False))
        if self._port.writes:
            m.d.comb += self.pins["wr_en"].eq(self.narrow["wr_en"])
            self._ask(m, "wr", writes=True)
        return lane

    def _requests(self, m: Module) -> Value:
        narrow, pins = self.narrow, self.pins
        lane = self._ask(m, "req", self._port.writes)
        has_room: Value = Const(1)
        if self._port.reads:
            m.submodules.lanes = lanes = Fifo(len(lane), self._capacity)
            m.d.comb += [
                lanes.i.payload.eq(lane),
                lanes.i.valid.eq(narrow["req_valid"] & pins["req_ready"]),
                lanes.o.ready.eq(pins["resp_valid"]),
            ]
            has_room, lane = lanes.i.ready, lanes.o.payload
        if "req_write" in pins:
            m.d.comb += pins["req_write"].eq(narrow["req_write"])
        m.d.comb += [
            pins["req_valid"].eq(narrow["req_valid"] & has_room),
            narrow["req_ready"].eq(pins["req_ready"] & has_room),
            narrow["resp_valid"].eq(pins["resp_valid"]),
            pins["resp_ready"].eq(narrow["resp_ready"]),
        ]
        return lane
