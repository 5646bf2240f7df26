"""Lets several sites use one arithmetic unit.

A site is a `DecoupledLoad` with operands for an address, so it asks only with room for the result,
or a static region, which takes the result in a fixed cycle. So a response never waits, and a site
that is stalled cannot hold up another. That is the credit scheme of CRUSH (Xu and Josipović,
ASPLOS 2025).
"""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring

from hlsgen_rtl.handshake import data_register, fires, link, sink_of, source_of
from hlsgen_rtl.steering import Arbiter


class UnitPort(wiring.Component):
    """Passes the first of the `requests` that is on offer to `operands`, and returns its `result`.

    With a `latency` the unit is a pipeline: it must always be ready, and the result is read that
    many cycles later. With none it holds one operation at a time, and says when it has the result.
    That goes to the one of `responses` with the request's number, which must be ready.
    Valid and data pass forwards; each ready depends on the valids before it.
    """

    requests: list[stream.Interface]
    operands: stream.Interface
    result: stream.Interface
    responses: list[stream.Interface]

    def __init__(self, operand_width: int, width: int, sites: int, latency: int | None) -> None:
        self._latency = latency
        super().__init__(
            {
                "requests": sink_of(operand_width).array(sites),
                "operands": source_of(operand_width),
                "result": sink_of(width),
                "responses": source_of(width).array(sites),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        sites = len(self.requests)
        m.submodules.arbiter = arbiter = Arbiter(len(self.operands.payload), sites, may_stall=False)
        for request, way in zip(self.requests, arbiter.i, strict=True):
            link(m, request, way)
        link(m, arbiter.o, self.operands)
        owner = arbiter.chosen
        if self._latency is None:
            held = data_register(sites, "owner")
            with m.If(fires(self.operands)):
                m.d.sync += held.eq(owner)
            answered = held & self.result.valid.replicate(sites)
        else:
            for stage in range(self._latency):
                later = Signal(sites, name=f"owner{stage}")
                m.d.sync += later.eq(owner)
                owner = later
            answered = owner
        m.d.comb += self.result.ready.eq(1)
        for number, response in enumerate(self.responses):
            m.d.comb += response.valid.eq(answered[number])
            m.d.comb += response.payload.eq(self.result.payload)
        return m
