"""How a loop's values depend on one another, and roughly how many cycles that takes."""

import math
from collections import Counter
from collections.abc import Mapping

import networkx as nx

from hlsgen.ir.effects import Access, Load
from hlsgen.ir.externals import Delegate
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.lookahead import Lookahead
from hlsgen.ir.storage import Port
from hlsgen.ir.structure import Conditional, Loop, Structural, captures
from hlsgen.ir.verifier import UnknownStructure
from hlsgen.target import units
from hlsgen.target.options import Options


def flow_graph(loop: Loop) -> nx.DiGraph:
    """An edge to each value in the loop from those that it waits for, control included."""
    graph: nx.DiGraph = nx.DiGraph()

    def connect(sources: list[Value], value: Value) -> None:
        graph.add_node(value)
        graph.add_edges_from((x, value) for x in sources if not isinstance(x, Constant))

    def visit(node: Node, control: list[Value]) -> None:
        if not isinstance(node, Structural):
            for output in node.outputs:
                connect([*node.inputs, *control], output)
            return
        inner = [*node.control(), *control]
        for region in node.regions:
            for child in region.nodes:
                # A loop's test reaches its body through its variables.
                visit(child, control if isinstance(node, Loop) else inner)
        if isinstance(node, Loop) and node.interleave:
            inner += [*node.inputs, *captures(node.body), *node.body.results]
        for value, sources in node.crossings():
            connect([*sources, *inner], value)

    visit(loop, [])
    return graph


def running_ahead(loop: Loop) -> nx.DiGraph:
    """The same, without what a test that looks ahead seldom waits for."""
    graph = flow_graph(loop)
    if isinstance(test := loop.repeat.node, Lookahead):
        late = (x for x in test.late if x is not test.early)
        graph.remove_edges_from((x, output) for x in late for output in test.outputs)
    return graph


def cycles_of(node: Node | None, options: Options) -> float:
    if isinstance(node, Load):
        return node.memory.latency
    if isinstance(node, Delegate):
        return node.external.least_round_trip
    # Under a clock that no device meets, the budget is negative.
    budget = max(options.budget, options.gate)
    if not isinstance(node, Compute):
        return 0
    return units.registers(node) or units.delay(node, options) / budget


def longest_path(loop: Loop, within: set[Value] | None, options: Options) -> int:
    return math.ceil(path_cycles(loop, within, options))


def path_cycles(loop: Loop, within: set[Value] | None, options: Options) -> float:
    """The cycles that one iteration takes through these values, or through all."""
    ready: dict[Value, float] = {}

    def visit(region: Region) -> None:
        for node in region.nodes:
            for inner in node.regions:
                visit(inner)
            sources = [*node.inputs, *(x for inner in node.regions for x in inner.results)]
            start = max((ready.get(value, 0) for value in sources), default=0)
            counted = (x for x in node.outputs if within is None or x in within)
            ready.update(dict.fromkeys(counted, start + cycles_of(node, options)))

    visit(loop.body)
    return max(ready.values(), default=0)


def recurrences(loop: Loop, guessing: bool = True) -> list[set[Value]]:
    """The sets of values that each depend on themselves through the loop's back edges.

    Without `guessing`, they are those of an iteration whose test cannot look ahead.
    """
    carried = set(loop.body.arguments)
    components = nx.strongly_connected_components((running_ahead if guessing else flow_graph)(loop))
    return [component for component in components if not carried.isdisjoint(component)]


def port_use(region: Region, trips: Mapping[Loop, int], worst: bool = True) -> Counter[Port]:
    """The cycles for which one pass through the region occupies each memory port."""
    use: Counter[Port] = Counter()
    for node in region.nodes:
        if isinstance(node, Access):
            use[node.port] += 1
        elif isinstance(node, Conditional):
            taken, skipped = (port_use(arm, trips, worst) for arm in node.regions)
            use += taken | skipped if worst else taken & skipped
        elif isinstance(node, Loop):
            inner = port_use(node.body, trips, worst)
            use += Counter({port: n * trips.get(node, 1) for port, n in inner.items()})
        elif node.regions:
            raise UnknownStructure(node, "the count of port use")
    return use
