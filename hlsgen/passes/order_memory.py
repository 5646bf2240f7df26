"""Memory ordering: leaves some conflicts to an address queue or a load-store queue, at run time.

Needs addresses that are not yet narrowed. Afterwards each such memory has its ordering, each store
that is checked has an announcement before it, and each group of queued accesses an allocation.
These do nothing until `decouple-state` lays state edges to them, so the meaning is unchanged.
"""

from collections import Counter, defaultdict
from itertools import groupby

from hlsgen.analysis.conflicts import Conflict, find_conflicts
from hlsgen.analysis.dependence import Dependences
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Allocate, Announce, Load, Request, Store
from hlsgen.ir.graph import TRUE, Compute, Node, Value
from hlsgen.ir.storage import Memory, Ordering
from hlsgen.ir.structure import Conditional, Function, Loop, made_from, regions_of
from hlsgen.ir.subroutines import Invoke
from hlsgen.ir.tasks import task_of
from hlsgen.passes.program import Program
from hlsgen.passes.state_edges import accesses_by_memory

_MOST_CHECKS = 16
"""Pairs of a store and a load, each of which takes a row of comparators.

At a latency of 10, 4 pairs make a loop 3.8 times as quick for 1.7 times the LUTs, and 16 pairs
2.1 for 2.1. Beyond that they cost more than they gain: 25 pairs give 1.8 for 2.6.
"""
_LARGEST_GROUP = 8
"""A group takes all its places at once, so the queue must be at least as long."""


def order_memory(program: Program) -> bool:
    function, options = program.function, program.options
    if "decouple-state" in options.disable or options.ordering == Ordering.IN_ORDER:
        return False

    def note(memory: Memory, reason: str) -> None:
        if options.ordering != "auto":
            asked = f"`--ordering {options.ordering}`"
            function.notes.append(f"{asked} does not apply to `{memory.name}`: {reason}")

    dependences, additions = program.dependences, _Additions(function)
    for memory, accesses in accesses_by_memory(function).items():
        if (conflicts := find_conflicts(accesses, dependences, trusting=True)) is None:
            note(memory, "it has too many accesses to tell apart")
            continue
        memory.ordering, checked = _choose(accesses, conflicts, program)
        if memory.ordering is Ordering.LOAD_STORE_QUEUE:
            additions.allocate_groups(accesses)
        elif checked:
            additions.announce(checked, _forwarded(checked, program))
            if options.ordering == Ordering.LOAD_STORE_QUEUE:
                note(memory, "decoupled loads and masked stores need an address queue")
    return additions.insert()


def _choose(
    accesses: list[Access], conflicts: list[Conflict], program: Program
) -> tuple[Ordering | None, list[Conflict]]:
    """The queue for one memory, if any, and the conflicts that its address queues take."""
    dependences, nesting, options = program.dependences, program.nesting, program.options
    hazards = [
        conflict
        for conflict in conflicts
        if isinstance(conflict.first, Store) and isinstance(conflict.second, Load)
        if conflict.carriers
    ]
    # A request's data belongs to its stream, so it cannot pass through a load-store queue.
    # Nor can that drop a store that is not made.
    queueable = not any(
        isinstance(x, Request) or (isinstance(x, Store) and not x.is_checked) for x in accesses
    )
    # Nor can tasks take their places in one in any order.
    queueable &= len({tuple(filter(task_of, nesting.context[x].holders)) for x in accesses}) == 1
    if options.ordering == Ordering.LOAD_STORE_QUEUE and queueable and hazards:
        return Ordering.LOAD_STORE_QUEUE, []
    if options.ordering == "auto":
        costly = [
            hazard
            for hazard in hazards
            if hazard.carriers[-1] is nesting.common_loops(hazard.first, hazard.second)[-1]
            if _stores_late(hazard, dependences)
        ]
        waiting = set(costly) - set(_forwarded(costly, program) if len(costly) == 1 else ())
        if queueable and any(_collides_often(h, len(accesses), dependences) for h in waiting):
            return Ordering.LOAD_STORE_QUEUE, []
        stores = {hazard.first for hazard in costly}
        hazards = [hazard for hazard in hazards if hazard.first in stores]
        if len(hazards) > _MOST_CHECKS:
            hazards = []
    return Ordering.ADDRESS_QUEUE if hazards else None, hazards


def _stores_late(hazard: Conflict, dependences: Dependences) -> bool:
    """Whether the store is known to come, and where, without the load's value.

    If not, a queue would hear of it no sooner than the memory does.
    """
    store, load, context = hazard.first, hazard.second, dependences.nesting.context
    if context[store].loops != context[load].loops:
        return False
    loop = context[store].loops[-1]
    pending = [store.address, loop.repeat, *(node.condition for node, _ in context[store].guards)]
    seen: set[Value] = set()
    while pending:
        value = pending.pop()
        if value in seen or value.node is None or loop not in dependences.nesting.loops_of(value):
            continue
        seen.add(value)
        if value.node is load:
            return False
        if isinstance(value.node, Compute | Load | Conditional | Loop):
            pending += made_from(value)
    return True


