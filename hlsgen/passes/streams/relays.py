"""Gives each of several gets or puts on one stream a channel of its own, and a relay to serve them.

For an endless nest that is no state machine, as its loops should overlap. A state token takes some
cycles from one loop to the next, and the stream would idle meanwhile. The relay is a task with a
copy of the nest's counters, and becomes a state machine. Sound because it visits the channels in
the order of the nest, whose control must then depend on no item and no load.
"""

from collections import defaultdict
from itertools import count

import networkx as nx

from hlsgen.analysis.recurrences import flow_graph
from hlsgen.ir.effects import Effect, Get, Put, StreamEnd, end_of
from hlsgen.ir.graph import Node, Region, Value, nothing
from hlsgen.ir.lookahead import Lookahead
from hlsgen.ir.storage import Stream
from hlsgen.ir.structure import (
    Conditional,
    Function,
    Loop,
    Structural,
    clone,
    regions_of,
    substitute,
)
from hlsgen.ir.tasks import Task, task_of
from hlsgen.network import DEFAULT_DEPTH
from hlsgen.passes.dead_nodes import prune

_MOST_SITES = 16
"""Each has a FIFO."""
_DEPTH_FOR_GETS = 4
"""These items seldom wait, as the nest runs ahead. Those that are put must await their turn."""


def add_relays(nest: Loop, function: Function, block: int) -> tuple[list[Loop], list[Conditional]]:
    """Gives the relays, if any helps, and a block of tasks: theirs, and then the nest."""
    nodes = list(nest.body.walk())
    if any(isinstance(node, Lookahead) or task_of(node) for node in nodes):
        return [], []
    sites: dict[StreamEnd, list[Node]] = defaultdict(list)
    for node in nodes:
        if end := end_of(node):
            sites[end].append(node)
    chosen = {
        end: each
        for end, each in sites.items()
        if 1 < len(each) <= _MOST_SITES and StreamEnd(end.stream, not end.reads) not in sites
        if all(isinstance(x, Get | Put) for x in each) and _is_predictable(nest, set(each))
    }
    if not chosen:
        return [], []
    relays = {end: _relay(nest, each, function) for end, each in chosen.items()}
    names = {
        x: f"{'split' if end.reads else 'merge'}_{end.stream.name}" for end, x in relays.items()
    }
    return list(relays.values()), [
        Conditional(Task(name, block, nest.location), Region([loop]), Region(), nest.location)
        for loop, name in (names | {nest: "loop"}).items()
    ]


def _is_predictable(nest: Loop, sites: set[Node]) -> bool:
    graph = flow_graph(nest)
    holders = (x for x in Region([nest]).walk() if not sites.isdisjoint(Region([x]).walk()))
    tests = [test for x in holders if isinstance(x, Structural) for test in x.control()]
    inner = set(nest.body.walk())
    sources = {x for test in tests if test in graph for x in (test, *nx.ancestors(graph, test))}
    return not any(isinstance(x.node, Effect) and x.node in inner for x in sources)


def _relay(nest: Loop, sites: list[Node], function: Function) -> Loop:
    copy = clone(Region([nest]), {})
    originals = dict(zip(copy.walk(), Region([nest]).walk(), strict=True))
    dropped: dict[Value, Value] = {}
    for region in regions_of(copy):
        nodes: list[Node] = []
        for node in region.nodes:
            if not isinstance(node, Effect):
                nodes.append(node)
                continue
            dropped |= {x: nothing(x.width) for x in node.outputs}
            if (site := originals[node]) in sites:
                assert isinstance(site, Get | Put)
                nodes += _pass_on(site, function)
        region.nodes = nodes
    substitute(copy, dropped)
    prune(copy)  # A loop that waited for items would now spin.
    (relay,) = copy.nodes
    assert isinstance(relay, Loop)
    return relay


def _pass_on(site: Get | Put, function: Function) -> list[Node]:
    """Moves the site to a new channel, and gives what the relay does for it."""
    shared, is_get = site.stream, isinstance(site, Get)
    declared = function.streams, function.arrays, function.body.arguments
    taken = {x.name for group in declared for x in group}
    name = next(x for n in count(1) if (x := f"{shared.name}_{n}") not in taken)
    depth = _DEPTH_FOR_GETS if is_get else DEFAULT_DEPTH
    site.stream = own = Stream(name, shared.width, depth, site.location)
    own.source, own.sink = (shared, None) if is_get else (None, shared)
    function.streams.append(own)
    get = Get(shared if is_get else own, Value(shared.width), site.location)
    return [get, Put(own if is_get else shared, get.output, site.location)]
