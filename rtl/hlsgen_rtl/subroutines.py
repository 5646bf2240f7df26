"""The caller's end of a subroutine."""

from amaranth.hdl import Module, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import Out

from hlsgen_rtl.handshake import data_register, fires, sink_of, source_of


class CallSite(wiring.Component):
    """Passes arguments to `request`, and keeps the next `response` for `o`.

    It makes no other request until that has been taken, so a response never waits. Responses
    that come while it has made none are another site's. Latency 1 from the response, capacity 1.
    Valid, data and ready pass between `i` and `request`.
    """

    i: stream.Interface
    request: stream.Interface
    response: stream.Interface
    o: stream.Interface
    busy: Signal

    def __init__(self, argument_width: int, result_width: int) -> None:
        super().__init__(
            {
                "i": sink_of(argument_width),
                "request": source_of(argument_width),
                "response": sink_of(result_width),
                "o": source_of(result_width),
                "busy": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        results = data_register(len(self.o.payload), "results")
        m.d.comb += [
            self.request.valid.eq(self.i.valid & ~self.busy),
            self.request.payload.eq(self.i.payload),
            self.i.ready.eq(self.request.ready & ~self.busy),
            self.response.ready.eq(1),
            self.o.payload.eq(results),
        ]
        with m.If(~self.o.valid):
            m.d.sync += [
                self.o.valid.eq(self.busy & self.response.valid),
                results.eq(self.response.payload),
            ]
        with m.If(fires(self.request)):
            m.d.sync += self.busy.eq(1)
        with m.If(fires(self.o)):
            m.d.sync += [self.busy.eq(0), self.o.valid.eq(0)]
        return m
