"""Random statements, as lines. Every loop ends, and every channel is left empty."""

import itertools

from tests.fuzz.expressions import Expressions, shifted
from tests.fuzz.values import Array, Bounded, Scalar, Scope, Variable, integer_type

MOST_TRIPS = 8
_MOST_RUNS = 48
_DEEPEST = 4


def indented(lines):
    return [f"    {line}" for line in lines or ["pass"]]


class Statements(Expressions):
    """Writes about `budget` statements, and gathers what they need to be declared."""

    def __init__(self, dice, budget, loads_overlap):
        super().__init__(dice)
        self.budget = budget
        self.loads_overlap = loads_overlap
        """Whether two loops that read one array may run at the same time."""
        self.helpers, self.declarations = [], []
        self.lasting = ()
        """The arrays that keep their names through the whole kernel."""
        self.twins = ()
        """Two arrays that may be swapped."""
        self.input = self.output = None
        self.items_read = 0
        self._numbers = itertools.count()

    def fresh(self, prefix):
        return f"{prefix}{next(self._numbers)}"

    def block(self, scope, most=3):
        lines = self.statement(scope)
        for _ in range(self.dice.below(most)):
            if self.budget <= 0:
                break
            if self.dice.chance(15):
                name = self.fresh("t")
                lines.append(f"{name} = {self.integer(scope, 1)}")
                scope = scope.but(values=(*scope.values, *2 * [Variable(name, Scalar("i", 64))]))
            lines += self.statement(scope)
        return lines

    def statement(self, scope):
        self.budget -= 1
        nests = self.budget >= 0 and scope.depth < _DEEPEST
        loops = nests and 2 * scope.runs <= _MOST_RUNS
        looping, main = scope.runs > 1, not scope.in_helper
        stores = any(array.writable for array in scope.arrays)
        weights = {
            self.assignment: 10,
            self.store: 9 * stores,
            self.update: 7 * stores,
            self.overwrite: 2 * stores,
            self.conditional: 8 * nests,
            self.exit: (4 if looping else 1) * bool(scope.exits),
            self.for_loop: (7 if looping else 30) * loops,
            self.while_loop: (3 if looping else 12) * loops,
            self.recurrence: (1 if looping else 10) * loops,
            self.stencil: (2 if looping else 16) * (loops and stores),
            self.scatter: (1 if looping else 9) * (loops and stores),
            self.searches: 26 * (loops and stores and not looping),
            self.channel: (1 if looping else 5) * (loops and main),
            self.scratch: 7 * (nests and main),
            self.call: 3 * (nests and main),
            self.swap: 5 * bool(self.twins and main),
            self.stream: 12 * bool((self.input or self.output) and main),
        }
        return self.dice.weighted(weights)(scope)

    def _depth(self):
        return self.dice.pick([1, 1, 1, 2, 2, 0])

    def _writable(self, scope):
        return self.dice.pick([array for array in scope.arrays if array.writable])

    def _absorb(self, scope, text, scalar):
        """Makes a value matter to the result."""
        fitting = [x for x in scope.variables if x.type.is_float == scalar.is_float]
        name = self.dice.pick(fitting).name
        if scalar.is_float:
            return f"{name} += {text}"
        return self.dice.pick([f"{name} += {text}", f"{name} = ({name} << 1) ^ {text}"])

    def assignment(self, scope):
        dice = self.dice
        target, other = dice.pick(scope.variables), dice.pick(scope.variables)
        value = self.of_type(scope, target.type, self._depth())
        if other != target and other.type.is_float == target.type.is_float and dice.chance(20):
            return [f"{target.name}, {other.name} = {other.name}, {target.name} + {value}"]
        operators = ["+=", "="] if target.type.is_float else ["+=", "=", "+=", "^=", "-=", "="]
        return [f"{target.name} {dice.pick(operators)} {value}"]

    def store(self, scope):
        array = self._writable(scope)
        return [f"{self.element(scope, array)} = {self.of_type(scope, array.type, self._depth())}"]

    def update(self, scope, kind=None):
        dice, array = self.dice, self._writable(scope)
        place = self.element(scope, array, kind or dice.pick([None, None, "fixed", "indirect"]))
        value = self.of_type(scope, array.type, dice.below(2))
        if dice.chance(35):
            return [f"{place} = {self.element(scope, array, kind)} + {value}"]
        return [f"{place} {dice.pick(['+=', '-='])} {value}"]

    def overwrite(self, scope):
        """A store that is dead or forwarded, unless what lies between touches its word."""
        dice, array = self.dice, self._writable(scope)
        place = self.element(scope, array, dice.pick(["affine", "fixed"]))
        first = [f"{place} = {self.of_type(scope, array.type, 0)}"]
        if dice.chance(30):
            first = [f"if {self.condition(scope, 0)}:", *indented(first)]
        other = self.element(scope, array)
        between = [[], [f"{other} = 1"], [self._absorb(scope, other, array.type)]]
        last = [f"{place} = {self.of_type(scope, array.type, 0)}"]
        last.append(self._absorb(scope, place, array.type))
        return [*first, *dice.pick(between), dice.pick(last)]

    def conditional(self, scope):
        lines = [f"if {self.condition(scope, self.dice.below(2))}:"]
        lines += indented(self.block(scope.inside(), 2))
        if self.dice.chance(12):
            lines += [f"elif {self.condition(scope, 0)}:", *indented(self.block(scope.inside(), 1))]
        if self.dice.chance(40):
            lines += ["else:", *indented(self.block(scope.inside(), 2))]
        return lines

    def exit(self, scope):
        last = self.statement(scope.inside(exits=())) if self.dice.chance(25) else []
        return [f"if {self.condition(scope, 0)}:", *indented([*last, self.dice.pick(scope.exits)])]

    def _range(self, scope, name, steady=False):
        """A `range`, its variable and its most trips. A steady one is the same when repeated."""
        dice = self.dice
        most = min(MOST_TRIPS, _MOST_RUNS // scope.runs)
        bounds = [x for x in scope.counts + scope.counters if x.low >= -2 and 0 < x.high <= most]
        weights = {"fixed": 6, "variable": 7 * bool(bounds), "computed": 2 * (not steady)}
        match dice.weighted(weights):
            case "fixed":
                trips = min(most, dice.pick([5, 6, 7, 8, 5, 6, 8, 2, 3, 4, 1, 0]))
                stop = Bounded(str(trips), trips, trips)
            case "variable":
                stop = dice.pick(bounds)
            case _:
                mask = (1 << (most + 1).bit_length() - 1) - 1
                stop = Bounded(f"({self.leaf(scope)} & {mask})", 0, mask)
        trips, last = stop.high, max(stop.high - 1, 0)
        match dice.weighted({"up": 10, "from": 2, "down": 3, "step": 2, "far": 1, "either": 1}):
            case "from":
                start = dice.pick([Bounded("1", 1, 1), Bounded("-2", -2, -2), *bounds])
                counter = Bounded(name, min(start.low, last), last)
                return f"range({start.text}, {stop.text})", counter, trips - min(start.low, 0)
            case "down":
                step = dice.pick([-1, -1, -2, -3])
                return f"range({stop.text} - 1, -1, {step})", Bounded(name, 0, last), trips
            case "step":
                step = dice.pick([2, 3, *(f"({x.text} & 1) + 1" for x in scope.counts)])
                return f"range(0, {stop.text}, {step})", Bounded(name, 0, last), trips
            case "far":
                base = dice.pick([124, 250, -130, 65533, (1 << 31) - 3])
                counter = Bounded(name, base, base + last)
                return f"range({base}, {base} + {stop.text})", counter, trips
            case "either" if scope.counts:
                step = f"1 if {dice.pick(scope.counts).text} & 1 else -1"
                return f"range(2, {stop.text}, {step})", Bounded(name, -1, max(last, 2)), trips + 4
        return f"range({stop.text})", Bounded(name, 0, last), trips

    def _loop_body(self, scope, trips, counter):
        returns = [line for line in scope.exits if line.startswith("return")]
        inner = scope.inside(max(trips, 2), counter, exits=("break", "continue", *returns))
        lines = indented(self.block(inner))
        if self.dice.chance(5):
            lines += ["else:", *indented(self.assignment(scope))]
        return lines

    def for_loop(self, scope):
        dice, name = self.dice, self.fresh("j")
        short = [x for x in scope.arrays if x.shape[0] * scope.runs <= 16 and not x.shape[1:]]
        if short and dice.chance(12):
            array, item = dice.pick(short), self.fresh("t")
            counter = Bounded(name, 0, array.shape[0] - 1)
            header = f"for {name} in range(len({array.name})):"
            if dice.chance(60):
                header = f"for {name}, {item} in enumerate({array.name}):"
                scope = scope.but(values=(*scope.values, Variable(item, array.type)))
                return [header, *indented(self.block(scope.inside(array.shape[0], counter)))]
            return [header, *self._loop_body(scope, array.shape[0], counter)]
        values, counter, trips = self._range(scope, name)
        if dice.chance(10):
            self.budget -= 2
            whole = values.removeprefix("range(").removesuffix(")").isdigit() and trips < 7
            values = f"unroll({values}{'' if whole else dice.pick([', 2', ', 2', ', 3'])})"
        return [f"for {name} in {values}:", *self._loop_body(scope, trips, counter)]

    def while_loop(self, scope):
        """The counter steps first, so that `continue` cannot skip it."""
        dice, name = self.dice, self.fresh("w")
        trips = dice.between(2, min(MOST_TRIPS - 1, _MOST_RUNS // scope.runs))
        kind = dice.pick(["", ": u8", ": i32", ": Int[5]"])
        counter = Bounded(name, 0, trips)
        match dice.below(5):
            case 0:
                start, test, step = 0, f"{name} {dice.pick(['<', '!='])} {trips}", ["+= 1"]
                kind = kind or ": u16"
            case 1:
                start, test, step = trips, f"{name} > 0", ["-= 1"]
                kind = kind or ": i8"
            case 2:
                start, test, step = f"{self.leaf(scope)} & 15", name, [">>= 1"]
                trips, counter = 4, Bounded(name, 0, 7)
            case 3:
                start, kind = dice.below(8), ": UInt[3]"
                step = [f"+= {(stride := dice.pick([1, 3, -1]))}"]
                test, counter = f"{name} != {(start + trips * stride) % 8}", Bounded(name, 0, 7)
            case _:
                start, test, step = 0, "True", ["+= 1", f"if {name} > {trips}:", "    break"]
        if dice.chance(30):
            test += f" and ({self.condition(scope, 0)})"
        header = [f"{name}{kind} = {start}", f"while {test}:"]
        stepping = indented([f"{name} {step[0]}", *step[1:]])
        if dice.chance(60):
            # Only the analysis of ranges can decide this, and it must not be out by one.
            edge = dice.pick([f"> {counter.high}", f">= {counter.high}", f"<= {counter.high}"])
            stepping += indented([self._absorb(scope, f"({name} {edge})", Scalar("b", 1))])
        return [*header, *stepping, *self._loop_body(scope, trips, counter)]

    def recurrence(self, scope):
        """A loop on scalars alone, whose test is no plain count."""
        dice, pure = self.dice, scope.but(arrays=())
        x, y = self.fresh("x"), self.fresh("y")
        kind, test, step = dice.pick(
            [
                ("u8", f"{x} > {dice.below(4)}", f"{x}, {y} = {x} >> 1, {y} + {x}"),
                ("u8", f"{x} != 0", f"{x}, {y} = {x} & {x} - 1, {y} + 1"),
                ("UInt[5]", f"{y} != 0", f"{x}, {y} = {y}, {x} % ({y} or 1)"),
                ("Int[5]", f"{x} < {y}", f"{x}, {y} = {x} + 1, max({y} - 3, -16)"),
                ("UInt[3]", f"{x} != {y}", f"{x}, {y} = {x} + 1, {y} + 2"),
                ("UInt[3]", f"{x} != {y} & 3", f"{x}, {y} = {x} + 1, {y} + 2 * ({x} == 2)"),
            ]
        )
        body = [step, *(self.assignment(pure) if dice.chance(35) else [])]
        lines = [f"{name}: {kind} = {self.leaf(scope)}" for name in (x, y)]
        use = self._absorb(scope, dice.pick([f"{x} + {y}", y]), Scalar("u", 8))
        return [*lines, f"while {test}:", *indented(body), use]

    def _counted(self, scope, steady=False):
        """The header of a loop that is never left early, and the scope inside it."""
        values, counter, trips = self._range(scope, self.fresh("j"), steady)
        return f"for {counter.text} in {values}:", scope.inside(max(trips, 2), counter, exits=())

    def stencil(self, scope):
        dice, target = self.dice, self._writable(scope)
        self.budget -= 1
        header, inner = self._counted(scope)
        alike = [x for x in scope.arrays if x.type.is_float == target.type.is_float]
        source = target if dice.chance(50) else dice.pick(alike)
        counter = inner.counters[-1]
        rows = {x: [self.index(scope, n) for n in x.shape[:-1]] for x in (target, source)}

        def near(array):
            size = array.shape[-1]
            index = shifted(counter.text, dice.below(3) - counter.low)
            if counter.high - counter.low + 2 >= size:
                index = self.wrap(index, size)
            return f"{array.name}[{', '.join([*rows[array], index])}]"

        taps = " + ".join(near(source) for _ in range(dice.pick([2, 2, 3, 1])))
        body = [f"{near(target)} = {taps} + 1"]
        if dice.chance(35):
            other = self.statement(inner)
            body = dice.pick([body + other, other + body])
        return [header, *indented(body)]

    def scatter(self, scope):
        """Updates whose collisions only the circuit can find."""
        header, inner = self._counted(scope)
        body = self.update(inner, "indirect")
        if self.dice.chance(30):
            body = [f"if {self.condition(inner, 0)}:", *indented(body)]
        if self.dice.chance(40):
            body += self.statement(inner)
        return [header, *indented(body)]

    def searches(self, scope):
        """Independent runs of a loop that waits on its own loads, which may be interleaved."""
        dice, target = self.dice, self._writable(scope)
        self.budget -= 2
        header, outer = self._counted(scope)
        tables = [x for x in scope.arrays if not x.type.is_float and not x.shape[1:]]
        tables = [x for x in tables if x != target] or tables
        if not tables:
            return self.assignment(scope)
        table, pure = dice.pick(tables), outer.read_only()
        at, steps = self.fresh("p"), self.fresh("k")
        probe = f"{table.name}[{self.wrap(at, table.shape[0])}]"
        key = f"({outer.counters[-1].text} ^ {self.leaf(pure)})"
        match dice.below(3):
            case 0:
                search = [f"{at}: u8 = {key}", f"{steps}: u8 = 0"]
                search += [f"while {steps} < 5 and {probe} & 3 != 1:", f"    {at} += {probe} | 1"]
                search += [f"    {steps} += 1"]
            case 1:
                search = [f"{at}: u8 = 0", f"{steps}: u8 = {table.shape[0]}"]
                middle = f"({at} + {steps}) >> 1"
                search += [f"while {at} < {steps}:", f"    if {table.name}[{middle}] < {key}:"]
                search += [f"        {at} = ({middle}) + 1", "    else:"]
                search += [f"        {steps} = {middle}"]
            case _:
                own = Variable(at, Scalar("u", 8)), Variable(steps, Scalar("i", 16))
                loop, inner = self._counted(pure.but(variables=own, runs=MOST_TRIPS))
                inner = inner.but(exits=("break",), in_helper=True, depth=_DEEPEST - 1)
                body = [f"{at} += {probe}", *self.statement(inner)]
                search = [f"{at}: u8 = {key}", f"{steps}: i16 = 1", loop, *indented(body)]
        found = f"{at} + {steps}"
        use = f"{self.element(outer, target, 'affine')} = {found}"
        stored = dice.chance(15 if table == target else 60)
        search.append(use if stored else self._absorb(scope, found, Scalar("u", 8)))
        if dice.chance(15):
            search = [f"if {self.condition(pure, 0)}:", *indented(search)]
        return [header, *indented(search)]

    def channel(self, scope):
        """It is deep enough for software's run, unless its sender depends on nothing."""
        dice, name = self.dice, self.fresh("q")
        self.budget -= 1
        header, inner = self._counted(scope, steady=True)
        free = self.loads_overlap and dice.chance(40)
        sender = inner.read_only() if free else inner
        steady = [array for array in sender.arrays if array in self.lasting]
        if steady and dice.chance(55):
            array = dice.pick(steady)
            indices = ", ".join(self.index(sender, size) for size in array.shape)
            send, take, scalar = f"{name}.request({indices})", f"{name}.response()", array.type
            maker = f"Decoupled({array.name}"
        else:
            scalar = integer_type(dice)
            send, take = f"{name}.put({self.integer(sender, 1)})", f"{name}.get()"
            maker = f"Fifo({scalar}"
        sites = 1 + dice.chance(20)
        sends, takes = sites * [send], [self._absorb(scope, take, scalar) for _ in range(sites)]
        if dice.chance(25):
            guard = f"if {self.condition(inner.read_only(), 0)}:"
            sends, takes = [guard, *indented(sends)], [guard, *indented(takes)]
        other = self.statement(inner) if dice.chance(50) else []
        if dice.chance(30):
            depth, lines = sites + dice.below(3), [header, *indented(sends + other + takes)]
        else:
            depth = dice.between(1, 3) if free else sites * inner.runs // scope.runs
            lines = [header, *indented(sends), header, *indented(other + takes)]
        self.declarations.append(f"{name} = {maker}, depth={depth})")
        return lines

    def scratch(self, scope):
        """A local array. With constant indices alone it may become registers."""
        dice, size = self.dice, self.dice.pick([2, 3, 4, 4, 8])
        array = Array(self.fresh("s"), integer_type(dice), (size,))
        lines = [f"{array.name} = zeros({array.type}, {size})"]
        if size <= 4 and dice.chance(50):
            lines = [f"{array.name} = empty({array.type}, {size})"]
            lines += [f"{array.name}[{n}] = {self.leaf(scope)}" for n in range(size)]
        inner = scope.inside()
        if size <= 4 and dice.chance(70):
            words = [Variable(f"{array.name}[{n}]", array.type) for n in range(size)]
            inner = inner.but(variables=(*scope.variables, *words))
            last = dice.pick(words).name
        else:
            inner = inner.but(arrays=(*scope.arrays, array, array))
            lines += self.store(inner.but(arrays=(array,)))
            last = self.element(inner, array)
        return [*lines, *self.block(inner, 2), self._absorb(scope, last, array.type)]

    def call(self, scope):
        dice, name = self.dice, self.fresh("helper")
        own = [Variable(self.fresh("x"), integer_type(dice)) for _ in range(2)]
        parameters, given = [f"{x.name}: {x.type}" for x in own], []
        arrays = [x for x in scope.arrays if not x.type.is_float]
        passed = ()
        if arrays:
            array = dice.pick(arrays)
            row = f"[{self.index(scope, array.shape[0])}]" if array.shape[1:] else ""
            passed = (Array("row", array.type, array.shape[-1:], array.writable),)
            parameters.append("row")
            given.append(array.name + row)
        first, second = (x.name for x in own)
        inner = Scope(tuple(own), arrays=passed, exits=(f"return {first}",), in_helper=True)
        body = self.block(inner.but(runs=2 * scope.runs, depth=scope.depth + 1), 2)
        result = dice.pick(["", f" -> {integer_type(dice)}"])
        self.helpers += [f"def {name}({', '.join(parameters)}){result}:", *indented(body)]
        self.helpers += [f"    return {first} + {second}", ""]
        calls = [
            f"{name}({', '.join([self.leaf(scope), self.leaf(scope), *given])})"
            for _ in range(1 + dice.chance(20))
        ]
        return [self._absorb(scope, call, own[0].type) for call in calls]

    def swap(self, _scope):
        one, other = (array.name for array in self.twins)
        return [f"{one}, {other} = {other}, {one}"]

    def stream(self, scope):
        if self.input and (not self.output or self.dice.chance(50)):
            self.items_read += 2 * scope.runs
            return [self._absorb(scope, f"{self.input.name}.get()", self.input.type)]
        return [f"{self.output.name}.put({self.integer(scope, 1)})"]
