"""What each element says of itself, against the hardware that it builds."""

import inspect
from collections import defaultdict, deque
from functools import cache

import pytest
from amaranth.hdl import Elaboratable, Module, Signal

from hlsgen import dataflow as df
from hlsgen.dataflow.text import kinds_of
from hlsgen.dataflow.wiring import Outside, Wiring
from hlsgen_rtl.netlist import flatten
from hlsgen_sim import CompiledDesign
from tests.dataflow.samples import SAMPLES, compiled

BASES = df.Queued, df.Tap, df.Following
KINDS = [x for x in kinds_of().values() if not inspect.isabstract(x) and x not in BASES]
VALID, READY = 0, 1


class Alone(Elaboratable):
    """One element, with all its handshakes and wires free."""

    def __init__(self, element, kernel):
        self.element, self.taken = element, element.inputs + element.receives
        self.given = element.outputs + element.sends
        self.pins = {x: (Signal(), Signal()) for x in self.taken + self.given}
        w = Wiring(self.pins, kernel.graph.invariants(), Outside(None), kernel.options)
        self.m = Module()
        w.build(element, "part", self.m)
        read = [*kernel.graph.invariants(), *(x for each in self.taken for x in each.wires)]
        wires = [w.bits(x, wire) for x in self.taken for wire in read if wire in x.wires]
        wires += [w.bits(None, x) for x in kernel.graph.invariants()]
        driven = [w.bits(None, x) for x in getattr(element, "held", ())]
        free = {id(x): x for x in wires if isinstance(x, Signal)}
        self.wires = [x for x in free.values() if not any(x is each for each in driven)]
        self.inputs = [self.pins[x][VALID] for x in self.taken]
        self.inputs += [self.pins[x][READY] for x in self.given]
        self.outputs = [self.pins[x][READY] for x in self.taken]
        self.outputs += [self.pins[x][VALID] for x in self.given]

    def elaborate(self, platform):
        return self.m

    def paths(self):
        """For each channel, those whose incoming valid or ready reaches its outgoing one."""
        netlist, channels = flatten(self, self.inputs + self.wires, self.outputs), self.pins
        reach = defaultdict(
            set, {n: {x} for n, x in zip(netlist.inputs[1:], channels, strict=False)}
        )
        for node in netlist.nodes:
            reach[node] = reach[node].union(*(reach[x] for x in node.args))
        return {x: reach[node] for x, node in zip(channels, netlist.outputs, strict=True)}


def variant(element):
    paths = tuple((element.passes_valid(x), element.passes_ready(x)) for x in element.inputs[-2:])
    return type(element), element.latency, min(element.capacity, 4), paths


@cache
def variants():
    found = {}
    for kernel in map(compiled, SAMPLES):
        for element in kernel.graph.elements:
            found.setdefault(variant(element), (element, kernel))
    return list(found.values())


def of_kind(kind):
    return [(element, kernel) for element, kernel in variants() if type(element) is kind]


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.mnemonic())
def test_combinational_paths(kind):
    assert of_kind(kind), "no sample has such an element"
    for element, kernel in of_kind(kind):
        if not element.inputs or not element.outputs:
            assert not any(
                element.passes_valid(x) or element.passes_ready(x) for x in element.inputs
            )
            continue
        paths = Alone(element, kernel).paths()
        for channel in element.inputs:
            valid = any(channel in paths[output] for output in element.outputs)
            ready = not paths[channel].isdisjoint(element.outputs)
            assert (element.passes_valid(channel), element.passes_ready(channel)) == (valid, ready)


def run(element, kernel, cycles, ready):
    """Offers tokens in every cycle. Gives when each is taken, and when the output is valid."""
    alone = Alone(element, kernel)
    design, pins = CompiledDesign(alone, alone.inputs, alone.outputs), alone.pins
    for signal in alone.inputs:
        design[signal] = 1
    design[pins[element.output][READY]] = ready
    is_load = isinstance(element, df.Load | df.UnitUse)
    answers = deque([0] * (element.latency - (not element.transparent) if is_load else 0))
    taken, offered = [], []
    for cycle in range(cycles):
        if is_load:
            design[pins[element.receives[0]][VALID]] = answers.popleft()
            answers.append(design[pins[element.sends[-1]][VALID]])
        taken += [cycle] * design[pins[element.input][READY]]
        offered += [cycle] * design[pins[element.output][VALID]]
        design.step()
    return taken, offered


# When these answer depends on a condition, a tag, or hardware that they share.
STEERED = df.Branch, df.Mux, df.Header, df.Reorder, df.Store, df.Put, df.QueuedLoad, df.Call
STEERED += (df.Following,)
# An invocation's first answer waits for the late part of its test.
STEERED += df.Window, df.MovingBound


@pytest.mark.parametrize(
    "kind",
    [x for x in KINDS if all(x.ports) and not issubclass(x, STEERED)],
    ids=lambda kind: kind.mnemonic(),
)
def test_latency_capacity_and_interval(kind):
    for element, kernel in of_kind(kind):
        if element.begins_iterations or element.leaves or not getattr(element, "queues", True):
            continue
        cycles = 3 * (element.latency + element.capacity + element.interval)
        taken, offered = run(element, kernel, cycles, ready=1)
        assert offered[0] - taken[0] == element.latency
        assert kind in (df.Load, df.UnitUse) or taken[1] - taken[0] == element.interval
        held = len(run(element, kernel, cycles, ready=0)[0])
        # A queue in a RAM is rounded up to a power of two.
        assert element.capacity <= held <= max(2 * element.capacity - 1, 0)
