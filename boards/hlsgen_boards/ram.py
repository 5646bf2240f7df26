"""The block RAM that holds one of a kernel's arrays."""

from amaranth.hdl import Module, Mux, Value
from amaranth.lib import memory, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.ports import MemoryPort


class BlockRam(wiring.Component):
    """One read and one write a cycle, with a write enable for each byte.

    Read data comes one cycle later, and is undefined if that word is being written, unless it holds
    several elements: then it is the old word. There are no combinational paths.
    """

    rd_en: Value
    rd_addr: Value
    rd_data: Value
    wr_lanes: Value
    wr_addr: Value
    wr_data: Value

    def __init__(self, port: MemoryPort, depth: int) -> None:
        self._port = port
        self._depth = max(depth, 2)
        address, data = In(range(self._depth)), port.data_width
        super().__init__(
            {"rd_en": In(1), "rd_addr": address, "rd_data": Out(data)}
            | {"wr_lanes": In(-(-data // 8)), "wr_addr": address, "wr_data": In(data)}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        port = self._port
        # The kernel may read one element of a word while it writes another.
        is_checked = port.lanes > 1 and port.reads and port.writes
        # Yosys drops the padding, which is always zero.
        words: memory.Memory = memory.Memory(
            shape=8 * len(self.wr_lanes),
            depth=self._depth,
            init=[],
            attrs={"ram_style": "block"} | ({} if is_checked else {"no_rw_check": "1"}),
        )
        m.submodules.words = words
        write, read = words.write_port(granularity=8), words.read_port()
        m.d.comb += [
            read.en.eq(self.rd_en),
            read.addr.eq(self.rd_addr),
            self.rd_data.eq(read.data),
            write.en.eq(self.wr_lanes),
            write.addr.eq(self.wr_addr),
            write.data.eq(self.wr_data),
        ]
        return m

    def serve(self, m: Module, kernel: wiring.Component) -> None:
        """Connects whichever of the read and write ports `kernel` has."""
        port = self._port
        byte_bits = port.word_size.bit_length() - 1 if port.byte_addressed else 0

        def pin(suffix: str) -> Value:
            return Value.cast(getattr(kernel, f"{port.name}_{suffix}"))

        if port.reads:
            m.d.comb += [
                self.rd_en.eq(pin("rd_en")),
                self.rd_addr.eq(pin("rd_addr")[byte_bits:]),
                pin("rd_data").eq(self.rd_data),
            ]
        if port.writes:
            m.d.comb += [
                self.wr_lanes.eq(Mux(pin("wr_en"), pin("wr_strb") if port.strobes else -1, 0)),
                self.wr_addr.eq(pin("wr_addr")[byte_bits:]),
                self.wr_data.eq(pin("wr_data")),
            ]
