"""Chooses a plan by trying it: a saving stays only where the circuit is no slower for it.

Each saving proposes a plan, which is lowered and scheduled. Every loop that comes out slower gets a
strike, which makes the saving more careful there, and it proposes again.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.ir.structure import Loop
from hlsgen.lowering.pipeline import scheduled_graph
from hlsgen.lowering.rates import LoopReport, report_loops
from hlsgen.lowering.throughput import Edge, Intervals, Throughput, Times
from hlsgen.passes.program import Program
from hlsgen.scheduling.iterating import first_plan, iterate_in_slow_loops
from hlsgen.scheduling.plan import Pace, Paces, Plan, Strikes, assumed_trips
from hlsgen.scheduling.regions import find_regions
from hlsgen.scheduling.sharing import share_units

Saving = Callable[[Program, Plan, Paces, Strikes], Plan]

SAVINGS: dict[str, Saving] = {
    "iterate": iterate_in_slow_loops,
    "static": find_regions,
    "share": share_units,
}
_ROUNDS = 4
"""Two strikes for loops and two for the call make any saving give up."""
_TOLERANCE = 0.01
"""The share by which an outer loop or a call may grow, as a longer pipeline takes time to fill."""
_SPARE_CYCLES = 2
"""Extra cycles that any call may take, however short it is."""


class Chosen(NamedTuple):
    plan: Plan
    graph: df.Graph
    dynamic: list[LoopReport]
    """The loops as they were without static regions, if the plan has any."""


def choose_plan(program: Program) -> Chosen:
    first = best = _Trial(program, first_plan(program))
    dynamic = first
    for name, saving in SAVINGS.items():
        if name not in program.options.disable:
            best = _apply(saving, best)
        dynamic = dynamic if best.plan.regions else best
    reasons = report_loops(dynamic.graph) if best.plan.regions else []
    return Chosen(best.plan, best.graph, reasons)


def _apply(saving: Saving, before: "_Trial") -> "_Trial":
    strikes = Counter[Loop | None]()
    for _ in range(_ROUNDS):
        plan = saving(before.program, before.plan, before.paces, strikes)
        before.plan = replace(before.plan, left_dynamic=plan.left_dynamic)
        if plan == before.plan:
            break
        trial = _Trial(before.program, plan)
        if not (slowed := trial.slowed_from(before)):
            return trial
        strikes.update(slowed)
    return before


def _trips(loop: df.Loop) -> int:
    return assumed_trips(loop.trips, loop.outer is None)


class _Trial:
    def __init__(self, program: Program, plan: Plan) -> None:
        self.program, self.plan = program, plan
        self.graph = scheduled_graph(program, plan)
        loops = (node for node in program.nesting.context if isinstance(node, Loop))
        self._loops = dict(zip(loops, self.graph.loops, strict=True))

    @cached_property
    def _model(self) -> Throughput:
        return Throughput(self.graph, _trips)

    @cached_property
    def _slowest(self) -> Intervals:
        return self._model.intervals(True, lambda edge: edge.source.lost)[0]

    @cached_property
    def paces(self) -> Paces:
        bounds = self._model.best_intervals() if self._loops else {}
        return {loop: self._pace(x, bounds[x]) for loop, x in self._loops.items()}

    def _pace(self, loop: df.Loop, bound: int) -> Pace:
        worst = self._slowest[loop]
        return Pace(self._model.quickest_path(loop, bound) if bound < worst else worst, worst)

    @cached_property
    def _cycles(self) -> int:
        """Of a call, with the trips that are assumed."""
        model, intervals = self._model, self._slowest

        def delay(edge: Edge) -> int:
            return model.delay(edge, intervals) + edge.source.lost

        def remaining(loop: df.Loop | None) -> int:
            return (_trips(loop) - 1) * intervals[loop] + remaining(loop.outer) if loop else 0

        times = Times(model, model.order, delay)
        times.settle()
        return max(time + remaining(element.loop) for element, time in times.of.items())

    def slowed_from(self, before: "_Trial") -> list[Loop | None]:
        """The innermost loops that are slower, or else the call if that is."""
        slower = [loop for loop in self._loops if self._is_slower(loop, before.paces[loop])]
        around = {x for loop in slower for x in self.program.nesting.context[loop].loops}
        if slower:
            return [loop for loop in slower if loop not in around]
        return [None] if self._cycles > before._cycles * (1 + _TOLERANCE) + _SPARE_CYCLES else []

    def _is_slower(self, loop: Loop, before: Pace) -> bool:
        now = self.paces[loop]
        if now.worst > before.worst * (1 + _TOLERANCE):
            return True
        # At best an outer loop skips its inner ones, which says little of its usual pace.
        return now.best > before.best and not self._model.inner[self._loops[loop]]
