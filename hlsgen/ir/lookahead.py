"""Loop tests whose circuit may say that the loop goes on before all their operands have come."""

from hlsgen.errors import Location
from hlsgen.ir.effects import Effect
from hlsgen.ir.graph import Node, Value
from hlsgen.ir.storage import Memory


class Lookahead(Node):
    """It is its loop's `repeat`. It always waits for its first input, and seldom for the others."""

    @property
    def early(self) -> Value:
        return self.inputs[0]

    @property
    def late(self) -> list[Value]:
        return self.inputs[1:]


class Guess(Lookahead):
    """0 if `early` is, and 1 if it and the verdict are.

    From the first verdict that is 0, it may still be 1 for some iterations. The loop must be such
    that those change nothing.
    """

    def __init__(self, early: Value, verdict: Value, location: Location | None) -> None:
        super().__init__([early, verdict], [Value(1)], location)


class Reach(Lookahead, Effect):
    """Whether `early` is below a bound that never falls while the loop runs.

    A bound counts only once the stores to `memory` before it are issued.
    """

    attributes = ("memory", "signed")

    def __init__(
        self, memory: Memory, early: Value, bound: Value, signed: bool, location: Location | None
    ) -> None:
        super().__init__([early, bound], [Value(1)], location)
        self.memory, self.signed = memory, signed
