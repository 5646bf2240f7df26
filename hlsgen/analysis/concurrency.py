"""Which parts of a kernel are at work at the same time."""

from collections.abc import Iterator
from functools import cache

from hlsgen.ir.graph import Node, Region, Value
from hlsgen.ir.structure import Function, Loop, captures
from hlsgen.ir.subroutines import Subroutine


class Concurrency:
    def __init__(self, function: Function) -> None:
        self._paths: dict[Node, tuple[tuple[Region, Node], ...]] = {}
        """From the kernel's body down: each region, and the node of it that holds this one."""
        self._bits: dict[Node | Value, int] = {}
        self._awaited = cache(self._find_awaited)
        self._visit(function.body, ())

    def _visit(self, region: Region, path: tuple[tuple[Region, Node], ...]) -> None:
        members: list[Node | Value] = [*region.arguments, *region.nodes]
        self._bits |= {member: 1 << number for number, member in enumerate(members)}
        for node in region.nodes:
            self._paths[node] = (*path, (region, node))
            for inner in node.regions:
                self._visit(inner, self._paths[node])

    def _find_awaited(self, region: Region) -> dict[Value | Node, int]:
        """For its nodes and their outputs, the nodes and arguments of it that they may wait for."""
        awaited: dict[Value | Node, int] = {x: self._bits[x] for x in region.arguments}
        for node in region.nodes:
            total = self._bits[node]
            for value in _needs(node):
                total |= awaited.get(value, 0)
            awaited |= dict.fromkeys([node, *node.outputs], total)
        return awaited

    def _fork(self, one: Node, other: Node) -> int | None:
        """The depth at which their paths part. None if one holds the other."""
        pairs = enumerate(zip(self._paths[one], self._paths[other], strict=False))
        return next((depth for depth, (a, b) in pairs if a != b), None)

    def are_exclusive(self, one: Node, other: Node) -> bool:
        """They are in different arms of a conditional."""
        depth = self._fork(one, other)
        return depth is not None and self._paths[one][depth][0] is not self._paths[other][depth][0]

    def take_turns(self, one: Node, other: Node) -> bool:
        """Whether they can be expected not to overlap. That is no proof: a part may run ahead."""
        if (depth := self._fork(one, other)) is None:
            return False
        if self.are_exclusive(one, other):
            return True
        (region, first), (_, second) = self._paths[one][depth], self._paths[other][depth]
        if isinstance(first, Subroutine) or isinstance(second, Subroutine):
            return False
        first, second = sorted((first, second), key=self._bits.__getitem__)
        awaited = self._awaited(region)
        if not awaited[second] & self._bits[first]:
            return False
        around = [node for _, node in self._paths[one][:depth]]
        if not any(isinstance(node, Loop) for node in around):
            return True
        if not isinstance(loop := around[-1], Loop) or loop.interleave:
            return False
        return any(
            awaited[first] & self._bits[x.before] and awaited.get(x.after, 0) & self._bits[second]
            for x in loop.variables
        )


def _needs(node: Node) -> Iterator[Value]:
    yield from node.inputs
    for region in node.regions:
        yield from captures(region)
