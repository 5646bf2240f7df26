"""Elements that let a loop go on before the slow part of its test is known."""

from collections.abc import Mapping
from dataclasses import dataclass

from hlsgen.dataflow.datapaths import Datapath, DatapathBuilder, State
from hlsgen.dataflow.delays import Delays
from hlsgen.dataflow.element import (
    ANY,
    Ahead,
    Area,
    Channel,
    Consumer,
    Element,
    Ports,
    Settling,
    Stay,
    SteadyState,
    width_of,
)
from hlsgen.dataflow.roles import GOES_ON, Obstacle, Wait
from hlsgen.dataflow.wiring import Wiring
from hlsgen.ir.graph import Value
from hlsgen.target.options import Options
from hlsgen_rtl import lookahead
from hlsgen_rtl.hierarchy import replica

_MOST_BOUNDS_OWED = 255
"""It takes only a counter. The loop's buffers hold it back sooner."""


@dataclass(eq=False, kw_only=True)
class Late(Consumer):
    """Sends the slow part of a loop's test to the element that decides it."""

    ports = Ports(("i",))
    has_effect = True

    def build(self, w: Wiring) -> None:
        w.join(self.input, link := self.sends[0])
        w.drive(link, link.wires, w.packed(self.input, self.operands))

    def area(self, options: Options) -> Area:
        return Area(0, 0)

    def logic_ahead(self, channel: Channel, delays: Delays) -> Ahead:
        return Ahead(2 * delays.gate)


@dataclass(eq=False, kw_only=True)
class Guessing(Element):
    """Has a `Window`, and receives its verdicts. Its last outputs are `repeat` and `failed`."""

    repeat: Value
    most: int = 2
    """The iterations that may be without a verdict."""
    depth: int = 2
    """Of the queue for `repeat`."""

    has_effect = True
    obstacle = Obstacle(Wait.RECURRENCE, "the test of an earlier iteration")

    @property
    def decisions(self) -> Channel:
        return self.outputs[-2]

    @property
    def guess(self) -> tuple[str, Channel]:
        return GOES_ON, self.outputs[-1]

    def window_area(self) -> Area:
        counters = 2 * self.most.bit_length() + self.depth.bit_length()
        return Area(8 + 3 * counters, 5 + counters + self.depth)

    def latency_to(self, output: Channel) -> int:
        return 2 if output in self.outputs[-2:] else self.latency

    def make_room(self, output: Channel, stay: Stay) -> bool:
        if output is self.decisions:
            self.depth = max(stay.slots(stay.cycles), 2)
        return output is self.decisions

    def size(self, steady: SteadyState, options: Options) -> None:
        stay = steady.time[self.receives[0].producer] - steady.time[self]
        self.most = max(steady.slots(self.loop, stay + 3), 2)

    def storage_settles(self, output: Channel, delays: Delays) -> Settling:
        if output is not self.decisions:
            return Settling(0, 2 * delays.gate * (output is not self.outputs[-1]))
        return Settling(delays.queue_output(output, self.depth), delays.gate)

    def join_window(self, w: Wiring, part: lookahead.Window | lookahead.GuessingRegister) -> None:
        w.receive(self.receives[0], part.verdict)
        w.m.d.comb += w.handshakes[self.outputs[-1]][0].eq(part.fails)


@dataclass(eq=False, kw_only=True)
class Window(Guessing, Consumer):
    """Guesses for a loop whose variables go round a mux."""

    ports = Ports(("i",), ("repeat", "failed"))
    latency = 2

    def build(self, w: Wiring) -> None:
        window = w.add(replica(lookahead.Window, self.most, self.depth))
        w.take(self.input, window.i, self.operands)
        w.give(window.o, self.output, [self.repeat])
        self.join_window(w, window)

    def area(self, options: Options) -> Area:
        return self.window_area()

    def passes_ready(self, channel: Channel) -> bool:
        return False


@dataclass(eq=False, kw_only=True)
class GuessingDatapath(Guessing, Datapath):
    """Holds a loop's counters and guesses too, so that it can begin an iteration in each cycle.

    The `repeat` of its state is the quick part of the test.
    """

    ports = Ports(ANY, ("o", "repeat", "failed"))
    is_movable = False

    def build(self, w: Wiring) -> None:
        _Builder(self, w).build()

    def area(self, options: Options) -> Area:
        return Area(*map(sum, zip(super().area(options), self.window_area(), strict=True)))

    def passes_ready(self, channel: Channel) -> bool:
        return channel is not self.entry

    def wires_settle(self, output: Channel, delays: Delays) -> Mapping[Value, float]:
        return super().wires_settle(output, delays) if output is self.output else {}

    def ready_settles(self, channel: Channel, delays: Delays) -> float:
        return 0 if channel is self.entry else super().ready_settles(channel, delays)


class _Builder(DatapathBuilder):
    def __init__(self, element: GuessingDatapath, w: Wiring) -> None:
        super().__init__(element, w)
        self.element = element

    def _register(self, state: State) -> lookahead.GuessingRegister:
        element, w = self.element, self.w
        sizes = width_of(state.variables), element.most, element.depth
        register = replica(lookahead.GuessingRegister, *sizes)
        w.give(register.decisions, element.decisions, [element.repeat])
        element.join_window(w, register)
        return register


@dataclass(eq=False, kw_only=True)
class MovingBound(Consumer):
    """Compares its operand with the latest bound that it has received."""

    repeat: Value
    signed: bool = False

    ports = Ports(("i",), ("repeat",))
    has_effect = True
    latency, capacity = 2, 1
    obstacle = Obstacle(Wait.RECURRENCE, "more work in the loop's queue")

    def build(self, w: Wiring) -> None:
        sizes = self.operands[0].width, _MOST_BOUNDS_OWED
        part = w.add(replica(lookahead.MovingBound, *sizes, signed=self.signed))
        w.take(self.input, part.i, self.operands)
        w.receive(self.receives[0], part.bound)
        w.give(part.o, self.output, [self.repeat])

    def area(self, options: Options) -> Area:
        width = self.operands[0].width
        return Area(width + 24, 2 * width + 12)

    def passes_ready(self, channel: Channel) -> bool:
        return False
