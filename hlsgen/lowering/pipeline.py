"""The steps from a region graph to a buffered dataflow graph, in order."""

from collections.abc import Callable

from hlsgen import dataflow as df
from hlsgen.dataflow.verifier import verify, verify_channels
from hlsgen.lowering import timing
from hlsgen.lowering.lower import lower
from hlsgen.lowering.materialise import materialise
from hlsgen.lowering.ready import cut_ready_paths
from hlsgen.lowering.slack import match_slack
from hlsgen.lowering.stalls import remove_stall_storage
from hlsgen.passes.program import Program
from hlsgen.scheduling.plan import Plan
from hlsgen.target.options import Options

_ROUNDS = 4
"""Buffers for slack and for ready have delays of their own, which may call for more registers.
This bounds the time; a path that is still too long afterwards costs clock rate, not correctness."""


def schedule(graph: df.Graph, options: Options) -> None:
    """Gives each element its latency, and a register to each path that is too long."""
    for load in graph.all(df.Load):
        is_ram = load.memory.kind.is_ram
        readers = (x for x in graph.accesses_to(load.memory) if x.port == load.port)
        load.as_register = is_ram and load.memory.latency == 1 and all(x is load for x in readers)
        # Under a clock, what comes from outside goes straight into a register.
        load.transparent = is_ram or not options.is_clocked
    for datapath in graph.all(df.Datapath):
        datapath.schedule({}, options)
    timing.open_back_edges(graph)
    if options.is_clocked:
        timing.cut_forward_paths(graph, options)


def place_buffers(graph: df.Graph, options: Options) -> None:
    if not options.is_clocked:
        match_slack(graph, options)
    else:
        _meet_the_clock(graph, options)
    remove_stall_storage(graph)


def _meet_the_clock(graph: df.Graph, options: Options) -> None:
    for rounds_left in reversed(range(_ROUNDS)):
        match_slack(graph, options)
        cut_ready_paths(graph, options)
        if not rounds_left or not timing.cut_forward_paths(graph, options):
            break


STEPS: dict[str, Callable[[df.Graph, Options], None]] = {
    "materialise": lambda graph, _: materialise(graph),
    "schedule": schedule,
    "buffer": place_buffers,
}


def scheduled_graph(
    program: Program, plan: Plan, observe: Callable[[str, df.Graph], None] = lambda _, __: None
) -> df.Graph:
    """It has its latencies, which is enough to judge the plan by, but no room for slack."""
    observe("lower", graph := lower(program, plan))
    verify(graph)
    for name in "materialise", "schedule":
        STEPS[name](graph, program.options)
        observe(name, graph)
        verify_channels(graph)
    return graph
