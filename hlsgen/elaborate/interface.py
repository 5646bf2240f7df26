"""The circuit's ports, and what in the kernel each stands for."""

from dataclasses import dataclass, replace

from hlsgen import limits
from hlsgen.elaborate.names import Names
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Array, Channel, Ends, Memory, Place
from hlsgen.lowering import elements as el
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


def memory_port(dataflow: el.Dataflow, memory: Memory, options: Options) -> MemoryPort | None:
    """None if nothing touches the memory."""
    reads = writes = strobes = False
    for site in dataflow.sites_of(memory):
        role = site.role if isinstance(site, el.Queued) else type(site)
        reads |= role in (el.LoadSite, el.Send, "load_address")
        if isinstance(site, el.Consumer) and role in (el.StoreSite, "store_data"):
            writes, strobes = True, strobes or site.operands[-1].width > 1
    if not reads and not writes:
        return None
    return MemoryPort(
        memory.name,
        "ram" if options.is_ram(memory) else "port",
        memory.address_width + (memory.word_size.bit_length() - 1) * memory.shared,
        memory.width,
        reads,
        writes,
        strobes,
        memory.shared,
        memory.depth,
    )


@dataclass(frozen=True)
class Interface:
    name: str
    ports: KernelPorts
    parameters: dict[Value, ScalarPort]
    bases: dict[Array, ScalarPort]
    memories: dict[Memory, MemoryPort]
    streams: dict[Channel, StreamPort]


def interface_of(dataflow: el.Dataflow, options: Options) -> Interface:
    function, elements = dataflow.function, dataflow.elements
    (finish,) = (x for x in elements if isinstance(x, el.Finish))
    names = Names(_FIXED)
    results = [
        ScalarPort(names.claim(f"result_{n}" if finish.operands[1:] else "result"), value.width)
        for n, value in enumerate(finish.operands)
    ]
    # Verilator refuses a port that has its module's name.
    name = names.claim(function.name)
    parameters = {x: ScalarPort(names.claim(x.name), x.width) for x in dataflow.parameters}
    memories = {}
    for memory in function.memories:
        if memory.place is Place.OUTSIDE and (port := memory_port(dataflow, memory, options)):
            if options.memory == "axi":
                what, remedy = "bits in a word on AXI", "split the element, or use `--memory port`"
                limits.check(port.data_width, limits.AXI_WIDTH, what, function.location, remedy)
            suffixes = [*replace(port, name="").members(), "_base"]
            memories[memory] = replace(port, name=names.claim(memory.name, suffixes))
    stems = {m.arrays[0]: port.name for m, port in memories.items() if not m.shared}
    bases = {
        array: ScalarPort(
            f"{stems[array]}_base" if array in stems else names.claim(f"{array.name}_base"),
            array.address.width,
        )
        for array in function.arrays
        if array.address in dataflow.needed
    }
    streams = {
        x: StreamPort(names.claim(x.name, _STREAM_SUFFIXES), x.width, x.ends is Ends.INPUT)
        for x in function.channels
        if x.ends is not Ends.BOTH
    }
    ports = KernelPorts(
        (*parameters.values(), *bases.values()),
        tuple(results),
        tuple(memories.values()),
        tuple(streams.values()),
    )
    return Interface(name, ports, parameters, bases, memories, streams)
