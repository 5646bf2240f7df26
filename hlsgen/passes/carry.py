"""Turns named state that nodes read and write into values that flow through the regions."""

from collections.abc import Callable
from typing import TypeVar

from hlsgen.ir.graph import Node, Region, Value
from hlsgen.ir.structure import Conditional, Loop, substitute

Key = TypeVar("Key")


def carry(
    region: Region,
    state: dict[Key, Value],
    visit: Callable[[Node, dict[Key, Value]], list[Node]],
    enter: Callable[[Loop, dict[Key, Value]], None] = lambda _loop, _state: None,
) -> None:
    """Replaces each plain node by what `visit` returns; it may read and assign `state`.

    `enter` does the same at the start of a loop's body. Conditionals and loops gain the outputs
    and variables that carry the assignments. Keys that a region adds do not outlive it.
    """
    nodes: list[Node] = []
    for node in region.nodes:
        if isinstance(node, Conditional):
            taken, skipped = dict(state), dict(state)
            carry(node.if_true, taken, visit, enter)
            carry(node.if_false, skipped, visit, enter)
            for key, value in state.items():
                if taken[key] is not value or skipped[key] is not value:
                    state[key] = node.add_choice(taken[key], skipped[key])
        elif isinstance(node, Loop):
            before = {key: Value(value.width) for key, value in state.items()}
            after = dict(before)
            enter(node, after)
            carry(node.body, after, visit, enter)
            unchanged = {before[key]: state[key] for key in state if after[key] is before[key]}
            for key in state:
                if before[key] not in unchanged:
                    state[key] = node.add_variable(state[key], before[key], after[key])
            substitute(node.body, unchanged)
        nodes += [node] if node.regions else visit(node, state)
    region.nodes = nodes
