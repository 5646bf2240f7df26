"""What real kernels do, with every part of it drawn at random."""

from dataclasses import replace
from functools import reduce

from tests.fuzz.shapes.formulas import Scope, Term, masked
from tests.fuzz.shapes.loops import LONG, Loops
from tests.fuzz.shapes.tree import (
    I32,
    Assign,
    Binary,
    Break,
    Cast,
    Channel,
    For,
    If,
    Let,
    Print,
    Send,
    Subroutine,
    Take,
    While,
    increase,
    plus,
    walk,
)
from tests.fuzz.values import Scalar


class Idioms(Loops):
    def __init__(self, dice, *, streams, loops_overlap, in_ram, is_fast):
        super().__init__(dice)
        self._streams = streams
        self._loops_overlap = loops_overlap
        """Whether a loop that reads a channel may begin before the one that fills it has ended."""
        self._in_ram = in_ram
        """Only then may a loop over the parameters become a static region."""
        self._is_fast = is_fast
        """Only at a fast clock does the quick float adder save a cycle."""

    def program(self):
        dice = self.dice
        if dice.chance(2):
            self.kernel.body = self.loop(Scope(), self.near(LONG), self.statement)
            return self.kernel
        weights = {
            self.sweep: 34,
            self.stencil: 12,
            self.matrix_product: 4,
            self.histogram: 8,
            self.float_recurrence: 8,
            self.pipeline: 7,
            self.searches: 13,
            self.scalar_loop: 16,
            self.window: 6,
            self.revision: 6,
            self.arithmetic: 8,
        }
        idioms = [dice.weighted(weights) for _ in range(1 + dice.chance(10))]
        # These come beside the others, so that they make no pass rarer.
        saving_area = {
            self.row_by_row: 58 if self._in_ram else 1,
            self.phases: 22 if self._in_ram else 2,
            self.polynomial: 12,
            self.digits: 8,
            self.merging: 14 if self._in_ram else 3,
        }
        if self._is_fast:
            saving_area[self.float_sums] = 35
        for idiom, percent in saving_area.items():
            if dice.chance(percent):
                idioms.insert(dice.below(len(idioms) + 1), idiom)
        for idiom in idioms:
            before = self.kernel.iterations
            statements = idiom(Scope())
            while dice.chance(14) and not any(isinstance(x, Channel) for x in walk(statements)):
                statements = self.called_again(statements, self.kernel.iterations - before)
            self.kernel.body += statements
        if self.kernel.results and dice.chance(12):
            self.kernel.body.append(Print(self.kernel.results[0].variable))
        return self.kernel

    def called_again(self, statements, iterations):
        """Makes them a helper, which is called around other work on the same arrays."""
        dice, call = self.dice, Subroutine(self.name("step", None).name, statements)
        self.kernel.iterations += 4 * iterations
        between = self.statement(Scope())
        if iterations > LONG // 16:
            return [call, *between]
        again = self.sometimes(Scope(), [call], 30) + dice.pick([[], self.statement(Scope())])
        if dice.chance(50):
            counter = self.name("again", None)
            again = [For(counter, 0, "<", dice.pick([2, 3]), 1, again)]
        return [call, *between, *again]

    def absorb(self, value):
        """Makes a value matter to the result."""
        total = self.result()
        if self.dice.chance(25):
            return Assign(total, Binary("^", Binary("*", total, 3), value))
        return increase(total, value)

    def keep(self, scope, value, floating=False):
        if floating or self.dice.chance(60):
            return Assign(self.element(scope, floating, reuse=40), value)
        return self.absorb(value)

    def statement(self, scope):
        dice = self.dice
        value = self.integer(scope, dice.pick([1, 1, 1, 2]))
        if dice.chance(15):
            return [increase(self.element(scope), value, dice.pick("+-^"))]
        return [self.keep(scope, value)]

    def sometimes(self, scope, statements, percent):
        return [If(self.condition(scope), statements)] if self.dice.chance(percent) else statements

    def sweep(self, scope):
        dice, before, after = self.dice, [], []
        if dice.chance(20):
            # A second counter, such as the head of a ring buffer, which wraps as it pleases.
            head = self.name("head", Scalar(dice.pick("iu"), dice.pick([8, 8, 4, 7])))
            before.append(Let(head, dice.pick([0, 5, self.invariant()])))
            after.append(Assign(head, plus(head, dice.pick([1, 1, -1, 3]))))

        def body(inner):
            if before:
                inner = replace(inner, counters=(*inner.counters, Term(head, *head.type.ends)))
            lines = self.sometimes(inner, self.statement(inner), 15)
            match dice.weighted({"done": 14, "more": 4, "either": 1, "leave": 2, "print": 1}):
                case "more":
                    lines += self.sometimes(inner, self.statement(inner), 30)
                case "either":
                    lines = [If(self.condition(inner), lines, self.statement(inner))]
                case "leave":
                    lines.append(If(self.condition(inner), [Break()]))
                case "print":
                    lines.append(Print(self.leaf(inner)))
            return lines + after

        return before + self.nest(scope, dice.weighted({1: 13, 2: 5, 3: 1}), body)

    def stencil(self, scope):
        dice, depth = self.dice, self.dice.pick([1, 1, 2])
        rank = dice.between(1, depth)
        target = self.array(rank=rank)
        source = target if dice.chance(50) else self.array(rank=rank, reuse=0)

        def body(inner):
            *rows, column = (x.shifted(-min(x.low, 0)) for x in inner.counters)

            def near(array):
                moved = column.shifted(dice.below(3))
                if not rows:
                    return self.at(array, moved)
                # Rows are as wide wherever the tap is.
                moved = replace(moved, high=column.high + 2)
                return self.cell(array, rows[0].shifted(dice.pick([0, 0, 1])), moved)

            taps = [near(source) for _ in range(dice.pick([2, 2, 3]))]
            taps += [self.leaf(inner.without_loads())] if dice.chance(50) else []
            total = reduce(lambda x, y: Binary("+", x, y), taps)
            store = [Assign(near(target), Binary(">>", total, 1) if dice.chance(30) else total)]
            return [If(self.bounds_check(inner), store)] if dice.chance(20) else store

        return self.nest(scope, depth, body)

    def matrix_product(self, scope):
        """With one loop around the sum, it is the product of a matrix and a vector."""
        dice, floating = self.dice, self.dice.chance(20)
        left, right, target = (self.array(floating, dice.pick([1, 2]), 10) for _ in range(3))

        def body(outer):
            row, column = (*outer.counters, Term.fixed(0))[:2]
            place = self.cell(target, row, column)
            total = place if dice.chance(40) else self.name("sum", target.type)

            def term(inner):
                k = inner.counters[-1]
                product = Binary("*", self.cell(left, row, k), self.cell(right, k, column))
                return [increase(total, product)]

            loop = self.counted(outer, self.few_trips(), term)
            return loop if total is place else [Let(total, 0), *loop, Assign(place, total)]

        return self.nest(scope, dice.pick([1, 2]), body)

    def histogram(self, scope):
        dice, floating = self.dice, self.dice.chance(8)
        bins, size = self.array(floating), dice.pick([2, 4, 16, 200, 256, 1000])

        def body(inner):
            slot = self.indirect(inner, size)
            name = self.name("bin", self.holder(0, size))
            place = other = self.at(bins, replace(slot, value=name))
            if dice.chance(25):
                other = self.at(bins, self.index(inner))
            weight = (
                self.real_leaf(inner) if floating else 1 if dice.chance(50) else self.leaf(inner)
            )
            place, other = dice.pick([(place, other), (other, place)])
            update = [Assign(place, Binary("+", other, weight))]
            return [Let(name, slot.value), *self.sometimes(inner, update, 25)]

        return self.nest(scope, dice.weighted({1: 6, 2: 1}), body)

    def float_recurrence(self, scope):
        dice = self.dice

        def step(state, inner):
            value = self.real(inner, state)
            return Assign(state, self.real(inner, value) if dice.chance(20) else value)

        def through_memory(inner):
            array, index = self.array(floating=True), self.index(inner)
            value = self.real(inner, self.at(array, index))
            return [Assign(self.at(array, index.shifted(dice.between(1, 2))), value)]

        def for_each_row(outer):
            state = self.name("state", self.float)
            loop = self.counted(outer, self.few_trips(), lambda inner: [step(state, inner)])
            return [Let(state, self.real_leaf(outer)), *loop, self.keep(outer, state, True)]

        def running(inner):
            state = self.result(floating=True)
            kept = [self.keep(inner, self.truncation(state))] if dice.chance(15) else []
            return [step(state, inner), *kept]

        return self.nest(scope, 1, dice.pick([running, running, through_memory, for_each_row]))

    def float_sums(self, scope):
        """One loop or two, so that they may share an adder."""

        def running(inner):
            total = self.result(floating=True)
            return [Assign(total, Binary(self.dice.pick("+-"), total, self.real_leaf(inner)))]

        loops = (
            self.counted(scope, self.few_trips(), running) for _ in range(self.dice.between(1, 2))
        )
        return [statement for loop in loops for statement in loop]

    def pipeline(self, scope):
        """Loops that are joined by a channel. The sender reads an array that nothing else does."""
        dice = self.dice
        header, inner = self.header(scope, self.trips())
        self.kernel.iterations += inner.runs
        source = self.new_array(self.word(), shared=False)
        item, pure = self.name("item", source.type), inner.without_loads()
        channel = Channel(self.fresh("q"), source.type, dice.pick(["fifo", "decoupled"]))
        self.kernel.channels.append(channel)
        sent = self.at(source, self.indirect(inner, 200) if dice.chance(25) else self.index(inner))
        if channel.kind == "decoupled":
            channel.array, (sent,) = source, sent.indices
        elif self._streams and dice.chance(40):
            sent = Take(self._stream("input", inner.runs + 1))
        elif dice.chance(50):
            sent = Binary(dice.pick("+^*"), sent, self.leaf(pure))
        sends, takes = [Send(channel, sent)], [Let(item, Take(channel))]
        used = Binary(dice.pick("+^-"), item, self.leaf(pure)) if dice.chance(50) else item
        if self._streams and dice.chance(35):
            takes.append(Send(self._stream("output"), used))
        else:
            takes.append(self.keep(inner, used))
        if dice.chance(20):
            guard = self.condition(pure)
            sends, takes = [If(guard, sends)], [If(guard, takes)]
        channel.depth = dice.pick([1, 2, 3, 8, 16, 100])
        if dice.chance(20):
            return [replace(header, body=sends + takes)]
        if not self._loops_overlap:
            channel.depth = inner.runs
        return [replace(header, body=sends), replace(header, body=takes)]

    def _stream(self, kind, items=0):
        self.kernel.channels.append(Channel(self.fresh("stream"), self.word(), kind, items))
        return self.kernel.channels[-1]

    def searches(self, scope):
        """Independent runs of a loop that waits on its own loads, which may be interleaved."""
        dice, size = self.dice, self.dice.pick([16, 100, 128, 256, 300])

        def body(outer):
            search = dice.pick([self._bisection, self._chase, self._probing])
            lines, found = search(outer, size)
            self.kernel.iterations += 10 * outer.runs
            return self.sometimes(outer, [*lines, self.keep(outer, found)], 10)

        return self.counted(scope, self.near(dice.pick([16, 16, 32, 128])), body)

    def _bisection(self, scope, size):
        table = self.new_array(self.word(), shared=False)
        low, high, middle = (self.name(x, self.holder(0, size)) for x in ("low", "high", "middle"))
        key = self.name("key", table.type)
        test = Binary(self.dice.pick(["<", "<="]), self.at(table, Term(middle, 0, size - 1)), key)
        body = [Let(middle, Binary(">>", Binary("+", low, high), 1))]
        body.append(If(test, [Assign(low, plus(middle, 1))], [Assign(high, middle)]))
        start = [Let(key, self.leaf(scope)), Let(low, 0), Let(high, size)]
        return [*start, While(Binary("<", low, high), body)], low

    def _chase(self, scope, size):
        links = self.new_array(self.dice.pick([Scalar("u", 16), I32]), below=size, shared=False)
        node = self.name("node", self.holder(0, size))
        follow = Assign(node, self.at(links, Term(node, 0, size - 1)))

        def body(inner):
            done = If(self.condition(inner.without_loads().knowing(node)), [Break()])
            return [follow, done] if self.dice.chance(50) else [follow]

        start = Let(node, masked(self.leaf(scope), size).value)
        return [start, *self.counted(scope, self.few_trips(), body)], node

    def _probing(self, scope, size):
        table = self.new_array(self.word(), shared=False)
        slot, steps = self.name("slot", self.word()), self.name("steps", self.holder(0, 8))
        entry = self.at(table, masked(slot, size))
        test = Binary("!=", Binary("&", entry, 3), self.dice.below(4))
        test = Binary("and", Binary("<", steps, self.dice.between(3, 8)), test)
        body = [increase(slot, self.dice.pick([1, steps, entry])), increase(steps, 1)]
        start = [Let(slot, self.integer(scope.without_loads())), Let(steps, 0)]
        return [*start, While(test, body)], Binary("+", slot, steps)

    def scalar_loop(self, scope):
        """A loop that touches no memory, and whose test is no plain count."""
        dice = self.dice
        scalar = Scalar("u", dice.pick([8, 16, 32, 32, 32, 5]))
        x, y = self.name("x", scalar), self.name("y", scalar)
        rest = [self.absorb(self.integer(Scope(values=(x, y), loads=False), dice.below(2)))]
        self.kernel.iterations += 300
        match dice.below(4):
            case 0:
                test, step = Binary("!=", x, 0), [increase(x, plus(x, -1), "&")]
            case 1:
                test, step = Binary(">", x, dice.below(4)), [increase(x, dice.between(1, 3), ">>")]
            case 2:
                test = Binary("<", x, y)
                step = [increase(x, 1), increase(y, 1, ">>")]
            case _:
                old = self.name("old", scalar)
                test = Binary("!=", y, 0)
                step = [Let(old, y), Assign(y, Binary("%", x, y)), Assign(x, old)]
        start = [Let(each, self.parameter(scalar if dice.chance(85) else I32)) for each in (x, y)]
        return [*start, While(test, rest + step)]

    def merging(self, scope):
        """Compares two heads and copies one, to and fro between two arrays."""
        dice, size = self.dice, self.dice.pick([8, 8, 16, 16, 12])
        arrays = [self.new_array(word, shared=False) for word in 2 * [self.word()]]
        heads = [self.name(x, self.holder(0, 2 * size)) for x in ("left", "right")]
        sides = [self.name(x, I32) for x in ("side", "other", "old")]

        def step(source, target, inner):
            words = [self.at(source, Term(x, 0, size - 1)) for x in heads]
            place = self.at(source if dice.chance(10) else target, inner.counters[-1])
            left, right = (Binary("<", x, size) for x in heads)
            is_less = Binary(dice.pick(["<", "<="]), *words)
            test = Binary("and", left, Binary("or", Binary(">=", heads[1], size), is_less))
            copies = [[Assign(place, x), increase(y, 1)] for x, y in zip(words, heads, strict=True)]
            copies[1] = [If(right, copies[1])] if dice.chance(30) else copies[1]
            return [If(test, *copies)]

        def either_way(inner):
            return [If(Binary("==", sides[0], 3), step(*arrays, inner), step(*arrays[::-1], inner))]

        def one_pass(outer):
            counter = self.name("k", None)
            inner = replace(outer, counters=(*outer.counters, Term(counter, 0, size - 1)))
            self.kernel.iterations += size * outer.runs
            start = [Let(heads[0], dice.below(size + 1)), Let(heads[1], 0)]
            swap = [Let(sides[2], sides[0]), Assign(sides[0], sides[1]), Assign(*sides[1:])]
            return [*start, For(counter, 0, "<", size, 1, either_way(inner)), *swap]

        start = [Let(sides[0], 3), Let(sides[1], dice.pick([3, 4, 4, 4]))]
        return [*start, *self.counted(scope, dice.pick([2, 5]), one_pass)]

    def window(self, scope):
        """A filter on its last few samples, whose short loops unroll into registers."""
        dice, size = self.dice, self.dice.between(2, 4)
        recent = self.new_array(self.word(), place="local", shared=False)
        taps = self.new_array(Scalar("i", 8), place="table", shared=False)

        def each(count, statement):
            tap = Term(self.name("t", None), 0, count - 1)
            return For(tap.value, 0, "<", count, 1, [statement(tap)])

        def body(inner):
            self.kernel.iterations += 2 * size * inner.runs
            total = self.name("sum", self.word())
            if dice.chance(30):
                slot = masked(self.counter(inner).value, size)
                lines = [Assign(self.at(recent, slot), self.leaf(inner))]
            else:
                lines = [
                    each(
                        size - 1,
                        lambda t: Assign(self.at(recent, t), self.at(recent, t.shifted(1))),
                    )
                ]
                lines.append(Assign(self.at(recent, Term.fixed(size - 1)), self.leaf(inner)))

            def weigh(tap):
                return increase(
                    total, Binary(dice.pick("*^"), self.at(recent, tap), self.at(taps, tap))
                )

            return [*lines, Let(total, 0), each(size, weigh), self.keep(inner, total)]

        return self.nest(scope, 1, body)

    def revision(self, scope):
        """An element that is stored, read back and stored again, perhaps with others between."""
        dice = self.dice

        def body(inner):
            place = self.element(inner)
            lines = self.sometimes(inner, [Assign(place, self.leaf(inner))], 20)
            if dice.chance(35):
                lines += self.statement(inner)
            again = increase(place, self.leaf(inner.without_loads()), dice.pick("+^"))
            return lines + self.sometimes(inner, [again], 20)

        return self.nest(scope, 1, body)

    def arithmetic(self, scope):
        """The costly operations. Outside a loop they get units that iterate."""
        dice = self.dice

        def body(inner):
            if dice.chance(50):
                width = 8 if inner.counters else dice.pick([8, 16, 32, 32])
                scalar = Scalar(dice.pick("iu"), width)
                return [self.keep(inner, Cast(scalar, self.quotient(inner, scalar)))]
            value = self.real_leaf(inner)
            if dice.chance(40):
                return [self.keep(inner, self.truncation(value))]
            return [Assign(self.result(floating=True), self.real(inner, value, costly=8))]

        return self.nest(scope, 1, body) if dice.chance(35) else body(scope)

    def _apart(self, scope, scalar):
        """An element of an array that nothing else uses, so that no other loop wants its port."""
        array, column = self.new_array(scalar, shared=False), self.counter(scope, narrowed=False)
        if scope.counters[1:] and self.dice.chance(50):
            return self.cell(array, scope.counters[0], column)
        return self.at(array, self.index(scope))

    def _costly(self):
        """A type, and a function that writes an operation on it which is worth sharing."""
        dice = self.dice
        scalar = self.float if dice.chance(50) else Scalar(dice.pick("iu"), dice.pick([32, 32, 64]))
        operators = dice.pick(["+-", "*", "+-*"]) if scalar.is_float else "*"

        def operate(left, right):
            value = Binary(dice.pick(operators), left, right)
            # The sum keeps a chain of products from being regrouped.
            return value if scalar.is_float else Cast(scalar, plus(value, dice.pick([1, 3, -7])))

        return scalar, operate

    def _total(self, scalar):
        total = self.name("total", scalar)
        self.kernel.results.append(Let(total, self.dice.pick([1, 3])))
        return total

    def row_by_row(self, scope):
        """Loops side by side keep the one around them dynamic, so their invocations may overlap."""
        dice = self.dice
        scalar, operate = self._costly()

        def reduction(outer):
            is_costly = dice.chance(35)
            total = self.name("sum", scalar if is_costly else self.word())
            start = self._apart(outer, total.type) if dice.chance(30) else 1

            def term(inner):
                item, pure = self._apart(inner, total.type), inner.without_loads()
                if is_costly:
                    return [Assign(total, operate(total, item))]
                value = Binary(dice.pick("*^+"), item, self.leaf(pure))
                lines = self.sometimes(pure, [increase(total, value, dice.pick("+^"))], 20)
                leaves = [If(self.condition(pure.knowing(total)), [Break()])]
                return lines + leaves if dice.chance(15) else lines

            loop = self.loop(outer, self.few_trips(), term)
            use = Assign(self._apart(outer, total.type), total)
            if not total.type.is_float and dice.chance(50):
                use = self.absorb(total)
            return [Let(total, start), *loop, use]

        def mapping(outer):
            def copy(inner):
                return [Assign(self._apart(inner, self.word()), self.integer(inner))]

            return self.loop(outer, self.few_trips(), copy)

        def tally(outer):
            def count(inner):
                bins = self.new_array(self.word(), shared=False)
                return [increase(self.at(bins, self.indirect(inner, dice.pick([2, 16]))), 1)]

            return self.counted(outer, self.few_trips(), count)

        def body(outer):
            kinds = reduction, dice.pick([reduction, mapping, mapping, tally])
            first, second = (kind(outer) for kind in kinds[:: dice.pick([1, -1])])
            return first + self.sometimes(outer, second, 15)

        return self.counted(scope, self.near(16), body)

    def phases(self, scope):
        """Loops that need one kind of unit, one after another or in opposite arms."""
        dice = self.dice
        scalar, operate = self._costly()
        words = self.new_array(scalar, shared=False)

        def body(inner):
            place = self.at(words, self.index(inner))
            return [Assign(place, operate(place, self._apart(inner, scalar)))]

        first, second = (self.loop(scope, self.near(16), body) for _ in range(2))
        return [If(self.condition(scope), first, second)] if dice.chance(30) else first + second

    def polynomial(self, scope):
        """A long recurrence leaves its units time for other operations."""
        dice = self.dice
        scalar, operate = self._costly()
        total = self._total(scalar)

        def body(inner):
            item, value = self.name("item", scalar), total
            for _ in range(dice.between(2, 3)):
                value = operate(value, item if dice.chance(60) else self.parameter(scalar))
            lines = [Let(item, self._apart(inner, scalar)), Assign(total, value)]
            for _ in range(dice.between(2, 3)):
                aside = operate(dice.pick([item, total]), self._apart(inner, scalar))
                lines += self.sometimes(inner, [Assign(self._apart(inner, scalar), aside)], 25)
            return lines

        return self.counted(scope, self.near(dice.pick([16, 32])), body)

    def digits(self, scope):
        """A division on the recurrence makes the loop so slow that others may iterate too."""
        dice = self.dice
        scalar = Scalar("u", dice.pick([8, 16]))
        rest = self._total(Scalar("u", dice.pick([16, 32])))

        def body(inner):
            divisor = Binary("|", self._apart(inner, rest.type), 1)
            lines = [Assign(rest, Binary("^", Binary("/", rest, divisor), self.leaf(inner)))]
            for _ in range(dice.between(1, 2)):
                lines.append(self.keep(inner, Cast(scalar, self.quotient(inner, scalar))))
            return lines

        return self.counted(scope, self.near(16), body)
