"""Gives a memory on chip as many read ports as its loops can use at once.

Needs state edges, which tell what runs at the same time, and only sets `Load.copy`. Sound because
every port reads the same words, and a state token still says that a read has been made.
"""

from collections import defaultdict
from itertools import count, cycle, islice

from hlsgen.analysis.concurrency import Concurrency
from hlsgen.analysis.neighbours import Ration
from hlsgen.ir.effects import Load, Store
from hlsgen.ir.storage import Memory, Ordering, Place
from hlsgen.ir.structure import Decision, Loop
from hlsgen.passes.program import Program

_MOST_LOOPS = 32
"""That read one memory, and are compared with one another."""
_LONG = 32
"""A loop that takes fewer cycles in all does not hold up another for long."""


def add_read_ports(program: Program) -> bool:
    readers: dict[Memory, dict[Loop, list[Load]]] = defaultdict(dict)
    for node, context in program.nesting.context.items():
        if isinstance(node, Load) and context.loops and _may_copy(node.memory):
            readers[node.memory].setdefault(context.loops[-1], []).append(node)
    shared = [x for x, loops in readers.items() if sum(map(len, loops.values())) > 1]
    concurrency = Concurrency(program.function) if shared else None
    ports = {memory: _assign(memory, readers[memory], program, concurrency) for memory in shared}
    for memory, assigned in ports.items():
        for load, port in assigned.items():
            load.copy = port or None
        if (total := len({*assigned.values()})) > 1:
            text = f"`{memory.name}` has {total} read ports"
            program.function.decisions.append(Decision(memory.arrays[0].location, text))
    return any(any(assigned.values()) for assigned in ports.values())


def _may_copy(memory: Memory) -> bool:
    is_queued = memory.ordering is Ordering.LOAD_STORE_QUEUE
    return memory.place in (Place.LOCAL, Place.TABLE) and not is_queued


def _assign(
    memory: Memory,
    readers: dict[Loop, list[Load]],
    program: Program,
    concurrency: Concurrency | None,
) -> dict[Load, int]:
    assert concurrency
    durations, context = program.durations, program.nesting.context
    most = max(program.options.affordable_bits // (memory.width << memory.address_width), 1)
    most *= 2 if memory.place is Place.TABLE else 1
    busy: dict[Loop, list[int]] = {}
    assigned: dict[Load, int] = {}
    for loop, loads in readers.items():
        if not durations.is_innermost(loop):
            continue
        reads, pace = (
            durations.port_use(loop.body.nodes)[loads[0].port],
            durations.pace_with_banks(loop),
        )
        if reads > pace and _updates(loop, memory, program):
            pace = reads
        is_busy = 2 * reads > pace and durations.runs((*context[loop].loops, loop)) >= _LONG
        rivals = (x for x in busy if is_busy and not concurrency.take_turns(x, loop))
        taken = {port for rival in rivals for port in busy[rival]}
        ports = [
            x % most for x in islice((x for x in count() if x not in taken), -(-reads // pace))
        ]
        assigned.update(zip(loads, cycle(ports), strict=False))
        if is_busy and len(busy) < _MOST_LOOPS:
            busy[loop] = ports
    return assigned


def _updates(loop: Loop, memory: Memory, program: Program) -> bool:
    """Then its loads mostly wait for its stores, and not for a port."""
    accesses = [x for x in program.subscripts.within[loop] if x.memory is memory]
    stores, ration = [x for x in accesses if isinstance(x, Store)], Ration(program.dependences)
    pairs = ((store, load) for load in accesses if isinstance(load, Load) for store in stores)
    return any(not ration.spend() or program.dependences.may_collide(*x, loop) for x in pairs)
