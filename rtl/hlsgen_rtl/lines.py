"""The memory of a line buffer."""

from dataclasses import replace

from amaranth.hdl import Module

from hlsgen_rtl.memory import LocalRam, RamPins
from hlsgen_rtl.ports import MemoryPort


class LineRam(RamPins):
    """A RAM in which each read replaces its word: `rd_addr` is `Cat(address, next value)`.

    Latency 1. The word is written a cycle after it is read, so reads in consecutive cycles must
    have different addresses.
    """

    def __init__(self, port: MemoryPort) -> None:
        self._words = replace(port, writes=True)
        super().__init__(replace(port, address_width=port.address_width + port.data_width), b"", {})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.ram = ram = LocalRam(self._words)
        pins, inner, bits = self.pins, ram.pins, self._words.address_width
        m.d.comb += [
            inner["rd_en"].eq(pins["rd_en"]),
            inner["rd_addr"].eq(pins["rd_addr"][:bits]),
            pins["rd_data"].eq(inner["rd_data"]),
        ]
        m.d.sync += [
            inner["wr_en"].eq(pins["rd_en"]),
            inner["wr_addr"].eq(pins["rd_addr"][:bits]),
            inner["wr_data"].eq(pins["rd_addr"][bits:]),
        ]
        return m
