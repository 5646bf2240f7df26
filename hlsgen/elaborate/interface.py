"""The circuit's ports, and what in the kernel each stands for."""

from dataclasses import dataclass, replace

from hlsgen import dataflow as df
from hlsgen import limits
from hlsgen.elaborate.names import Names
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Array, Ends, Memory, MemoryKind, Stream
from hlsgen.target.options import Options
from hlsgen_rtl.ports import KernelPorts, MemoryPort, ScalarPort, StreamPort

_FIXED = (
    "clk",
    "rst",
    "start_valid",
    "start_ready",
    "done_valid",
    "done_ready",
    "s_axi_control",
    "interrupt",
)
_STREAM_SUFFIXES = ("", "_tvalid", "_tready", "_tdata")


@dataclass(frozen=True)
class Interface:
    name: str
    ports: KernelPorts
    parameters: dict[Value, ScalarPort]
    bases: dict[Array, ScalarPort]
    memories: dict[Memory, MemoryPort]
    streams: dict[Stream, StreamPort]


def interface_of(graph: df.Graph, options: Options) -> Interface:
    (finish,) = graph.all(df.Finish)
    names = Names(_FIXED)
    results = [
        ScalarPort(names.claim(f"result_{n}" if finish.operands[1:] else "result"), value.width)
        for n, value in enumerate(finish.operands)
    ]
    # Verilator refuses a port that has its module's name.
    name = names.claim(graph.name)
    parameters = {x: ScalarPort(names.claim(x.name), x.width) for x in graph.parameters}
    memories = {}
    for arbiter in graph.all(df.Arbiter):
        memory, port = arbiter.memory, arbiter.pins(options)
        if not memory.kind.is_on_chip:
            if memory.kind is MemoryKind.AXI:
                what, remedy = "bits in a word on AXI", "split the element, or use `--memory port`"
                limits.check(port.data_width, limits.AXI_WIDTH, what, graph.location, remedy)
            suffixes = [*replace(port, name="").members(), "_base"]
            memories[memory] = replace(port, name=names.claim(memory.name, suffixes))
    stems = {m.arrays[0]: port.name for m, port in memories.items() if not m.shared}
    bases = {
        array: ScalarPort(
            f"{stems[array]}_base" if array in stems else names.claim(f"{array.name}_base"),
            array.address.width,
        )
        for array in graph.arrays
    }
    streams = {
        x: StreamPort(names.claim(x.name, _STREAM_SUFFIXES), x.width, x.ends is Ends.INPUT)
        for x in graph.streams
        if x.ends is not Ends.BOTH
    }
    ports = KernelPorts(
        (*parameters.values(), *bases.values()),
        tuple(results),
        tuple(memories.values()),
        tuple(streams.values()),
    )
    return Interface(name, ports, parameters, bases, memories, streams)
