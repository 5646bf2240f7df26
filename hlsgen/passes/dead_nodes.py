"""Dead-node elimination, by mark and sweep.

Needs to know no kind of structural node: each says, through `Structural`, how liveness crosses its
boundary and how it loses a port.
Afterwards every node has an effect, or is needed by one that has or by a result. Sound because
nothing else can be observed, except that a loop that nothing needs is removed even if it would
never end. An argument or a result that nothing needs becomes undefined, for `trim-calls` to
remove. Letting each node say how it is pruned is an idea of jlm's HLS back end.
"""

from collections import defaultdict
from collections.abc import Iterable

from hlsgen.ir.graph import Constant, Node, Region, Undefined, Value
from hlsgen.ir.structure import Function, Structural
from hlsgen.ir.subroutines import Invoke, Return


def eliminate_dead_nodes(function: Function) -> bool:
    """Tells whether it removed anything."""
    return prune(function.body)


def prune(body: Region) -> bool:
    needs: dict[Node | Value, Iterable[Node | Value]] = {}
    passed: dict[Node | Value, list[Value]] = defaultdict(list)
    owners: dict[Node | Value, Node] = {}
    pending: list[Node | Value] = [*body.results]
    regions = [body]
    for region in regions:
        for node in region.nodes:
            if node.has_effect:
                pending.append(node)
            if isinstance(node, Structural):
                needs[node] = [*node.control()]
                needs.update((value, [node, *sources]) for value, sources in node.crossings())
            else:
                needs[node] = [node.after] if isinstance(node, Invoke | Return) else node.inputs
                for output in node.outputs:
                    needs[output] = (node,)
            if isinstance(node, Invoke):
                for value, source in node.crossings():
                    passed[value].append(source)
            for inner in node.regions:
                regions.append(inner)
                owners.update(dict.fromkeys(inner.nodes, node))

    live: set[Node | Value] = set()
    while pending:
        if (item := pending.pop()) not in live:
            live.add(item)
            pending += *needs.get(item, ()), *passed.get(item, ())
            if item in owners:
                pending.append(owners[item])

    changed = False
    for region in regions:
        changed |= _sweep(region, live)
    return changed


def _sweep(region: Region, live: set[Node | Value]) -> bool:
    size = len(region.nodes)
    region.nodes = [node for node in region.nodes if node in live]
    changed = len(region.nodes) < size
    for node in region.nodes:
        if isinstance(node, Structural):
            ports = _ports(node)
            node.prune(live.__contains__)
            changed |= _ports(node) != ports
        elif isinstance(node, Invoke | Return):
            for number, value in enumerate(node.inputs):
                if value not in live and not isinstance(value, Constant):
                    node.inputs[number], changed = Undefined(value.width), True
    return changed


def _ports(node: Node) -> list[Value]:
    inner = (value for region in node.regions for value in (*region.arguments, *region.results))
    return [*node.inputs, *node.outputs, *inner]
