"""Lets a kernel take its next call before the last is done.

The kernel's body becomes that of an endless loop, which takes its arguments from a stream and puts
its results to another. Those are the start and done ports. Sound for a kernel that changes nothing,
as its calls cannot then affect one another.
"""

from hlsgen.analysis.recurrences import longest_path
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Effect, Emit, Load, Take
from hlsgen.ir.graph import TRUE, Constant, Region, Undefined, Value
from hlsgen.ir.storage import Ends, Stream
from hlsgen.ir.structure import Loop, substitute
from hlsgen.passes.builder import Builder
from hlsgen.passes.program import Program

_HANDOVER = 3
"""The cycles from one call's result to the next one's start, if they do not overlap."""
_SLOW_MEMORY = 32
"""A latency that is worth hiding behind a loop, whatever its count turns out to be."""


def overlap_calls(program: Program) -> bool:
    if not _gains(program):
        return False
    function, body, place = program.function, program.function.body, program.function.location
    start, done = (
        Stream(name, sum(x.width for x in values), 1, place, ends, is_call=True)
        for name, values, ends in (
            ("start", body.arguments, Ends.INPUT),
            ("done", body.results, Ends.OUTPUT),
        )
    )
    b, low, arguments = Builder(place), 0, {}
    b.nodes.append(take := Take(start, TRUE, Value(start.width, "arguments"), place))
    for parameter in body.arguments:
        arguments[parameter], low = (
            b.field(take.output, low, parameter.width),
            low + parameter.width,
        )
    substitute(body, arguments)
    b.nodes += body.nodes
    results: Value = Constant(done.width, 0)
    for result in reversed(body.results):
        results = b.emit(
            op.OR, b.shift(op.SHL, results, result.width), b.resize(result, done.width)
        )
    loop = Loop(place)
    loop.body = Region([*b.nodes, Emit(done, [TRUE, results], place)], [], [TRUE])
    body.nodes, body.results = [loop], [Undefined(result.width) for result in body.results]
    function.streams += start, done
    return True


def _gains(program: Program) -> bool:
    """Whether calls could overlap, and would then come at least twice as often."""
    function, options, nodes = program.function, program.options, program.nesting.context
    if options.memory == "axi" or function.streams or any(x.shared for x in function.memories):
        return False
    if not (function.body.arguments and function.body.results):
        return False
    if not all(isinstance(x, Load) for x in nodes if isinstance(x, Effect)):
        return False
    loops = [node for node in nodes if isinstance(node, Loop)]
    whole = Loop(None)
    whole.body = function.body
    latency = longest_path(whole, None, options) + _HANDOVER
    if all(loop in program.ranges.trips for loop in loops):
        return program.durations.cycles(function.body.nodes) <= latency
    return not loops[1:] and any(x.latency >= _SLOW_MEMORY for x in function.memories)
