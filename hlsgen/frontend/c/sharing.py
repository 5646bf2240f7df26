"""Chooses the helpers that LLVM is not to inline, so that they may become subroutines."""

import math
from collections import Counter
from collections.abc import Collection
from typing import TYPE_CHECKING

import networkx as nx

from hlsgen import limits
from hlsgen.analysis.inlining import Helper
from hlsgen.errors import Refused
from hlsgen.frontend.c.channels import is_channel_function
from hlsgen.frontend.c.llvm.module import Function
from hlsgen.frontend.c.llvm.syntax import plain

if TYPE_CHECKING:
    from hlsgen.frontend.c.kernel import Stage

_IN_MEMORY = {"byval", "sret"}
"""The attributes of a parameter that stands for a copy of a struct."""


def _operations(function: Function) -> int:
    """Without its jumps, and its accesses to variables that will be registers."""
    variables = {each.name for each in function.instructions() if each.opcode == "alloca"}
    return sum(
        each.operands[-1].name not in variables
        if each.opcode in ("load", "store")
        else bool(each.name) and each.name not in variables
        for each in function.instructions()
    )


class CallGraph:
    """The functions that a kernel calls, at any depth. Refuses recursion."""

    def __init__(self, program: "Stage", kernel: str) -> None:
        self._program, self._kernel = program, kernel
        self._calls: nx.MultiDiGraph[str] = nx.MultiDiGraph()
        self._calls.add_node(kernel)
        self._has_channels = False
        pending = [kernel]
        while pending:
            caller = pending.pop()
            for call in program.function(caller).instructions():
                if is_channel_function(call.callee):
                    self._has_channels = True
                elif call.callee in program.module.definitions:
                    if call.callee not in self._calls:
                        pending.append(call.callee)
                    self._calls.add_edge(caller, call.callee, call=call)
        if not nx.is_directed_acyclic_graph(self._calls):
            caller, callee, key = nx.find_cycle(self._calls, kernel)[-1]
            raise Refused(
                f"this call of `{plain(callee)}` is recursive, and a circuit has no stack",
                program.debug.place(self._calls[caller][callee][key]["call"]),
                "use a loop, with an array for the stack if it needs one",
            )
        self._own_sizes = {x: _operations(program.function(x)) for x in self._calls}
        self.helpers = list(nx.topological_sort(self._calls))[:0:-1]
        """Each after those that it calls."""

    def _callees(self, function: str) -> list[str]:
        return [callee for _, callee in self._calls.out_edges(function)]

    def _size(self, function: str, sizes: dict[str, int], shared: Collection[str]) -> int:
        inlined = (callee for callee in self._callees(function) if callee not in shared)
        return self._own_sizes[function] + sum(sizes[callee] for callee in inlined)

    def size(self, shared: Collection[str]) -> int:
        """The operations, if all but these helpers are inlined."""
        sizes: dict[str, int] = {}
        for function in *self.helpers, self._kernel:
            sizes[function] = self._size(function, sizes, shared)
        return sum(sizes[function] for function in (self._kernel, *shared))

    def check_size(self, shared: Collection[str]) -> None:
        limits.check(
            self.size(shared),
            limits.OPERATIONS,
            "operations after inlining",
            self._program.debug.location(self._program.module.debug_node(self._kernel)),
            "call large helpers from one place, in a loop",
        )

    def candidates(self, excluded: Collection[str]) -> list[str]:
        """Those that may be worth sharing, each after those that it calls."""
        if self._has_channels:
            return []
        copies, unrolled = Counter({self._kernel: 1}), set[str]()
        for caller in self._kernel, *reversed(self.helpers):
            unrolls = caller in unrolled or self._unrolls(self._program.function(caller))
            for callee in self._callees(caller):
                copies[callee] += copies[caller]
                unrolled |= {callee} if unrolls else set()
        sizes: dict[str, int] = {}
        looping, shared = set[str](), list[str]()
        for symbol in self.helpers:
            function = self._program.function(symbol)
            if any(function.back_edges()) or not looping.isdisjoint(self._callees(symbol)):
                looping.add(symbol)
            sizes[symbol] = self._size(symbol, sizes, shared)
            most = math.inf if symbol in unrolled else copies[symbol]
            helper = Helper(sizes[symbol], copies[symbol], most, is_serial=symbol in looping)
            if symbol not in excluded and self._may_share(function) and helper.is_worth_sharing:
                shared.append(symbol)
        return shared

    def _unrolls(self, function: Function) -> bool:
        loops = (self._program.debug.loop(branch) for branch, _ in function.back_edges())
        return any(directives.unroll not in (None, 1) for _, directives in loops)

    def _may_share(self, function: Function) -> bool:
        copies = any(_IN_MEMORY & parameter.attributes.keys() for parameter in function.parameters)
        attributes = self._program.module.attributes(function.attribute_group)
        return not function.variadic and not copies and "alwaysinline" not in attributes
