"""Brings a store out of the conditional that a load of the same memory decides, with a predicate.

Needs memories, and no state edges yet. Its address is then known before its condition, so an
address queue can let later loads go ahead. Sound because the store is the conditional's last access
to that memory, and its address takes only pure operations and loads that are always in bounds.
"""

from hlsgen.analysis.nesting import Context
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import FALSE, TRUE, Compute, Node, Region, Undefined, Value
from hlsgen.ir.storage import Memory, Ordering
from hlsgen.ir.structure import Conditional, Loop
from hlsgen.ir.subroutines import Invoke
from hlsgen.passes.program import Program


def predicate_stores(program: Program) -> bool:
    options = program.options
    if (
        options.ordering not in ("auto", Ordering.ADDRESS_QUEUE)
        or "decouple-state" in options.disable
    ):
        return False
    loops = (node for node in program.function.body.walk() if isinstance(node, Loop))
    found = [(loop, *each) for loop in loops for each in _decided_late(loop, program)]
    for loop, store, guards, address in found:
        _bring_out(loop.body, store, guards, address)
    return bool(found)


_Guards = tuple[tuple[Conditional, bool], ...]


def _decided_late(loop: Loop, program: Program) -> list[tuple[Store, _Guards, list[Node]]]:
    """Each such store of an innermost loop, the guards to leave, and the nodes of its address."""
    context = program.nesting.context
    stores: dict[Memory, list[Store]] = {}
    for node in loop.body.walk():
        if isinstance(node, Loop | Invoke):
            return []
        if isinstance(node, Store):
            stores.setdefault(node.memory, []).append(node)
    found = []
    for store, *others in stores.values():
        if others or store.strobe != TRUE or context[store].guards == context[loop].guards:
            continue
        conditions = [x for x, _ in context[store].conditions[len(context[loop].guards) :]]
        load = _deciding_load(conditions, store, loop, program)
        if load and _is_within(context[store], context[load]):
            guards = context[store].guards[len(context[load].guards) :]
            address = _address_nodes(store, guards[0][0], program)
            if address is not None and _is_last(store, guards[0][0]):
                found.append((store, guards, address))
    return found


def _is_within(inner: Context, outer: Context) -> bool:
    return inner != outer and inner.guards[: len(outer.guards)] == outer.guards


def _deciding_load(
    conditions: list[Value], store: Store, loop: Loop, program: Program
) -> Load | None:
    """One that may read what the store wrote in an earlier iteration."""
    for value in program.nesting.sources(conditions, loop):
        if isinstance(node := value.node, Load) and node.memory is store.memory:
            return node if program.dependences.may_collide(store, node, loop) else None
    return None


def _is_last(store: Store, guard: Conditional) -> bool:
    accesses = (x for x in Region([guard]).walk() if isinstance(x, Access))
    return [x for x in accesses if x.memory is store.memory][-1] is store


def _address_nodes(store: Store, guard: Conditional, program: Program) -> list[Node] | None:
    """Those within the guard, in order. None if one of them cannot run without it."""
    needed, nodes = {store.address}, []
    written, is_in_bounds = program.footprints.of_kernel.changed, program.dependences.is_in_bounds
    for node in reversed(list(Region([guard]).walk())):
        if not needed.isdisjoint(node.outputs):
            is_safe = isinstance(node, Load) and node.memory not in written and is_in_bounds(node)
            if not (isinstance(node, Compute) or is_safe):
                return None
            needed.update(node.inputs)
            nodes.append(node)
    return nodes[::-1]


def _bring_out(body: Region, store: Store, guards: _Guards, address: list[Node]) -> None:
    outermost = guards[0][0]
    regions = [body, *(region for node in body.walk() for region in node.regions)]
    home = next(region for region in regions if outermost in region.nodes)
    for region in (x for node in Region([outermost]).walk() for x in node.regions):
        region.nodes = [x for x in region.nodes if x is not store and x not in address]
    data = store.data
    stores: Value = TRUE
    for conditional, taken in reversed(guards):
        order = slice(None, None, 1 if taken else -1)
        data = conditional.add_choice(*[data, Undefined(data.width)][order])
        stores = conditional.add_choice(*[stores, FALSE][order])
    store.inputs[1:3] = data, stores
    position = home.nodes.index(outermost)
    moved = [node for node in address if node not in set(body.walk())]
    home.nodes[position : position + 1] = [*moved, outermost, store]
