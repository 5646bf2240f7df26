"""Whole random cases in Python: a kernel, its options and its calls."""

import math

from hypothesis import strategies as st

from tests.fuzz.cases import PythonCase
from tests.fuzz.dice import Dice
from tests.fuzz.options import draw_options
from tests.fuzz.statements import MOST_TRIPS, Statements, indented
from tests.fuzz.values import Array, Bounded, Scalar, Scope, Variable, integer_type

_SIZES = {2: 12, 3: 12, 4: 9, 6: 3, 9: 1}
_SHAPES = [(16,), (10,), (16,), (12,), (8,), (16,), (4,), (32,), (3, 10), (8, 8)]


@st.composite
def python_cases(draw):
    return python_case(Dice(lambda count: draw(st.integers(0, count - 1))))


def python_case(dice):
    return _Kernel(dice).case()


class _Kernel:
    def __init__(self, dice):
        self.dice = dice
        self.real = Scalar("f", dice.pick([32, 32, 32, 64])) if dice.chance(7) else None
        self.parameters, self.tables = [], []
        self.arguments = []
        """Each gives the text of a parameter's argument, anew for each call."""
        self.options = draw_options(dice, {"port": 19, "ram": 10, "axi": 1})
        decoupled = "decouple-state" not in self.options.get("disable", ())
        self.writer = Statements(dice, dice.weighted(_SIZES), loads_overlap=decoupled)

    def case(self):
        dice, writer = self.dice, self.writer
        types = [integer_type(dice) for _ in range(dice.between(1, 2))]
        types += [self.real] if self.real else []
        variables = tuple(Variable(f"v{n}", scalar) for n, scalar in enumerate(types))
        leave = f"return {', '.join(x.name for x in variables)},"
        scope = Scope(variables, counts=self._counts(), arrays=self._arrays(), exits=(leave,))
        writer.lasting = [array for array in scope.arrays if array not in writer.twins]
        for variable in variables:
            self._variable(variable)
        self._streams()
        body = []
        while writer.budget > 0:
            body += writer.statement(scope)
        results = ", ".join(map(str, types))
        lines = [*self.tables, *writer.helpers, "@kernel"]
        lines += [f"def fuzzed({', '.join(self.parameters)}) -> tuple[{results}]:"]
        lines += indented([*writer.declarations, *body, leave])
        calls = [[make() for make in self.arguments] for _ in range(dice.pick([2, 3, 3]))]
        return PythonCase("\n".join(lines), self.options, calls, shares=dice.chance(60))

    def _parameter(self, name, annotation, make):
        self.parameters.append(f"{name}: {annotation}")
        self.arguments.append(make)

    def _variable(self, variable):
        name, scalar = variable.name, variable.type
        if self.dice.chance(65):
            self._parameter(name, scalar, lambda: repr(scalar.sample(self.dice)))
        else:
            self.writer.declarations.append(f"{name}: {scalar} = {self.dice.pick([0, 1, -1, 77])}")

    def _counts(self):
        dice = self.dice
        scalar = dice.pick(["u8", "i32", "UInt[4]", "i8", "u32", "i64"])
        low = -2 if scalar[0] == "i" else 0
        high = dice.pick([MOST_TRIPS, MOST_TRIPS - 1, 5])
        choices = [high, high, high - 1, 4, 3, 2, 1, 0, low]
        self._parameter("n", scalar, lambda: str(dice.pick(choices)))
        counts = [Bounded("n", low, high)]
        if dice.chance(40):
            self._parameter("m", dice.pick(["u8", "i16", "UInt[2]"]), lambda: str(dice.below(4)))
            counts.append(Bounded("m", 0, 3))
        return tuple(counts)

    def _data(self, array, extra=0):
        dice, count = self.dice, math.prod(array.shape) + extra
        if array.below:
            spread = dice.pick([array.below, array.below, 2])
            items = [dice.below(spread) for _ in range(count)]
        else:
            # Hypothesis limits the draws of one case, so they are not spent on every element.
            filler = Dice.seeded(dice.below(1 << 16))
            items = [array.type.sample(filler) for _ in range(count)]
        shaping = f".reshape{array.shape}" if array.shape[1:] else ""
        return f"np.array({items}, {array.type.dtype}){shaping}"

    def _port(self, array, make=None):
        sizes = [str(size) for size in array.shape]
        if self.dice.chance(40):
            sizes = ["None", *sizes[1:]] if sizes[1:] else []
            if self.dice.chance(30) and not make:
                self.options.setdefault("depth", {})[array.name] = math.prod(array.shape)
        annotation = f"Array[{', '.join([str(array.type), *sizes])}]"
        self._parameter(array.name, annotation, make or (lambda: self._data(array)))
        return array

    def _arrays(self):
        dice = self.dice
        first = Array("a", self.real or integer_type(dice), dice.pick(_SHAPES))
        second = Array("b", first.type, first.shape)
        match dice.weighted({"one": 8, "two": 5, "twins": 2, "aliased": 2, "local twins": 1}):
            case "two":
                second = Array("b", integer_type(dice), dice.pick(_SHAPES), dice.chance(40))
                arrays = [self._port(first), self._port(second)]
            case "twins":
                self.writer.twins = self._port(first), self._port(second)
                arrays = [first, second]
            case "aliased" if first.type.width <= 64 and not first.shape[1:]:
                arrays = self._aliased(first, second)
            case "local twins":
                twins = self.writer.twins = [Array(name, first.type, (8,)) for name in "bc"]
                self.writer.declarations += [f"{x.name} = zeros({x.type}, 8)" for x in twins]
                arrays = [self._port(first), *twins]
            case _:
                arrays = [self._port(first)]
        if dice.chance(50):
            scalar = dice.pick([Scalar("u", 8), Scalar("i", 32), Scalar("u", 3)])
            below = min(8, first.shape[-1])
            arrays.append(self._port(Array("index", scalar, (10,), False, below)))
        if dice.chance(20):
            table = Array("TABLE", integer_type(dice), (dice.pick([4, 8, 11]),), writable=False)
            items = [int(table.type.sample(dice)) for _ in range(table.shape[0])]
            self.tables += [f"TABLE = {items}", ""]
            arrays.append(table)
        return tuple(arrays)

    def _aliased(self, first, second):
        """Two windows on one buffer, which coincide, overlap or lie apart."""
        dice, (size,) = self.dice, first.shape
        self.options["may_alias"] = [["a", "b"]]
        if self.options.get("memory") == "ram":
            del self.options["memory"]

        def window(buffer):
            start = dice.pick([0, 0, 1, 1, 2, 3, size])
            return f"{buffer}[{start}:{start + size}]"

        return [
            self._port(first, lambda: window(f"(buffer := {self._data(first, size)})")),
            self._port(second, lambda: window("buffer")),
        ]

    def _streams(self):
        dice, writer = self.dice, self.writer
        if self.options.get("memory") == "axi" or not dice.chance(12):
            return
        if dice.chance(70):
            source = writer.input = Variable("source", integer_type(dice))

            def items():
                filler = Dice.seeded(dice.below(1 << 16))
                return str([source.type.sample(filler) for _ in range(writer.items_read + 1)])

            self._parameter("source", f"InStream[{source.type}]", items)
        if not writer.input or dice.chance(60):
            writer.output = Variable("sink", integer_type(dice))
            self._parameter("sink", f"OutStream[{writer.output.type}]", lambda: "[]")
