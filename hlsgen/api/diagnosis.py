"""Puts a simulator's failure in terms of the kernel's source."""

from hlsgen import dataflow as df
from hlsgen.compiler import Compiled
from hlsgen.dataflow.roles import Wait
from hlsgen.errors import CycleLimit, Deadlock, Error, Failure, Location, Refused
from hlsgen.ir.storage import Ends
from hlsgen_sim import AddressError, MissingTool, OutOfCycles, SimulationError, Stuck

_OUR_FAULT = "this is a fault in hlsgen; `--ordering in-order` or `--disable PASS` may avoid it"


def explain(error: SimulationError, compiled: Compiled) -> Error:
    function = compiled.function
    match error:
        case MissingTool():
            return Refused(str(error), remedy=f"install {error.program}, or use `--engine jit`")
        case Stuck():
            return _deadlock(_waiting(error.channels, compiled), compiled)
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
    stalled = (name for name, (valid, ready) in channels.items() if valid and not ready)
    return [consumers[compiled.channels[name]] for name in stalled]


def _running_loop(channels: dict[str, tuple[bool, bool]], compiled: Compiled) -> Location | None:
    loops = {
        compiled.channels[name].producer.loop for name, (valid, _) in channels.items() if valid
    }
    return next((loop.location for loop in compiled.graph.loops if loop in loops), None)


def _free(compiled: Compiled) -> str:
    """How to let a channel's reader run beside its writer."""
    for name in "decouple-state", "fold":
        if name in compiled.options.disable:
            return f"do not disable `{name}`"
    arrays = ", ".join(f"`{name}`" for name in compiled.function.orderings)
    ordered = f", such as its accesses to {arrays}" if arrays else ""
    return f"let the reader wait for nothing else of the writer's{ordered}"


def _deadlock(waiting: list[df.Element], compiled: Compiled) -> Deadlock:
    stopped = [(x.obstacle, x.location) for x in waiting if x.obstacle]
    for obstacle, place in stopped:
        channel = obstacle.stream
        if channel and obstacle.kind is Wait.FULL_CHANNEL and channel.ends is Ends.BOTH:
            declared = f", at {channel.location}" if channel.location else ""
            return Deadlock(
                f"deadlock: channel `{channel.name}` is full, and nothing can empty it",
                place,
                f"raise its depth from {channel.depth}{declared}, or {_free(compiled)}",
            )
    for obstacle, place in stopped:
        if obstacle.stream and obstacle.kind is Wait.EMPTY_CHANNEL:
            reason = f"deadlock: channel `{obstacle.stream.name}` is empty, and nothing can fill it"
            return Deadlock(reason, place, _OUR_FAULT)
    for obstacle, place in stopped:
        if obstacle.queue:
            return Deadlock(f"deadlock: {obstacle.queue} does not move", place, _OUR_FAULT)
    place = next((x.location for x in waiting), compiled.function.location)
    return Deadlock("deadlock: a value waits here for ever", place, _OUR_FAULT)
