"""Turns named state that nodes read and write into values that flow through the regions.

This is SSA construction on structured code. A region pays only for the keys that it touches.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Generic, TypeVar

from hlsgen.ir.graph import Compute, Node, Region, Value, nothing
from hlsgen.ir.operations import JOIN
from hlsgen.ir.structure import Conditional, Loop, substitute
from hlsgen.ir.subroutines import Subroutine
from hlsgen.ir.tasks import blocks_in, task_of
from hlsgen.ir.verifier import UnknownStructure

Key = TypeVar("Key")


class State(Generic[Key]):
    """What each key holds at one point of a region."""

    def __init__(self, outer: "State[Key] | Mapping[Key, Value]", is_loop: bool = False) -> None:
        self._outer, self._is_loop = outer, is_loop
        self.assigned: dict[Key, Value] = {}
        self.befores: dict[Key, Value] = {}
        """In a loop's body: what stands for each key that is read, as an iteration begins."""

    def __getitem__(self, key: Key) -> Value:
        return self.assigned[key] if key in self.assigned else self.on_entry(key)

    def __setitem__(self, key: Key, value: Value) -> None:
        self.assigned[key] = value

    def outside(self, key: Key) -> Value:
        return self._outer[key]

    def on_entry(self, key: Key) -> Value:
        if not self._is_loop:
            return self._outer[key]
        if key not in self.befores:
            self.befores[key] = Value(self._outer[key].width)
        return self.befores[key]


def carry(
    region: Region,
    initial: Mapping[Key, Value],
    visit: Callable[[Node, State[Key]], list[Node]],
    enter: Callable[[Loop, State[Key]], None] = lambda _loop, _state: None,
) -> State[Key]:
    """Replaces each plain node by what `visit` returns, and gives the state at the region's end.

    `visit` may read and assign the state, and so may `enter` at the start of a loop's body.
    Conditionals and loops gain the outputs and variables that carry the assignments, in the order
    of `initial`. A key that is not there does not outlive the region that assigns it. A
    subroutine's body begins from `initial`, and leaves nothing to its callers. Each task begins
    from the state before its block, and only state tokens may be assigned by several.
    """
    rank = {key: number for number, key in enumerate(initial)}
    invariant: dict[Value, Value] = {}

    def lasting(*states: State[Key]) -> list[Key]:
        keys = {key for state in states for key in state.assigned if key in rank}
        return sorted(keys, key=rank.__getitem__)

    def through(inner: Region, state: State[Key]) -> State[Key]:
        nodes: list[Node] = []
        last_tasks = {block[-1] for block in blocks_in(inner.nodes)}
        left: dict[Key, list[Value]] = defaultdict(list)
        for node in inner.nodes:
            if isinstance(node, Conditional) and task_of(node):
                own = through(node.if_true, State(state))
                for key in (x for x in lasting(own) if own[x] is not state[x]):
                    left[key].append(node.add_choice(own[key], nothing(own[key].width)))
            elif isinstance(node, Conditional):
                taken, skipped = (through(arm, State(state)) for arm in node.regions)
                for key in lasting(taken, skipped):
                    if taken[key] is not state[key] or skipped[key] is not state[key]:
                        state[key] = node.add_choice(taken[key], skipped[key])
            elif isinstance(node, Loop):
                through_loop(node, state)
            elif isinstance(node, Subroutine):
                through(node.body, State(initial))
            elif node.regions:
                raise UnknownStructure(node, "carrying state")
            nodes += [node] if node.regions else visit(node, state)
            for key in list(left) if node in last_tasks else ():
                state[key], *others = left.pop(key)
                if others:
                    nodes.append(Compute(JOIN, [state[key], *others], Value(0), node.location))
                    state[key] = nodes[-1].output
        inner.nodes = nodes
        return state

    def through_loop(loop: Loop, state: State[Key]) -> None:
        body = State(state, is_loop=True)
        enter(loop, body)
        through(loop.body, body)
        for key in lasting(body):
            if body[key] is not body.on_entry(key):
                state[key] = loop.add_variable(state[key], body.befores.pop(key), body[key])
        invariant.update((before, state[key]) for key, before in body.befores.items())

    final = through(region, State(initial))
    substitute(region, invariant)
    return final
