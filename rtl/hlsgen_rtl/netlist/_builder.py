"""Makes a netlist's nodes."""

from collections.abc import Iterable

from hlsgen_rtl.netlist._nodes import Node, evaluate


class Builder:
    """Shares equal nodes and folds constants."""

    def __init__(self) -> None:
        self.nodes: list[Node] = []
        self._known: dict[tuple[str, int, tuple[Node, ...], int], Node] = {}

    def source(self, op: str, width: int, value: int = 0) -> Node:
        self.nodes.append(Node(op, width, (), value))
        return self.nodes[-1]

    def const(self, value: int, width: int) -> Node:
        return self.make("const", width, value=value & ((1 << width) - 1))

    def make(self, op: str, width: int, *args: Node, value: int = 0) -> Node:
        key = (op, width, args, value)
        node = self._known.get(key)
        if node is None:
            fresh = Node(*key)
            node = self._known[key] = (self._fold(fresh) if args else None) or fresh
            if node is fresh:
                self.nodes.append(node)
        return node

    def apply(self, op: str, *args: Node) -> Node:
        return self.make(op, args[-1 if op == "mux" else 0].width, *args)

    def invert(self, node: Node) -> Node:
        return self.apply("not", node)

    def equals(self, node: Node, value: int) -> Node:
        return self.make("eq", 1, node, self.const(value, node.width))

    def slice(self, node: Node, low: int, width: int) -> Node:
        return node if width == node.width else self.make("slice", width, node, value=low)

    def extend(self, node: Node, width: int, signed: bool = False) -> Node:
        if width <= node.width:
            return node
        if signed:
            return self.make("sext", width, node)
        return self.cat([node, self.const(0, width - node.width)])

    def cat(self, parts: Iterable[Node]) -> Node:
        merged: list[Node] = []
        for part in parts:
            if merged and part.op == merged[-1].op == "const":
                low = merged.pop()
                part = self.const(part.value << low.width | low.value, low.width + part.width)
            if part.width:
                merged.append(part)
        if len(merged) < 2:
            return merged[0] if merged else self.const(0, 0)
        return self.make("cat", sum(part.width for part in merged), *merged)

    def floor_divide(self, a: Node, b: Node, remainder: bool) -> Node:
        def negate_if(condition: Node, node: Node) -> Node:
            negated = self.apply("sub", self.const(0, node.width), node)
            return self.apply("mux", condition, negated, node)

        sign_a, sign_b = (self.slice(node, node.width - 1, 1) for node in (a, b))
        a, b, differ = negate_if(sign_a, a), negate_if(sign_b, b), self.apply("xor", sign_a, sign_b)
        rest = self.apply("urem", a, b)
        rounds = self.apply("and", differ, self.invert(self.equals(rest, 0)))
        if remainder:
            return negate_if(sign_b, self.apply("mux", rounds, self.apply("sub", b, rest), rest))
        quotient = self.apply("add", self.apply("udiv", a, b), self.extend(rounds, a.width))
        return negate_if(differ, quotient)

    def _fold(self, node: Node) -> Node | None:
        op, width, args = node.op, node.width, node.args
        if op == "read":
            return None
        known = [arg.value if arg.op == "const" else None for arg in args]
        if width == 0 or None not in known:
            return self.const(evaluate(node, [arg.value for arg in args]), width)
        first, last = args[0], args[-1]
        ones = (1 << last.width) - 1
        match op:
            case "not" if first.op == "not":
                return first.args[0]
            case "slice" if first.op == "slice":
                return self.slice(first.args[0], first.value + node.value, width)
            case "slice" if first.op == "cat":
                parts, low = [], node.value
                for part in first.args:
                    start, end = max(low, 0), min(low + width, part.width)
                    if start < end:
                        parts.append(self.slice(part, start, end - start))
                    low -= part.width
                return self.cat(parts)
            case "mux" if known[0] is not None or args[1] is last:
                return args[1] if known[0] else last
            case "mux" if width == 1 and None not in known[1:]:
                return first if known[1] else self.invert(first)
            case "and" | "or" | "xor" | "add" | "mul" | "smul" | "eq" if known[0] is not None:
                return self.make(op, width, last, first)
            case "and" | "or" if first is last:
                return first
            case "xor" | "sub" | "eq" | "ult" | "slt" if first is last:
                return self.const(op == "eq", width)
            case "and" | "or" if known[1] in (0, ones):
                return first if (known[1] == 0) == (op == "or") else last
            case "xor" | "add" | "sub" if known[1] == 0:
                return first
            case "mul" | "smul" | "udiv" | "urem" if known[1] == 0:
                return last
            case "shl" | "lshr" | "ashr" | "udiv" | "urem" if known[0] == 0:
                return first
            case "eq" if ones == 1 and known[1] is not None:
                return first if known[1] else self.invert(first)
            case "eq" if first.op == "cat" and known[1] is not None:
                top = first.args[-1]
                if top.op == "const" and top.value != known[1] >> first.width - top.width:
                    return self.const(0, 1)
            case "ult" if known[1] == 0 or known[0] == ones:
                return self.const(0, 1)
            case "shl" if known[1] is not None:
                shift = min(known[1], width)
                return self.cat([self.const(0, shift), self.slice(first, 0, width - shift)])
            case "lshr" | "ashr" if known[1] is not None:
                shift = min(known[1], width - (op == "ashr"))
                return self.extend(self.slice(first, shift, width - shift), width, op == "ashr")
        return None
