"""A module's text, split into its parts. Each part is parsed only when it is needed."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property

import networkx as nx

from hlsgen.frontend.c.llvm.syntax import NAME, Instruction, Operand, Parser, Unparsed
from hlsgen.frontend.c.llvm.types import Type

_FUNCTION = re.compile(rf"^define [^@\n]*(@{NAME})\(.*\n(?:.*\n)*?\}}$", re.MULTILINE)
_SYMBOL = re.compile(rf'(?<![@%])"[^"]*"|%"[^"]*"|(@{NAME})')
_LABEL = re.compile(rf"({NAME}):")


def symbols_in(text: str) -> list[str]:
    return [symbol for symbol in _SYMBOL.findall(text) if symbol]


def _debug_node(line: str) -> str:
    found = re.search(r"!dbg (!\d+)", line)
    return found[1] if found else ""


@dataclass
class Global:
    type: Type
    constant: bool
    private: bool
    """No other file can name it."""
    bits: int | None
    """Its initial image. None if it is defined elsewhere, or holds addresses."""
    debug: str


@dataclass
class Function:
    header: str
    result: Type
    parameters: list[Operand]
    variadic: bool
    blocks: dict[str, list[Instruction]] = field(default_factory=dict)

    @property
    def debug(self) -> str:
        return _debug_node(self.header)

    @property
    def entry(self) -> str:
        return next(iter(self.blocks))

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks.values():
            yield from block

    @cached_property
    def order(self) -> list[str]:
        """The reachable blocks in reverse postorder, where definitions precede their uses."""
        graph: nx.DiGraph[str] = nx.DiGraph()
        graph.add_node(self.entry)
        for label, block in self.blocks.items():
            graph.add_edges_from((label, target) for target in block[-1].labels)
        return list(nx.dfs_postorder_nodes(graph, self.entry))[::-1]

    def back_edges(self) -> Iterator[tuple[Instruction, str]]:
        """Each branch that closes a cycle, and its target."""
        passed = set()
        for label in self.order:
            passed.add(label)
            branch = self.blocks[label][-1]
            yield from ((branch, target) for target in branch.labels if target in passed)


class Module:
    def __init__(self, text: str) -> None:
        self.text = text
        self.definitions = {match[1]: match[0] for match in _FUNCTION.finditer(text)}
        self.variables: dict[str, str] = dict(re.findall(rf"^(@{NAME}) = (.*)", text, re.M))
        self.metadata: dict[str, str] = dict(re.findall(r"^(!\d+) = (.*)", text, re.M))
        self._type_texts = dict(re.findall(rf"^(%{NAME}) = type (.*)", text, re.M))
        self._types: dict[str, Type] = {}

    def parser(self, line: str) -> Parser:
        return Parser(line, self._named_type)

    def _named_type(self, name: str) -> Type:
        if name not in self._types:
            self._types[name] = replace(self.parser(self._type_texts[name]).type(), text=name)
        return self._types[name]

    def debug_node(self, function: str) -> str:
        return _debug_node(self.definitions[function].partition("\n")[0])

    def variable(self, name: str) -> Global:
        parser = self.parser(self.variables[name])
        words = parser.attributes()
        type_ = parser.type()
        try:
            defined = not {"external", "extern_weak"} & words.keys()
            initial = parser.value(type_) if defined else None
        except Unparsed:  # the address of a label
            initial = None
        bits = None if initial is None else 0 if initial.undefined else initial.bits
        private = "internal" in words or "private" in words
        return Global(type_, "constant" in words, private, bits, _debug_node(parser.line))

    def function(self, name: str) -> Function:
        # Only a switch spans several lines.
        text = re.sub(r"\n    (?=i\d+ )|\n  (?=\])", " ", self.definitions[name])
        header, *lines = text.split("\n")[:-1]
        parser = self.parser(header)
        parser.attributes()
        function = Function(header, parser.type(), [], variadic=False)
        parser.next()
        parser.expect("(")
        while not parser.accept(")"):
            if parser.accept("..."):
                function.variadic = True
            else:
                function.parameters.append(parser.operand())
                parser.accept(",")
        block: list[Instruction] = []
        for line in lines:
            if label := _LABEL.match(line):
                block = function.blocks[f"%{label[1]}"] = []
            elif line and not line.lstrip().startswith(("#dbg_", ";")):
                block.append(self.parser(line).instruction())
        return function
