"""Collects terms into steps."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from hlsgen import limits
from hlsgen.errors import Error, Location, Refused
from hlsgen.frontend.python.terms import Op, Step, Term
from hlsgen.ir.directives import FULLY, Directives


class Builder:
    def __init__(self, location: Location) -> None:
        self.location = location
        """Of the source that is being translated."""
        self.steps = [Step()]
        self.step = self.steps[0]
        self.is_reachable = True
        self.is_unrolled = False
        """Within a loop that the source asks to unroll."""
        self.repeats = 1
        """The copies that unrolling will make of what is being built, as far as they are known."""
        self.work = 0
        self.size = 0
        """The operations in `steps`, after unrolling."""
        self.loops = 0
        """Those that `steps` run, and that outlast unrolling."""
        self._nesting = 0

    def refusal(self, reason: str, remedy: str) -> Refused:
        return Refused(reason, self.location, remedy)

    @contextmanager
    def placing_errors(self) -> Iterator[None]:
        """Around checks of the language's own, which know no location."""
        try:
            yield
        except Error as error:
            raise Refused(error.reason, error.location or self.location, error.remedy) from None

    def count_work(self) -> None:
        self.work += 1
        self.size += self.repeats
        what, remedy = "operations after inlining", "use a loop, or split the kernel"
        limits.check(self.work, limits.OPERATIONS, what, self.location, remedy)

    @contextmanager
    def nested(self) -> Iterator[None]:
        self._nesting += 1
        limits.check(
            self._nesting,
            limits.NESTING,
            "loops, conditions and calls inside one another",
            self.location,
            "each `elif` counts as a level: look values up in a table, or split the chain",
        )
        yield
        self._nesting -= 1

    @contextmanager
    def apart(self) -> Iterator[list[Step]]:
        """What is built meanwhile goes into steps of its own."""
        outer = self.steps, self.step, self.repeats, self.size, self.loops
        self.steps, self.repeats, self.size, self.loops = [], 1, 0, 0
        self.enter(Step())
        yield self.steps
        self.steps, self.step, self.repeats, self.size, self.loops = outer

    @contextmanager
    def looping(self, directives: Directives, trips: int | None) -> Iterator[None]:
        """Around a loop's body."""
        outer = self.is_unrolled, self.repeats
        self.is_unrolled |= directives.unroll not in (None, 1)
        if directives.unroll == FULLY:
            self.repeats *= trips or 1
        else:
            self.repeats *= directives.unroll or 1
            self.loops += 1
        with self.nested():
            yield
        self.is_unrolled, self.repeats = outer

    def add(self, op: Op, *operands: Term, **fields: Any) -> Term:
        if op not in (Op.NAME, Op.WRAP):
            self.count_work()
        term = Term(op, list(operands), self.location, **fields)
        self.step.terms.append(term)
        return term

    def enter(self, step: Step) -> Step:
        self.steps.append(step)
        self.step, self.is_reachable = step, True
        return step

    def branch(self, condition: Term, if_true: Step, if_false: Step) -> None:
        self.step.condition, self.step.location = condition, self.location
        self.step.successors = [if_true, if_false]

    @contextmanager
    def at_end_of(self, step: Step) -> Iterator[None]:
        current, self.step = self.step, step
        yield
        self.step = current
