"""Random expressions that software never faults on."""

from tests.fuzz.values import Bounded, integer_type

_CONSTANTS = [1, 0, 2, 3, -1, 4, 5, 7, 8, -3, 10, 15, 16, 31, 100, 127, 128, 255, 256, -128]
_LARGE = [0xFFFF, 0x8000, 0x7FFFFFFF, -(1 << 31), 0x9E3779B1, 1 << 32, (1 << 64) - 1]
_COMPARISONS = ["<", ">", "==", "!=", "<=", ">="]


class Expressions:
    def __init__(self, dice):
        self.dice = dice

    def of_type(self, scope, scalar, depth):
        return (self.real if scalar.is_float else self.integer)(scope, depth)

    def constant(self):
        return str(self.dice.pick(_LARGE if self.dice.chance(8) else _CONSTANTS))

    def leaf(self, scope, floating=False):
        dice = self.dice
        names = [x.name for x in scope.variables + scope.values if x.type.is_float == floating]
        arrays = [x for x in scope.arrays if x.type.is_float == floating]
        small = [] if floating else [x.text for x in scope.counters + scope.counts]
        weights = {"name": 5 * bool(names), "load": 4 * bool(arrays), "small": 2 * bool(small)}
        match dice.weighted(weights | {"constant": 1}):
            case "name":
                return dice.pick(names)
            case "load":
                return self.element(scope, dice.pick(arrays))
            case "small":
                return dice.pick(small)
        return f"f32({dice.pick([1.5, 0.0, -2.0, 0.1])})" if floating else self.constant()

    def integer(self, scope, depth):
        dice = self.dice
        if depth <= 0 or dice.chance(15):
            return self.leaf(scope)
        floats = any(x.type.is_float for x in scope.variables)
        weights = {"sum": 12, "bits": 6, "constant": 8, "product": 2, "shift": 4, "divide": 3}
        weights |= {"cast": 3, "unary": 2, "choice": 3, "test": 1, "chain": 2, "float": 2 * floats}
        kind = dice.weighted(weights)
        if kind == "test":
            return f"({self.condition(scope, depth - 1)})"
        if kind == "float":
            real = self.leaf(scope, floating=True)
            return f"({dice.pick(['i32', 'u8', 'i16'])}({real}) if abs({real}) < 1e6 else 0)"
        left = self.integer(scope, depth - 1)
        match kind:
            case "sum":
                return f"({left} {dice.pick('++-')} {self.integer(scope, depth - 1)})"
            case "bits":
                return f"({left} {dice.pick('^&|')} {self.integer(scope, depth - 1)})"
            case "constant":
                return f"({left} {dice.pick('+-**&|^')} {self.constant()})"
            case "product":
                return f"({left} * {self.leaf(scope)})"
            case "shift":
                count = dice.pick([1, 2, 3, 7, 8, 15, 31, 33])
                if dice.chance(35):
                    count = f"({self.leaf(scope)} & {dice.pick([3, 7, 31, 63])})"
                return f"({left} {dice.pick(['>>', '>>', '<<'])} {count})"
            case "divide":
                return self._division(scope, left)
            case "cast":
                return f"{integer_type(dice)}({left})"
            case "unary":
                return f"{dice.pick(['-', '~', 'abs'])}({left})"
            case "chain":
                operands = [left, *(self.leaf(scope) for _ in range(dice.between(2, 3)))]
                return "(" + f" {dice.pick('+++^|')} ".join(operands) + ")"
        right = self.integer(scope, depth - 1)
        if dice.chance(40):
            return f"{dice.pick(['min', 'max'])}({left}, {right})"
        if dice.chance(15):
            return f"({left} {dice.pick(['or', 'and'])} {right})"
        return f"({left} if {self.condition(scope, depth - 1)} else {right})"

    def _division(self, scope, left):
        """Wide dividers take long to build, so most operands are narrowed first."""
        dice = self.dice
        narrow = dice.pick(["i8", "u8", "i8", "Int[5]", "i16", "u16"])
        if dice.chance(65):
            right = dice.pick([2, 4, 8, 3, 7, 10, 16, -1, -2, -5, 1, 255])
            cast = dice.pick([narrow, "i32", "u32", ""])
        else:
            right = f"({narrow}({self.leaf(scope)}) {dice.pick(['| 1', 'or 3'])})"
            cast = dice.weighted({narrow: 12, "i32": 2, "": 1})
        return f"({cast}({left}) {dice.pick(['//', '%'])} {right})"

    def real(self, scope, depth):
        dice = self.dice
        if depth <= 0 or dice.chance(25):
            return self.leaf(scope, floating=True)
        weights = {"+": 4, "-": 2, "*": 3, "/": 1, "unary": 3, "convert": 2, "choice": 3}
        kind = dice.weighted(weights | {"constant": 3, "norm": 2, "scale": 1})
        if kind == "convert":
            return f"f32({dice.pick(['i8', 'u16', 'i32'])}({self.integer(scope, depth - 1)}))"
        left = self.real(scope, depth - 1)
        if kind == "unary":
            return f"{dice.pick(['-', 'abs', '-', 'abs', 'f32', 'math.sqrt'])}({left})"
        if kind == "constant":
            return f"({left} {dice.pick('*+-/')} {dice.pick([2.0, 1.0, 0.0, -0.0, -1, 0.5, 0.1])})"
        if kind == "scale":
            return f"({left} * f32({dice.pick(['i8', 'u8', 'i32'])}({self.leaf(scope)})))"
        right = self.leaf(scope, floating=True)
        if kind == "norm":
            return f"(abs({left}) + {right} * {right})"
        if kind == "choice":
            return f"{dice.pick(['min', 'max'])}({left}, {right})"
        return f"({left} {kind} {right})"

    def condition(self, scope, depth):
        dice = self.dice
        floats = any(x.type.is_float for x in scope.variables)
        weights = {"compare": 6, "bit": 3, "counter": 3 * bool(scope.counters), "float": 2 * floats}
        comparison = dice.pick(_COMPARISONS)
        match dice.weighted(weights | {"logic": 3 * (depth > 0), "between": 1}):
            case "compare":
                right = self.leaf(scope) if dice.chance(60) else dice.pick(_CONSTANTS)
                return f"{self.integer(scope, depth)} {comparison} {right}"
            case "bit":
                return f"{self.leaf(scope)} & {dice.pick([1, 2, 3, 4])} {dice.pick(['!=', '=='])} 0"
            case "counter":
                counter = dice.pick(scope.counters)
                edge = dice.between(counter.low - 1, counter.high + 1)
                return f"{counter.text} {comparison} {edge}"
            case "float":
                return f"{self.leaf(scope, True)} {comparison} {self.leaf(scope, True)}"
            case "between":
                return f"{dice.pick([0, -3, 2])} <= {self.leaf(scope)} < {dice.pick([5, 100])}"
        left, right = self.condition(scope, depth - 1), self.condition(scope, depth - 1)
        return f"{dice.pick(['', '', 'not '])}({left} {dice.pick(['and', 'or'])} {right})"

    def element(self, scope, array, kind=None):
        indices = [self.index(scope, size, kind) for size in array.shape]
        return f"{array.name}[{self.dice.pick([', ', '][']).join(indices)}]"

    def index(self, scope, size, kind=None):
        """Lies in `0..size-1`."""
        dice = self.dice
        looping = bool(scope.counters)
        weights = {"affine": 14 * looping, "fixed": 3, "wrapping": 3 * looping, "indirect": 3}
        match kind or dice.weighted(weights | {"computed": 2}):
            case "affine" if looping:
                return self._affine(scope, size)
            case "wrapping" if looping:
                return self.wrap(f"{self._linear(scope).text} + {dice.between(-3, 9)}", size)
            case "indirect":
                tables = [x for x in scope.arrays if x.below and x.below <= size]
                if tables:
                    return self.element(scope, dice.pick(tables), "affine")
                integers = [x for x in scope.arrays if not x.type.is_float]
                if integers:
                    return self.wrap(self.element(scope, dice.pick(integers), "affine"), size)
            case "computed":
                return self.wrap(self.integer(scope.but(arrays=()), dice.below(2)), size)
        counts = [shifted(x.text, -x.low) for x in scope.counts if x.high - x.low < size]
        if counts and dice.chance(25):
            return dice.pick(counts)
        return str(dice.below(min(size, dice.pick([2, 3, size]))))

    def wrap(self, text, size):
        bits = size.bit_length() - 1
        if not bits:
            return "0"
        forms = [f"({text}) & {(1 << bits) - 1}", f"UInt[{bits}]({text})"]
        if size == 1 << bits or self.dice.chance(25):
            forms.append(f"{'' if size == 1 << bits else 'i8'}({text}) % {size}")
        return self.dice.pick(forms)

    def _linear(self, scope):
        dice = self.dice
        terms = [scope.counters[-1] if dice.chance(75) else dice.pick(scope.counters)]
        if dice.chance(25):
            terms.append(dice.pick(scope.counters + scope.counts))
        texts, low, high = [], 0, 0
        for term in terms:
            weight = dice.weighted({1: 10, 2: 2, -1: 2, 3: 1, 4: 1})
            texts.append(term.text if weight == 1 else f"{weight} * {term.text}")
            ends = weight * term.low, weight * term.high
            low, high = low + min(ends), high + max(ends)
        return Bounded(" + ".join(texts), low, high)

    def _affine(self, scope, size):
        """Offsets stay close to one another, so that accesses collide."""
        for _ in range(2):
            form = self._linear(scope)
            if (room := size - 1 - form.high + form.low) >= 0:
                return shifted(form.text, self.dice.below(min(room, 2) + 1) - form.low)
        return self.wrap(form.text, size)


def shifted(text, offset):
    return f"{text} {'+' if offset > 0 else '-'} {abs(offset)}" if offset else text
