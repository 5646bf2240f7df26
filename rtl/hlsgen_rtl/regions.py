"""The controller of a static region."""

from collections.abc import Collection

from amaranth.hdl import Cat, Module, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hlsgen_rtl.buffers import Fifo
from hlsgen_rtl.handshake import count_between, fires, link, sink_of, source_of


class Sequencer(wiring.Component):
    """Sends a pulse through the cycles of a loop's schedule for each iteration. It never stalls.

    A token on `i` is cycle 0 of an invocation, whose first iteration is launched in cycle `launch`.
    `interval` cycles after each launch, `repeat` says whether to launch another. `o` is offered
    once the last iteration has passed cycle `length`.

    It takes one invocation at a time, and `results` must stand until `o` is taken. Latency
    `length + 1` for one iteration. `results` passes to `o`, and nothing else passes through.
    """

    i: stream.Interface
    repeat: Signal
    results: Signal
    o: stream.Interface
    busy: Signal

    def __init__(self, width: int, interval: int, launch: int, length: int) -> None:
        self._interval, self._launch, self._length = interval, launch, length
        self._enters, self._launches = Signal(name="enters"), Signal(name="launches")
        self._continues = Signal(name="continues")
        self._entered = Signal(length, name="entered")
        self._launched = Signal(length - launch, name="launched")
        channels = {"i": sink_of(0), "o": source_of(width)}
        super().__init__({**channels, "repeat": In(1), "results": In(width), "busy": Out(1)})

    def first(self, cycle: int) -> Value:
        """An invocation's first iteration is in this cycle of the schedule."""
        return self._entered[cycle - 1] if cycle else self._enters

    def pulse(self, cycle: int) -> Value:
        """Some iteration is in this cycle, which is not before the launch."""
        return self._launched[cycle - self._launch - 1] if cycle > self._launch else self._launches

    def follows(self, cycle: int) -> Value:
        """If an iteration is in this cycle, whether it is not the first."""
        return self.pulse(cycle + self._interval)

    def admits(self, cycle: int) -> Value:
        """Enables a register that keeps, for a whole invocation, a value of this cycle."""
        return self.first(cycle) if cycle else self.i.ready

    def updates(self, cycle: int, overruns: bool) -> Value:
        """Enables a loop variable's register: for each iteration, or once more too."""
        if overruns:
            return self.admits(cycle) | self.follows(cycle)
        return self.pulse(cycle) if cycle else self.i.ready | self._continues

    def _ends(self) -> Value:
        behind = self._length - self._interval
        return self.pulse(self._length) & ~self._has_successor(behind)

    def _has_successor(self, cycle: int) -> Value:
        return self.pulse(cycle) if cycle > self._launch else self._continues

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += [
            self._enters.eq(fires(self.i)),
            self._continues.eq(self.pulse(self._launch + self._interval) & self.repeat),
            self._launches.eq(self.first(self._launch) | self._continues),
        ]
        m.d.sync += [
            self._entered.eq(Cat(self._enters, self._entered)),
            self._launched.eq(Cat(self._launches, self._launched)),
        ]
        self._admit(m)
        return m

    def _admit(self, m: Module) -> None:
        m.d.comb += [self.i.ready.eq(~self.busy), self.o.payload.eq(self.results)]
        m.d.sync += [
            self.busy.eq((self.busy | self.i.valid) & ~fires(self.o)),
            self.o.valid.eq(self._ends() | self.o.valid & ~self.o.ready),
        ]


class GuessingSequencer(Sequencer):
    """A `Sequencer` whose `repeat` is a guess, until its iteration reaches cycle `tests`.

    If it is `refuted` there, that iteration is the last, and those behind it vanish as the cycle
    ends. `tests` is from `launch + interval` to `length`.
    """

    def __init__(self, width: int, interval: int, launch: int, length: int, tests: int) -> None:
        self._tests = tests
        self.refuted = Signal()
        super().__init__(width, interval, launch, length)

    def _ends(self) -> Value:
        return super()._ends() | (self.refuted if self._tests == self._length else 0)

    def elaborate(self, platform: object) -> Module:
        m = super().elaborate(platform)
        with m.If(self.refuted):
            m.d.sync += self._launched[: self._tests - self._launch].eq(0)
        return m


class OverlappingSequencer(Sequencer):
    """A `Sequencer` that launches in cycle 0, and may do so as soon as the last invocation ends.

    It takes `results` in cycle `length` into a queue, and lets an invocation in only with one of
    the queue's `capacity` slots reserved. Nor does it while an iteration is in one of the cycles
    of `clashes`, as the two would need a port or a unit at once. `repeat` passes to `i.ready`.
    """

    def __init__(
        self, width: int, interval: int, length: int, capacity: int, clashes: Collection[int] = ()
    ) -> None:
        self._capacity, self._clashes = capacity, clashes
        super().__init__(width, interval, 0, length)

    def follows(self, cycle: int) -> Value:
        return ~self.first(cycle) if cycle else self._continues

    def updates(self, cycle: int, overruns: bool) -> Value:
        """Never after the last iteration, where the next invocation may begin."""
        return super().updates(cycle, overruns=False)

    def _has_successor(self, cycle: int) -> Value:
        return self.pulse(cycle) & ~self.first(cycle) if cycle else self._continues

    def _admit(self, m: Module) -> None:
        m.submodules.queue = queue = Fifo(len(self.results), self._capacity)
        link(m, queue.o, self.o)
        reserved = count_between(m, self._capacity, self._enters, fires(self.o))
        blocked = [self._continues, reserved == self._capacity, *map(self.pulse, self._clashes)]
        if self._interval > 1:
            undecided = Signal()
            m.d.sync += undecided.eq(self._launches | undecided & ~self.pulse(self._interval - 1))
            blocked.append(undecided)
        m.d.comb += [
            self.i.ready.eq(~Cat(blocked).any()),
            queue.i.valid.eq(self._ends()),
            queue.i.payload.eq(self.results),
            self.busy.eq(reserved.any()),
        ]
