"""Controllers of a pipelined datapath that holds loop variables itself.

Each iteration begins in cycle 0, where the variables take a guess at their next values. In cycle
`resolves` the true ones are known, and replace them if the iteration has changed them.
"""

from amaranth.hdl import Cat, Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.handshake import fires, sink_of, source_of


class RecurrenceControl(wiring.Component):
    """A token on `entry` begins an invocation, and one on `i` an iteration, which ends on `o`.

    Every stage register loads when `enable` is high. Latency and capacity `stages`.
    """

    entry: stream.Interface
    i: stream.Interface
    o: stream.Interface
    repeat: Signal
    """Of the iteration in cycle 0."""
    changes: Signal
    enable: Signal
    steps: Signal
    """The variables take their guesses."""
    updates: Signal
    """They take their true values. This outranks `steps`."""
    continues: Signal
    """They are not about to take their initial values, which they do as `entry` fires."""
    busy: Signal

    def __init__(self, stages: int, resolves: int, **more: wiring.Member) -> None:
        self._stages, self._resolves = stages, resolves
        channels = {"entry": sink_of(0), "i": sink_of(0), "o": source_of(0)}
        outputs = dict.fromkeys(("enable", "steps", "updates", "continues", "busy"), Out(1))
        super().__init__({**channels, "repeat": In(1), "changes": In(1), **outputs, **more})

    def _pipeline(self, m: Module, running: Signal) -> Signal:
        filled = Signal(self._stages)
        m.d.comb += [
            self.enable.eq(~filled[-1] | self.o.ready),
            self.o.valid.eq(filled[-1]),
            self.busy.eq(running | filled.any()),
        ]
        return filled


class WaitingPipeline(RecurrenceControl):
    """Knows in cycle 0 whether an iteration `changes` the variables, and only then holds the next.

    With `gapless`, an invocation may begin in the cycle after the last one's last iteration does.
    Only ready passes through, backwards.
    """

    def __init__(self, stages: int, resolves: int, *, gapless: bool) -> None:
        self._gapless = gapless
        super().__init__(stages, resolves)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        running, waiting, awaited = Signal(), Signal(), Signal(self._resolves)
        filled = self._pipeline(m, running)
        ends, holds = self.steps & ~self.repeat, self.steps & self.repeat & self.changes
        m.d.comb += [
            self.i.ready.eq(running & ~waiting & self.enable),
            self.steps.eq(fires(self.i)),
            self.updates.eq(awaited[-1] & self.enable),
            self.entry.ready.eq(~running | (ends if self._gapless else 0)),
            self.continues.eq(running & (waiting | self.repeat) if self._gapless else running),
        ]
        m.d.sync += [
            running.eq(running & ~ends | fires(self.entry)),
            waiting.eq(waiting & ~self.updates | holds),
        ]
        with m.If(self.enable):
            m.d.sync += [filled.eq(Cat(self.steps, filled)), awaited.eq(Cat(holds, awaited))]
        return m


class ReplayingPipeline(RecurrenceControl):
    """Hears only in cycle `resolves` whether an iteration `changes` the variables.

    The iterations behind that one are then stale. Each goes on to that cycle, and from there begins
    again, while `replays` is high: so its operands must be kept that long. No stale one reaches
    `o`. `went_on` is the `repeat` of the iteration in that cycle.
    Only ready passes through, from `o` to `i`.
    """

    went_on: Signal
    replays: Signal

    def __init__(self, stages: int, resolves: int) -> None:
        super().__init__(stages, resolves, went_on=In(1), replays=Out(1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        running, is_open, stale = Signal(), Signal(), Signal(self._resolves)
        filled = self._pipeline(m, running)
        resolving = filled[self._resolves - 1]
        commits, begins = Signal(), Signal()
        m.d.comb += [
            self.replays.eq(stale[-1]),
            commits.eq(resolving & ~self.replays),
            begins.eq(Mux(self.replays, resolving, self.i.valid & is_open)),
            self.i.ready.eq(is_open & ~self.replays & self.enable),
            self.steps.eq(begins & self.enable),
            self.updates.eq(commits & self.changes & self.went_on & self.enable),
            self.entry.ready.eq(~running),
            self.continues.eq(running),
        ]
        ends = commits & ~self.went_on & self.enable
        m.d.sync += [
            running.eq(running & ~ends | fires(self.entry)),
            is_open.eq(is_open & ~(fires(self.i) & ~self.repeat) | fires(self.entry)),
        ]
        with m.If(self.enable):
            guessing, sure = filled[: self._resolves - 1], filled[self._resolves :]
            m.d.sync += filled.eq(Cat(begins, guessing, commits, sure))
            m.d.sync += stale.eq(Cat(0, stale) | self.updates.replicate(self._resolves))
        return m
