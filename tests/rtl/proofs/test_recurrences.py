"""A pipeline that guesses its variable gives what the sequential recurrence gives, in any run.

Whether an iteration changes the variable depends on a free operand, so any pattern may occur, and
on the variable itself, so a stale iteration may get it wrong.
"""

import pytest
from amaranth.hdl import Cat, Mux, Signal

from hlsgen_rtl.handshake import fires
from hlsgen_rtl.recurrences import ReplayingPipeline, WaitingPipeline
from tests.rtl.harness import Bundle
from tests.rtl.proofs.rig import IN_ORDER, Rig, check
from tests.rtl.proofs.solver import solve

WIDTH = 2


def changes(variable, operand):
    return variable[0] ^ operand


def guessed(variable):
    return (variable + 1)[:WIDTH]


def changed(variable):
    return (variable + 2)[:WIDTH]


def against_sequential(kind, stages, resolves, **options):
    rig = Rig(dut := kind(stages, resolves, **options))
    initial, given, variable = Signal(WIDTH), Signal(2), Signal(WIDTH)
    entry = Bundle(dut.entry.valid, dut.entry.ready, initial)
    entries = rig.tokens(entry, stages + 1, payload=rig.free())
    tokens = rig.tokens(Bundle(dut.i.valid, dut.i.ready, given), stages)

    # The datapath, wired as the compiler wires it. A token is an operand and a `repeat`.
    token = Signal(2)
    seen, held = [variable], [token]
    for _ in range(stages):
        seen.append(rig.past(seen[-1], when=dut.enable))
        held.append(rig.past(held[-1], when=dut.enable))
    tested = resolves if kind is ReplayingPipeline else 0
    if tested:
        forgets = rig.fault("a replay takes new operands", IN_ORDER)
        rig.set(token, Mux(dut.replays & ~forgets, held[resolves], given))
        rig.set(dut.went_on, held[resolves][1])
    else:
        rig.set(token, given)
    unnoticed = rig.fault("a change goes unnoticed", IN_ORDER)
    rig.set(dut.repeat, token[1])
    rig.set(dut.changes, changes(seen[tested], held[tested][0]) & ~unnoticed)
    after = Mux(dut.updates, changed(seen[resolves]), guessed(variable))
    loads = dut.updates | dut.steps | fires(dut.entry)
    rig.update(variable, Mux(dut.continues, after, initial), when=loads)

    # The recurrence, one iteration at a time.
    looping, carried = Signal(), Signal(WIDTH)
    ideal = rig.wire(Mux(looping, carried, entries.head))
    o = Bundle(dut.o.valid, dut.o.ready, seen[-1], held[-1])
    due = tokens.any & (looping | entries.any)
    taken = rig.expect(o, due, Cat(ideal, tokens.head), latency=stages + 1)
    rig.set(Cat(tokens.pop, entries.pop), Cat(taken, taken & ~looping))
    rig.update(looping, tokens.head[1], when=taken)
    following = Mux(changes(ideal, tokens.head[0]), changed(ideal), guessed(ideal))
    rig.update(carried, following, when=taken)
    return rig.problem()


@pytest.mark.slow
def test_each_iteration_comes_once_and_in_time_with_the_sequential_value():
    problems = {
        f"ReplayingPipeline{sizes}": against_sequential(ReplayingPipeline, *sizes)
        for sizes in [(2, 1), (3, 2)]
    }
    problems["WaitingPipeline"] = against_sequential(WaitingPipeline, 3, 2, gapless=False)
    problems["gapless WaitingPipeline"] = against_sequential(WaitingPipeline, 2, 1, gapless=True)
    check(solve(problems))
