"""Dead-node elimination, by mark and sweep.

It serves the structured graph and the lowered, cyclic one alike, and knows no kind of structural
node: each says, through `Structural`, how liveness crosses its boundary and how it loses a port.
What has an effect is live, and so is all that it or a result needs. A loop that nothing needs
is removed, even if it would never end.
"""

from collections.abc import Iterable

from hlsgen.ir.graph import Node, Region, Value
from hlsgen.ir.structure import Function, Structural, regions_of


def eliminate_dead_nodes(function: Function) -> None:
    needs: dict[Node | Value, Iterable[Node | Value]] = {}
    owners: dict[Node, Node] = {}
    nodes = list(function.body.walk())
    for node in nodes:
        around = [owners[node]] if node in owners else []
        owners.update((inner, node) for region in node.regions for inner in region.nodes)
        if isinstance(node, Structural):
            needs[node] = [*node.control(), *around]
            needs.update((value, [node, *sources]) for value, sources in node.crossings())
        else:
            needs[node] = [*node.inputs, *around]
            needs.update((output, [node]) for output in node.outputs)

    live: set[Node | Value] = set()
    pending: list[Node | Value] = [
        *function.body.results,
        *(node for node in nodes if node.has_effect),
    ]
    while pending:
        if (item := pending.pop()) not in live:
            live.add(item)
            pending += needs.get(item, ())

    for region in regions_of(function.body):
        _sweep(region, live)


def _sweep(region: Region, live: set[Node | Value]) -> None:
    region.nodes = [node for node in region.nodes if node in live]
    for node in region.nodes:
        if isinstance(node, Structural):
            node.prune(live.__contains__)
