"""Tests a counter before its step, so that the comparison does not wait for the addition.

Needs a counter that range analysis shows never to wrap, and a bound that the loop does not change.
`i + 1 < n` becomes `i < n - 1`, with the subtraction made once, outside the loop; with a fixed
trip count it becomes `i != last`. Sound because the new test is made two bits wider, where
nothing wraps. A variable bound costs a register, so it is moved only where the clock needs it.
"""

from hlsgen.analysis.ranges import Counter
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Constant, Value
from hlsgen.ir.structure import Loop, regions_of, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program
from hlsgen.target.options import Options

_HANDSHAKE_GATES = 3
"""An allowance for the handshakes that the test steers in its own cycle: valid, ready, enable."""
_NEXT_STATE_GATES = 2
"""The same for a state machine's logic."""


def advance_exit_tests(program: Program) -> bool:
    function, options = program.function, program.options
    ranges, nesting = program.ranges, program.nesting
    replaced: dict[Value, Value] = {}
    for region in regions_of(function.body):
        outside = Builder()
        for loop in region.nodes:
            for counter in filter(None, map(ranges.counters.get, _befores(loop))):
                assert isinstance(loop, Loop)
                if loop in nesting.loops_of(counter.bound) or counter.test.output in replaced:
                    continue
                inside = Builder(counter.test.location)
                outside.location = counter.test.location
                before = counter.variable.before
                if loop in ranges.trips and counter.test.output is loop.repeat:
                    last = counter.values.high if counter.step > 0 else counter.values.low
                    replaced[loop.repeat] = inside.emit(op.NE, before, last)
                elif counter.lead and _is_slow(counter, options, bool(function.streams)):
                    if test := _test_before(counter, outside, inside):
                        replaced[counter.test.output] = test
                loop.body.nodes[:0] = inside.nodes
            outside.nodes.append(loop)
        region.nodes = outside.nodes
    substitute(function.body, replaced)
    return bool(replaced)


def _befores(node: object) -> list[Value]:
    return node.body.arguments if isinstance(node, Loop) else []


def _is_slow(counter: Counter, options: Options, has_streams: bool) -> bool:
    width = counter.variable.before.width
    gates = _HANDSHAKE_GATES + _NEXT_STATE_GATES * has_streams
    serial = options.delay((("add", width), ("compare", width))) + gates * options.gate
    return isinstance(counter.bound, Constant) or serial > options.budget


def _test_before(counter: Counter, outside: Builder, inside: Builder) -> Value | None:
    before, test = counter.variable.before, counter.test
    signed = counter.values.low < 0
    if counter.values.wraps(before.width, signed) != 0:
        return None
    # Wide enough that nothing wraps; narrowing takes back what is not needed.
    width = max(before.width, counter.bound.width) + 2
    bound = outside.emit(op.SUB, outside.resize(counter.bound, width, counter.signed), counter.lead)
    operands = [inside.resize(before, width, signed), bound][:: 1 if counter.step > 0 else -1]
    return inside.emit(op.SLE if test.operation in (op.ULE, op.SLE) else op.SLT, *operands)
