"""Components that say whether a loop goes on, before the slow part of its test is known."""

from amaranth.hdl import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.buffers import Fifo
from hlsgen_rtl.handshake import (
    count_between,
    data_register,
    fires,
    link,
    sink_of,
    source_of,
)


class Window(wiring.Component):
    """Guesses that a loop goes on, for up to `most` iterations whose verdicts have not come.

    Each iteration gives the quick part of its test on `i`, and later the whole test on `verdict`.
    `o` is 0 if the first is, or once a verdict has been. It makes no guess until a verdict has
    been 1, and each such allows two more iterations, so a short loop wastes little.
    `fails` pulses when a verdict is 0 and later iterations have begun. The next invocation waits
    for their verdicts. `decides` and `goes_on` tell of each token as it enters the queue of
    `depth` before `o`. Latency 2 at least; no combinational path.
    """

    i: stream.Interface
    verdict: stream.Interface
    o: stream.Interface
    decides: Signal
    goes_on: Signal
    fails: Signal
    busy: Signal

    def __init__(self, most: int, depth: int) -> None:
        self._most, self._depth = most, depth
        channels = {"i": sink_of(1), "verdict": sink_of(1), "o": source_of(1)}
        flags = dict.fromkeys(("decides", "goes_on", "fails", "busy"), Out(1))
        super().__init__({**channels, **flags})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.queue = queue = Fifo(1, self._depth)
        link(m, queue.o, self.o)
        unresolved = count_between(m, self._most + 1, fires(self.i), fires(self.verdict))
        # `unresolved` bounds how far it is ahead. Credits only make it get there gradually.
        credits = Signal(range(self._most + 2))
        holds, may_go_on, has_ended, was_refuted, may_guess = (Signal() for _ in range(5))
        earns, spends = Signal(), self.decides
        is_refuted = fires(self.verdict) & ~self.verdict.payload
        m.d.comb += [
            self.goes_on.eq(may_go_on & ~was_refuted),
            queue.i.valid.eq(holds & (may_guess | ~self.goes_on)),
            queue.i.payload.eq(self.goes_on),
            self.decides.eq(fires(queue.i)),
            self.i.ready.eq(Mux(holds, self.decides & self.goes_on, ~has_ended)),
            self.verdict.ready.eq(unresolved.any()),
            self.busy.eq(holds | unresolved.any() | queue.busy),
            earns.eq(fires(self.verdict) & self.verdict.payload & (credits < self._most)),
        ]
        has_credit = earns | credits[1:].any() | credits[0] & ~spends
        m.d.sync += [
            holds.eq(fires(self.i) | holds & ~self.decides),
            # One more may begin in this cycle, and another in the next.
            may_guess.eq(has_credit & (unresolved < self._most)),
            credits.eq(credits + 2 * earns - spends),
            was_refuted.eq(was_refuted | is_refuted),
            has_ended.eq(has_ended | self.decides & ~self.goes_on),
            self.fails.eq(is_refuted & ~was_refuted & unresolved[1:].any()),
        ]
        with m.If(fires(self.i)):
            m.d.sync += may_go_on.eq(self.i.payload)
        with m.If(has_ended & ~unresolved.any()):
            m.d.sync += [has_ended.eq(0), was_refuted.eq(0), credits.eq(0), may_guess.eq(0)]
        return m


class GuessingRegister(wiring.Component):
    """A `LoopRegister` that offers `after` only once a `Window` has decided that the loop goes on.

    `repeat` is the quick part of the test, and `decisions` gives what was decided of each
    iteration. Latency 1, capacity 1, no combinational path.
    """

    i: stream.Interface
    o: stream.Interface
    verdict: stream.Interface
    decisions: stream.Interface
    repeat: Signal
    after: Signal
    fails: Signal
    busy: Signal

    def __init__(self, width: int, most: int, depth: int) -> None:
        self._most, self._depth = most, depth
        channels = {"i": sink_of(width), "o": source_of(width)}
        test = {"verdict": sink_of(1), "decisions": source_of(1), "repeat": In(1)}
        super().__init__({**channels, **test, "after": In(width), "fails": Out(1), "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.window = window = Window(self._most, self._depth)
        link(m, self.verdict, window.verdict)
        link(m, window.o, self.decisions)
        data, running = data_register(len(self.after)), Signal()
        m.d.comb += [
            self.i.ready.eq(~running),
            self.o.valid.eq(running & window.i.ready),
            self.o.payload.eq(data),
            window.i.valid.eq(fires(self.o)),
            window.i.payload.eq(self.repeat),
            self.fails.eq(window.fails),
            self.busy.eq(running | window.busy),
        ]
        m.d.sync += running.eq(Mux(running, ~(window.decides & ~window.goes_on), self.i.valid))
        with m.If(~running | fires(self.o)):
            m.d.sync += data.eq(Mux(running, self.after, self.i.payload))
        return m


class MovingBound(wiring.Component):
    """Tells whether each number on `i` is below its bound, which never falls in an invocation.

    An earlier number's bound is enough for a 1, so only a 0 waits for its own. That ends the
    invocation. Up to `most` bounds may be owed. Latency 2, interval 3, no combinational path.
    """

    i: stream.Interface
    bound: stream.Interface
    o: stream.Interface
    busy: Signal

    def __init__(self, width: int, most: int, *, signed: bool) -> None:
        self._most, self._signed = most, signed
        channels = {"i": sink_of(width), "bound": sink_of(width), "o": source_of(1)}
        super().__init__({**channels, "busy": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        number, bound = (data_register(len(self.i.payload), x) for x in ("number", "bound"))
        owed = count_between(m, self._most, fires(self.i), fires(self.bound))
        holds, has_bound = Signal(), Signal()
        is_less = number.as_signed() < bound.as_signed() if self._signed else number < bound
        m.d.comb += [
            self.i.ready.eq(~holds & (owed != self._most)),
            self.bound.ready.eq(owed.any()),
            self.busy.eq(holds | owed.any()),
        ]
        is_below = Signal()
        m.d.comb += is_below.eq(has_bound & is_less)
        with m.If(~holds):
            m.d.sync += [number.eq(self.i.payload), holds.eq(fires(self.i))]
        with m.Elif(~self.o.valid):
            m.d.sync += [self.o.valid.eq(is_below | ~owed.any()), self.o.payload.eq(is_below)]
        with m.Elif(self.o.ready):
            m.d.sync += [holds.eq(0), self.o.valid.eq(0), has_bound.eq(self.o.payload)]
        with m.If(fires(self.bound)):
            m.d.sync += [bound.eq(self.bound.payload), has_bound.eq(1)]
        return m
