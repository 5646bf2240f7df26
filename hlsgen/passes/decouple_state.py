"""Memory-state decoupling: splits each memory's state edge until only true conflicts wait.

Needs addresses that are not yet narrowed. Afterwards every access that another must wait for has
an edge of its own. Reads never wait for reads, nothing waits for a response, and an access is in
order with itself, so a loop with one access gets no back edge, only a token that it repeats.

Sound because two accesses that may collide are ordered, at the deepest loop level at which they
can, and waiting for the latest execution of an access covers all its earlier ones. Where a memory
has queues, the edges go to those. The idea is that of jlm's HLS back end.
"""

from collections import defaultdict
from collections.abc import Container

from hlsgen.analysis.conflicts import Conflict, find_conflicts
from hlsgen.analysis.dependence import Dependences
from hlsgen.ir.effects import Access, Allocate, Announce, Effect, Load, Store
from hlsgen.ir.lookahead import Reach
from hlsgen.ir.storage import Memory, Ordering
from hlsgen.ir.structure import Loop
from hlsgen.passes.program import Program
from hlsgen.passes.state_edges import Order, accesses_by_memory

_MOST_CONFLICTS = 64
"""A memory with more conflicts than this, and four for each access, keeps its single edge. Each
edge costs a fork's output and a join's input, so beyond that they outweigh the accesses."""


def decouple_state(program: Program) -> bool:
    return order_of(program).connect(program.function)


def order_of(program: Program, relieved: Container[tuple[Access, Access]] = ()) -> Order:
    """Something else orders the pairs that are `relieved`."""
    function, dependences = program.function, program.dependences
    order, trusting = Order(), program.options.ordering != Ordering.IN_ORDER
    order.take_turns(function, program.footprints)
    allocations: dict[Memory, list[Effect]] = defaultdict(list)
    announcements: dict[int | None, Announce] = {}
    for node in function.body.walk():
        if isinstance(node, Loop) and isinstance(reach := node.repeat.node, Reach):
            for store in node.body.walk():
                if isinstance(store, Store) and store.memory is reach.memory:
                    order.add(store, reach, node, None)
        elif isinstance(node, Allocate):
            allocations[node.memory].append(node)
        elif isinstance(node, Announce):
            announcements[node.queue] = node

    def announcement(store: Access, load: Access) -> Announce | None:
        """That of the store, if the load checks its queue."""
        if isinstance(store, Store) and isinstance(load, Load) and store.queue in load.checks:
            return announcements[store.queue]
        return None

    for memory, accesses in accesses_by_memory(function).items():
        if memory.ordering is Ordering.LOAD_STORE_QUEUE:
            order.chain(memory, allocations[memory])
            continue
        conflicts = find_conflicts(accesses, dependences, trusting)
        if memory.ordering is None and conflicts != []:
            memory.ordering = Ordering.IN_ORDER
        if conflicts is None or (
            memory.ordering is Ordering.IN_ORDER
            and len(conflicts) > _MOST_CONFLICTS + 4 * len(accesses)
        ):
            order.chain(memory, [*accesses])
            continue
        conflicts += _stray_checks(accesses, dependences)
        for conflict in (x for x in conflicts if (x.first, x.second) not in relieved):
            first, second = conflict.first, conflict.second
            # An announcement waits for an earlier load, which could else find it in the queue, and
            # wait for ever.
            signaller, waiter = announcement(first, second), announcement(second, first)
            if not (signaller and signaller.forwards):
                waiter = None if waiter and waiter.forwards else waiter
                order.add(signaller or first, waiter or second, *_scope(conflict, dependences))
    return order


def _stray_checks(accesses: list[Access], dependences: Dependences) -> list[Conflict]:
    """A queue compares addresses that are out of bounds too, and cut short they may be equal."""
    stores = [x for x in accesses if isinstance(x, Store) and x.queue is not None]
    loads = [x for x in accesses if isinstance(x, Load) and x.checks]
    nesting = dependences.nesting
    return [
        Conflict(load, store, nesting.may_precede(load, store), nesting.common_loops(load, store))
        for load in loads
        for store in stores
        if store.queue in load.checks and not (load.is_checked and store.is_checked)
    ]


def _scope(conflict: Conflict, dependences: Dependences) -> tuple[Loop | None, Loop | None]:
    """The loop outside all that carry the conflict, and the one as of whose start to wait."""
    outer = dependences.nesting.common_loops(conflict.first, conflict.second)
    if conflict.carriers:
        outer = outer[: outer.index(conflict.carriers[0])]
    return outer[-1] if outer else None, None if conflict.direct else conflict.carriers[-1]