def _forwarded(hazards: list[Conflict], program: Program) -> list[Conflict]:
    """Those whose load may be issued regardless, and get the store's data if it needs that."""
    context, checks = program.nesting.context, Counter(hazard.second for hazard in hazards)
    alongside: dict[Access, list[Conflict]] = defaultdict(list)
    for hazard in hazards if program.options.ordering == "auto" else ():
        if len(context[hazard.second].guards) <= len(context[hazard.first].guards):
            alongside[hazard.first].append(hazard)
    return [
        hazard
        for hazard, *others in alongside.values()
        if not others and checks[hazard.second] == 1 and _can_forward(hazard, program)
    ]


def _can_forward(hazard: Conflict, program: Program) -> bool:
    store, load, nesting = hazard.first, hazard.second, program.nesting
    assert isinstance(store, Store)
    if nesting.context[store] != nesting.context[load] or not nesting.may_precede(load, store):
        return False
    address = program.dependences.address
    if not store.is_whole or (store.strobe != TRUE and address(store) != address(load)):
        return False
    # The load will wait for the store's address, which must then not wait for the load.
    loop, written = nesting.context[store].loops[-1], program.footprints.of_kernel.changed
    return all(
        isinstance(x.node, Compute | Conditional)
        or (isinstance(x.node, Load) and x.node.memory not in written)
        for x in nesting.sources([store.address], loop)
    )


def _collides_often(hazard: Conflict, rate: int, dependences: Dependences) -> bool:
    """Whether waiting out each collision would halve the loop's rate, which forwarding keeps."""
    memory = hazard.first.memory
    latency = memory.latency
    if latency <= 2 * rate:
        return False
    stored, loaded = dependences.address(hazard.first), dependences.address(hazard.second)
    stride = dependences.stride(stored, hazard.carriers[-1])
    if stride and not (gap := stored.plus(loaded, -1)).terms:
        return latency > 2 * rate * abs(gap.constant // stride)
    words = min(memory.depth or latency + 1, dependences.forms.bounds(loaded).span + 1)
    trips = dependences.ranges.most_trips.get(hazard.carriers[-1], latency + 1)
    return words <= latency < trips


class _Additions:
    """The nodes that queues need. They enter the graph together, each just before its access."""

    def __init__(self, function: Function) -> None:
        self._regions = regions_of(function.body)
        self._queues = sum(isinstance(node, Announce) for node in function.body.walk())
        self._before: dict[Node, list[Node]] = {}
        self._block: dict[Node, tuple[int, int]] = {}
        """Equal for the nodes of one region that no structural node or call comes between."""
        for number, region in enumerate(self._regions):
            structures = 0
            for node in region.nodes:
                structures += bool(node.regions) or isinstance(node, Invoke)
                self._block[node] = number, structures

    def announce(self, conflicts: list[Conflict], forwarded: list[Conflict]) -> None:
        """Gives each store an address queue, which its loads check.

        A load that comes later than a forwarded one is left to its state edge.
        """
        served = {conflict.first for conflict in forwarded}
        for conflict in forwarded + [x for x in conflicts if x.first not in served]:
            store, load = conflict.first, conflict.second
            assert isinstance(store, Store) and isinstance(load, Load)
            if store.queue is None:
                store.queue, self._queues = self._queues, self._queues + 1
                announce = Announce(store.memory, store.queue, store.address, store.location)
                announce.forwards = conflict in forwarded
                self._before[store] = [announce]
            if conflict in forwarded and store.strobe != TRUE:
                # A later load must get the word as it stands, whether or not it was stored.
                data, choices = Value(store.data.width), [store.strobe, store.data, load.output]
                self._before[store].append(Compute(op.SELECT, choices, data, store.location))
                store.inputs[1] = data
            load.checks += (store.queue,)

    def allocate_groups(self, accesses: list[Access]) -> None:
        """Opens a group before the accesses to one memory in each block of straight code."""
        groups: list[Allocate] = []
        for _, block in groupby(accesses, self._block.__getitem__):
            for number, access in enumerate(block):
                if number % _LARGEST_GROUP == 0:
                    groups.append(Allocate(access.memory, 0, access.location))
                    self._before[access] = [groups[-1]]
                groups[-1].count += 1

    def insert(self) -> bool:
        """Tells whether there were any."""
        for region in self._regions:
            region.nodes = [x for node in region.nodes for x in (*self._before.get(node, ()), node)]
        return bool(self._before)
