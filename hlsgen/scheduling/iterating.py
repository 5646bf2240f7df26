"""Chooses small dividers and roots where there is no rate to keep up. Pipelined ones are huge."""

import math
from dataclasses import replace
from functools import cache

from hlsgen.analysis.recurrences import recurrences
from hlsgen.ir.graph import Compute, Value
from hlsgen.ir.structure import Loop
from hlsgen.passes.program import Program
from hlsgen.scheduling.plan import Paces, Plan, Strikes
from hlsgen.target import units


def _candidates(program: Program) -> dict[Compute, Loop | None]:
    if not program.options.is_clocked:
        return {}
    return {
        node: context.loops[-1] if context.loops else None
        for node, context in program.nesting.context.items()
        if isinstance(node, Compute) and node.operation in units.ITERATING
    }


def first_plan(program: Program) -> Plan:
    """Those that the source alone shows to have time: no loop, a long inner one, a recurrence."""

    @cache
    def pace(loop: Loop) -> tuple[float, set[Value]]:
        inner = (each for each in loop.body.walk() if isinstance(each, Loop))
        longest = max((program.ranges.trips.get(each, math.inf) for each in inner), default=0)
        return longest, set[Value]().union(*(() if loop.interleave else recurrences(loop)))

    def has_time(node: Compute, loop: Loop) -> bool:
        longest_inner, recurring = pace(loop)
        return longest_inner >= node.output.width or node.output in recurring

    return Plan(
        frozenset(
            node
            for node, loop in _candidates(program).items()
            if loop is None or units.must_iterate(node) or has_time(node, loop)
        )
    )


def iterate_in_slow_loops(program: Program, plan: Plan, paces: Paces, strikes: Strikes) -> Plan:
    """Also those whose loop's interval is no shorter than theirs."""
    slow = {
        node
        for node, loop in _candidates(program).items()
        if loop and paces[loop].best >= units.iterating_cycles(node.operation, node.output.width)[1]
        if not any(map(strikes.get, (None, *program.nesting.context[node].loops)))
    }
    return replace(plan, iterating=plan.iterating | slow)
