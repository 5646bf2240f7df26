"""Cuts a loop nest into the steps of a state machine.

The nest becomes a graph of blocks. Some blocks are *states*: a step begins at one, and ends as soon
as it reaches the next. Every get that leads is a state, and every cycle passes one.
"""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from graphlib import TopologicalSorter

from hlsgen.ir.effects import Access, Effect, Get, Load, Put
from hlsgen.ir.graph import Compute, Node, Region, Value
from hlsgen.ir.storage import Place, Stream
from hlsgen.ir.structure import Conditional, Loop, captures

LONGEST_BURST = 64
"""Of one step's puts to a stream. Each has a register, and an input of one multiplexer."""


@dataclass(eq=False)
class Edge:
    target: "Block"
    passed: dict[Value, Value] = field(default_factory=dict)
    """What each of a loop's variables, or of a conditional's outputs, becomes on the way."""


@dataclass(eq=False)
class Block:
    is_state: bool = False
    get: Get | None = None
    """What it begins with."""
    nodes: list[Node] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    """One, or two of which the first is taken if `condition` is 1. The exit has none."""
    condition: Value | None = None


def within(nodes: Iterable[Node]) -> Iterable[Node]:
    return Region(list(nodes)).walk()


def certain_puts(nodes: Iterable[Node]) -> set[Stream]:
    """The streams that get an item on every path."""
    streams = set()
    for node in nodes:
        if isinstance(node, Put):
            streams.add(node.stream)
        elif isinstance(node, Conditional):
            streams |= certain_puts(node.if_true.nodes) & certain_puts(node.if_false.nodes)
    return streams


def _may_follow_a_get(node: Node) -> bool:
    """Whether nothing could tell if it ran only after a get that it stands before."""
    effects = (x for x in within([node]) if isinstance(x, Effect))
    return all(
        isinstance(x, Load) or (isinstance(x, Access) and x.memory.place is not Place.OUTSIDE)
        for x in effects
    )


class Steps:
    """It changes nothing in the nest."""

    def __init__(self, nest: Loop, leading: Collection[Stream]) -> None:
        self._leading = leading
        self.entry, self.exit = Block(), Block(is_state=True)
        self.blocks = [self.entry]
        self._loop(nest, self.entry).edges = [Edge(self.exit)]
        self._results = nest.outputs

    def is_cut(self, node: Node) -> bool:
        """Whether a step may end within it."""
        return any(
            self._leads(x) or (isinstance(x, Loop) and any(isinstance(y, Put) for y in within([x])))
            for x in within([node])
        )

    def _leads(self, node: Node) -> bool:
        return isinstance(node, Get) and node.stream in self._leading

    def _after(self, *blocks: Block, is_state: bool = False) -> Block:
        self.blocks.append(following := Block(is_state))
        for block in blocks:
            block.edges.append(Edge(following))
        return following

    def _region(self, nodes: list[Node], block: Block, must_pause: bool) -> Block:
        """Gives the last block. With `must_pause`, every path through the nodes passes a state."""
        pausing = None
        if must_pause and not self._always_pauses(nodes):
            # A guard of a loop is seldom false, so a pause on that side costs least.
            choices = [x for x in nodes if isinstance(x, Conditional) and self.is_cut(x)]
            pausing = max(choices, key=_has_loop, default=None)
            block = block if pausing else self._after(block, is_state=True)
        for node in nodes:
            if isinstance(node, Get) and self._leads(node):
                block = self._get(node, block)
            elif isinstance(node, Loop) and self.is_cut(node):
                block = self._loop(node, block)
            elif isinstance(node, Conditional) and self.is_cut(node):
                block = self._conditional(node, block, node is pausing)
            else:
                block.nodes.append(node)
        return block

    def _always_pauses(self, nodes: list[Node]) -> bool:
        return any(
            all(self._always_pauses(arm.nodes) for arm in node.regions)
            if isinstance(node, Conditional)
            else self.is_cut(node)
            for node in nodes
        )

    def _get(self, get: Get, block: Block) -> Block:
        state = self._after(block, is_state=True)
        state.get = get
        # Work that is left for after the get needs no register to wait in.
        while not block.is_state and block.nodes and _may_follow_a_get(block.nodes[-1]):
            state.nodes.insert(0, block.nodes.pop())
        return state

    def _loop(self, loop: Loop, block: Block) -> Block:
        top, variables = self._after(block), loop.variables
        block.edges[-1].passed = {x.before: x.initial for x in variables}
        latch = self._region(loop.body.nodes, top, must_pause=True)
        latch.condition = loop.repeat
        latch.edges.append(Edge(top, {x.before: x.after for x in variables}))
        following = self._after(latch)
        latch.edges[-1].passed = {x.output: x.after for x in variables}
        return following

    def _conditional(self, node: Conditional, block: Block, must_pause: bool) -> Block:
        block.condition = node.condition
        ends = [self._region(arm.nodes, self._after(block), must_pause) for arm in node.regions]
        following = self._after(*ends)
        for end, arm in zip(ends, node.regions, strict=True):
            end.edges[-1].passed = dict(zip(node.outputs, arm.results, strict=True))
        return following

    @property
    def states(self) -> list[Block]:
        return [block for block in self.blocks if block.is_state]

    def begins_plainly(self) -> bool:
        """Whether only pure operations, and no branch, come before the first state."""
        block = self.entry
        while not block.is_state:
            if block.edges[1:] or not all(isinstance(x, Compute) for x in block.nodes):
                return False
            block = block.edges[0].target
        return True

    def in_every_step(self) -> list[Block]:
        """Blocks whose nodes need no guard, as there is one state and no branch before them."""
        blocks = self.states
        if blocks[1:] or not self.begins_plainly():
            return []
        while len(edges := blocks[-1].edges) == 1 and not edges[0].target.is_state:
            blocks.append(edges[0].target)
        return blocks

    def in_order(self) -> list[Block]:
        """Each after those that lead to it within a step."""
        sorter = TopologicalSorter[Block]({block: [] for block in self.blocks})
        for block in self.blocks:
            for edge in (x for x in block.edges if not x.target.is_state):
                sorter.add(edge.target, block)
        return list(sorter.static_order())

    def split(self, block: Block, position: int) -> None:
        """Makes a state of what follows that position."""
        rest = Block(True, None, block.nodes[position:], block.edges, block.condition)
        block.nodes, block.edges, block.condition = block.nodes[:position], [Edge(rest)], None
        self.blocks.insert(self.blocks.index(block) + 1, rest)

    def live_values(self) -> dict[Block, dict[Value, None]]:
        """Those of the nest's own that each block needs from before it."""
        own = {x for block in self.blocks for x in _defined(block)}
        own.update(x for block in self.blocks for edge in block.edges for x in edge.passed)
        needs = {x: (captures(Region(x.nodes)), set(_defined(x))) for x in self.blocks}
        live = {block: dict[Value, None]() for block in self.blocks}
        live[self.exit] = dict.fromkeys(self._results)
        changed = True
        while changed:
            changed = False
            for block in reversed(self.blocks):
                used, defined = needs[block]
                later = (edge.passed.get(x, x) for edge in block.edges for x in live[edge.target])
                wanted = (*used, *filter(None, [block.condition]), *later)
                found = dict.fromkeys(x for x in wanted if x in own and x not in defined)
                changed |= len(found) != len(live[block])
                live[block] = found
        return live


def _defined(block: Block) -> list[Value]:
    return [x for node in (*filter(None, [block.get]), *block.nodes) for x in node.outputs]


def _has_loop(node: Node) -> bool:
    return any(isinstance(x, Loop) for x in within([node]))
