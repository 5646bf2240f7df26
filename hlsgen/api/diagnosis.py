"""Puts a simulator's failure in terms of the kernel's source."""

from dataclasses import replace

from hlsgen import dataflow as df
from hlsgen import limits
from hlsgen.analysis.rehearsal import needed_depths
from hlsgen.compiler import Compiled
from hlsgen.dataflow.roles import Wait
from hlsgen.errors import CycleLimit, Deadlock, Error, Failure, Location, Refused
from hlsgen.ir.calls import Call
from hlsgen.ir.storage import Ends, Stream
from hlsgen_rtl.ports import Span
from hlsgen_sim import AddressError, MissingTool, OutOfCycles, SimulationError, Stuck

_OUR_FAULT = "this is a fault in hlsgen; `--ordering in-order` or `--disable PASS` may avoid it"


class Replay:
    """A call as it was before the circuit ran it, if a channel could fill up."""

    def __init__(self, compiled: Compiled, call: Call) -> None:
        self._function, self._call = compiled.function, None
        if any(stream.ends is Ends.BOTH for stream in self._function.streams):
            memory = [Span(x.address, memoryview(bytearray(x.data))) for x in call.memory]
            streams = {name: [*items] for name, items in call.streams.items()}
            self._call = replace(call, memory=memory, streams=streams)

    def depths(self) -> dict[Stream, int]:
        """For the channels that were too short: one that would have been enough."""
        return needed_depths(self._function, self._call) if self._call else {}


def explain(error: SimulationError, compiled: Compiled, call: Replay | None = None) -> Error:
    function = compiled.function
    match error:
        case MissingTool():
            return Refused(str(error), remedy=f"install {error.program}, or use `--engine jit`")
        case Stuck():
            full = full_channel(error.channels, compiled, call)
            return full or _deadlock(_waiting(error.channels, compiled), compiled)
        case OutOfCycles():
            place = _running_loop(error.channels, compiled) or function.location
            reason = f"the call is still running after {error.cycle:,} cycles"
            return CycleLimit(reason, place, "raise `--max-cycles` if it does end")
        case AddressError():
            (memory,) = (
                m for m, port in compiled.interface.memories.items() if port.name == error.port
            )
            reason = f"the circuit reached outside `{memory.name}`, at address {error.address:,}"
            remedy = "if the array has a depth, make sure that the program stays within it"
            return Failure(reason, compiled.graph.accesses_to(memory)[0].location, remedy)
    return Failure(str(error), function.location)


def _waiting(channels: dict[str, tuple[bool, bool]], compiled: Compiled) -> list[df.Element]:
    """The elements that are offered a token and do not take it."""
    consumers = compiled.graph.consumers()
    return [
        consumers[x] for name, x in compiled.channels.items() if channels[name] == (True, False)
    ]


def _running_loop(channels: dict[str, tuple[bool, bool]], compiled: Compiled) -> Location | None:
    loops = {x.producer.loop for name, x in compiled.channels.items() if channels[name][0]}
    return next((loop.location for loop in compiled.graph.loops if loop in loops), None)


def _free(compiled: Compiled) -> str:
    """How to let a channel's reader run beside its writer."""
    for name in "decouple-state", "fold":
        if name in compiled.options.disable:
            return f"do not disable `{name}`"
    arrays = ", ".join(f"`{name}`" for name in compiled.function.orderings)
    ordered = f", such as its accesses to {arrays}" if arrays else ""
    return f"let the reader wait for nothing else of the writer's{ordered}"


def full_channel(
    channels: dict[str, tuple[bool, bool]], compiled: Compiled, call: Replay | None
) -> Deadlock | None:
    """The deadlock of a circuit that stands still, if a put waits for room."""
    full = {
        obstacle.stream: element.location
        for element in (_waiting(channels, compiled) if channels else ())
        if (obstacle := element.obstacle) and obstacle.kind is Wait.FULL_CHANNEL
        if obstacle.stream and obstacle.stream.ends is Ends.BOTH
    }
    if not full:
        return None
    depths = call.depths() if call else {}
    full = {x.declared: place for x, place in full.items()}
    channel = next((x for x in depths if x in full), next(iter(full)))
    declared = f", at {channel.location}" if channel.location else ""
    remedy = f"raise its depth from {channel.depth}{declared}"
    if channel in depths and depths[channel] <= limits.DEPTH:
        others = (f", with {n:,} for `{x.name}`," for x, n in depths.items() if x is not channel)
        remedy += f": a depth of {depths[channel]:,}{''.join(others)} would have been enough"
    if compiled.function.orderings or compiled.options.skips_passes or channel not in depths:
        remedy += f"{';' if channel in depths else ','} or {_free(compiled)}"
    reason = f"deadlock: channel `{channel.name}` is full, and nothing can empty it"
    return Deadlock(reason, full[channel], remedy)


def _deadlock(waiting: list[df.Element], compiled: Compiled) -> Deadlock:
    stopped = [(x.obstacle, x.location) for x in waiting if x.obstacle]
    for obstacle, place in stopped:
        if obstacle.stream and obstacle.kind is Wait.EMPTY_CHANNEL:
            reason = f"deadlock: channel `{obstacle.stream.name}` is empty, and nothing can fill it"
            return Deadlock(reason, place, _OUR_FAULT)
    for obstacle, place in stopped:
        if obstacle.queue:
            return Deadlock(f"deadlock: {obstacle.queue} does not move", place, _OUR_FAULT)
    place = next((x.location for x in waiting), compiled.function.location)
    return Deadlock("deadlock: a value waits here for ever", place, _OUR_FAULT)
