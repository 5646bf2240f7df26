"""Flattening: a nest becomes one loop, and its conditionals become predicates and selects.

Each iteration of the flat loop is one of the innermost loop. What stands before a loop takes effect
only as that loop begins, and what follows it only as it ends; pure operations simply run every
time. A loop that its guard skips takes one iteration, in which it has no effect.

State tokens stay as values of no bits, so memory order becomes precedence in the schedule.
"""

from collections.abc import Collection
from dataclasses import dataclass, replace

from hlsgen.ir import operations as op
from hlsgen.ir.effects import Announce, Exchange, Load, Store
from hlsgen.ir.graph import FALSE, TOKEN, TRUE, Compute, Constant, Node, Undefined, Value
from hlsgen.ir.lookahead import Guess
from hlsgen.ir.structure import Conditional, Loop
from hlsgen.ir.verifier import Malformed
from hlsgen.scheduling.flat import FlatLoop, Guards, Phi, Tap
from hlsgen.scheduling.nests import Nest


def flatten(nest: Nest, shared: Collection[Compute] = (), forwarded: int = 0) -> FlatLoop:
    """A load that checks an address queue gets the last `forwarded` stores' data from registers."""
    return _Flattener(nest, shared, forwarded).run()


@dataclass(frozen=True)
class _Place:
    """Where in the nest a node stands."""

    live: Value = TRUE
    """The conditionals around it are taken."""
    due: Value = TRUE
    """This flat iteration is the one in which it takes effect."""
    resumes: Value = FALSE
    """It is before an inner loop, which this flat iteration is not the first of."""
    guards: Guards = frozenset()


class _Flattener:
    def __init__(self, nest: Nest, shared: Collection[Compute], forwarded: int) -> None:
        self._nest, self._shared, self._forwarded = nest, shared, forwarded
        self._flat = FlatLoop()
        self._nodes = self._flat.prologue
        self._twins: dict[Value, Value] = {}
        self._computed: dict[tuple[object, ...], Value] = {}
        self._steady: set[Value] = set()
        """What the prologue gives."""
        self._kept: dict[Value, Phi] = {}
        """The outermost loop's variables, by what they are at the end of an iteration."""
        self._stores = [node for node in nest.walk() if isinstance(node, Store)]
        self._announced: dict[int | None, Value] = {}
        self._issued: dict[Store, Tap] = {}
        self._earlier: dict[Store, list[list[Phi]]] = {}
        """For each iteration back: its token, whether it stored, its address, and its data."""

    def run(self) -> FlatLoop:
        flat = self._flat
        flat.repeat = self._sequence(self._nest.nodes, _Place())
        flat.results = [self._twin(value) for value in self._nest.results]
        flat.prune()
        return flat

    def _twin(self, value: Value) -> Value:
        if isinstance(value, Constant):
            return value
        if value not in self._twins:
            node = value.node
            if isinstance(node, Compute) and node.operation in (op.ZEXT, op.SEXT):
                copy = node.duplicate(self._twin)
                self._flat.prologue.append(copy)
                self._twins[value] = copy.output
            else:
                twin = Value(value.width, value.name) if value.width else TOKEN
                self._twins[value] = self._flat.parameters[value] = twin
            self._steady.add(self._twins[value])
        return self._twins[value]

    def _add(self, node: Node) -> Value:
        self._nodes.append(node)
        if self._nodes is self._flat.prologue:
            self._steady.update(node.outputs)
        return node.output

    def _emit(self, operation: op.Operation, *operands: Value) -> Value:
        width = 1 if operation.compares else operands[-1].width
        return self._compute(Compute(operation, operands, Value(width)))

    def _compute(self, node: Compute) -> Value:
        """Arms now run side by side, and may have much in common."""
        key = node.operation, node.output.width, *node.inputs
        if key not in self._computed:
            self._computed[key] = self._add(node)
        return self._computed[key]

    def _phi(self, initial: Value, name: str = "") -> Phi:
        self._flat.phis.append(phi := Phi(initial, name))
        return phi

    def _not(self, bit: Value) -> Value:
        if isinstance(bit, Constant):
            return Constant(1, ~bit.bits)
        return self._emit(op.XOR, bit, TRUE)

    def _and(self, one: Value, other: Value) -> Value:
        return other if one == TRUE else one if other == TRUE else self._emit(op.AND, one, other)

    def _join(self, *tokens: Value) -> Value:
        return self._emit(op.JOIN, *tokens)

    def _select(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        if isinstance(condition, Constant):
            return if_true if condition.bits else if_false
        if not if_true.width:
            return self._join(if_true, if_false)
        if if_true == if_false or isinstance(if_false, Undefined):
            return if_true
        if isinstance(if_true, Undefined):
            return if_false
        return self._emit(op.SELECT, condition, if_true, if_false)

    def _sequence(self, nodes: list[Node], place: _Place) -> Value:
        """Gives whether the loop among them, if there is one, is to go on."""
        stays: Value = FALSE
        for node in nodes:
            if isinstance(node, Loop):
                goes_on = self._loop(node, place)
            elif isinstance(node, Conditional):
                goes_on = self._conditional(node, place)
            else:
                self._simple(node, place)
            if node in self._nest.spine:
                stays, place = goes_on, replace(place, due=self._not(goes_on), resumes=FALSE)
        return stays

    def _simple(self, node: Node, place: _Place) -> None:
        match node:
            case Compute() if node in self._shared:
                operands = [self._twin(value) for value in node.inputs]
                result = Value(node.output.width, node.output.name)
                self._add(Tap(node, place.live, operands, TOKEN, result, place.guards))
                self._twins[node.output] = result
            case Compute():
                self._twins[node.output] = self._compute(node.duplicate(self._twin))
            case Announce():
                self._twins[node.done] = self._announced[node.queue] = self._twin(node.after)
            case Guess():
                self._twins[node.output], verdict = map(self._twin, node.inputs)
                fails = self._and(self._and(place.live, self._twin(node.early)), self._not(verdict))
                self._add(Tap(node, fails, [], TOKEN, None, place.guards))
            case Load() | Exchange():
                self._load(node, place)
            case Store():
                self._store(node, place)
            case _:
                raise Malformed(node, "it cannot be in a static region")

    def _access(self, node: Load | Store | Exchange, place: _Place, tokens: list[Value]) -> Tap:
        *operands, token = map(self._twin, node.inputs)
        result = None if isinstance(node, Store) else Value(node.output.width, node.output.label)
        when = self._and(place.live, place.due)
        if isinstance(node, Store) and node.is_whole:
            when, operands[2] = self._and(when, operands[2]), TRUE
        elif isinstance(node, Store) and not node.is_checked:
            when = self._and(when, self._emit(op.NE, operands[2], Constant(node.strobe.width, 0)))
        self._add(
            tap := Tap(node, when, operands, self._join(token, *tokens), result, place.guards)
        )
        self._twins[node.done] = tap.done
        return tap

    def _load(self, load: Load | Exchange, place: _Place) -> None:
        checks = load.checks if isinstance(load, Load) else ()
        stores = [store for store in self._stores if store.queue in checks]
        tap = self._access(load, place, [self._last_unforwarded(store) for store in stores])
        word = tap.output
        for store in (store for store in stores if store not in self._issued):
            for _, stored, address, data in reversed(self._earlier[store][:-1]):
                same = self._emit(op.EQ, address.output, tap.operands[0])
                word = self._select(self._and(stored.output, same), data.output, word)
        if place.resumes != FALSE:
            kept = self._phi(Undefined(word.width), word.name)
            kept.after = word = self._select(place.resumes, kept.output, word)
        self._twins[load.output] = word

    def _last_unforwarded(self, store: Store) -> Value:
        """The token of the latest execution of the store that the load must wait for."""
        if store in self._issued:
            return self._issued[store].done
        if store not in self._earlier:
            is_alone = all(x is store or x.memory is not store.memory for x in self._stores)
            depth = self._forwarded if is_alone and store.is_whole else 0
            initial = TOKEN, FALSE, Undefined(store.address.width), Undefined(store.data.width)
            self._earlier[store] = [[self._phi(x) for x in initial] for _ in range(depth + 1)]
        return self._earlier[store][-1][0].output

    def _store(self, store: Store, place: _Place) -> None:
        tap = self._access(store, place, [self._announced.get(store.queue, TOKEN)])
        self._issued[store] = tap
        latest = [tap.done, tap.when, *tap.operands[:2]]
        for phis in self._earlier.get(store, ()):
            for phi, value in zip(phis, latest, strict=True):
                phi.after = value
            latest = [phi.output for phi in phis]

    def _conditional(self, node: Conditional, place: _Place) -> Value:
        condition = self._twin(node.condition)
        arms = [(node.if_true, True), (node.if_false, False)]
        # The arm with the loop comes last, so that the other is before it.
        arms.sort(key=lambda arm: any(x in self._nest.spine for x in arm[0].nodes))
        for arm, taken in arms:
            live = self._and(place.live, condition if taken else self._not(condition))
            inner = replace(place, live=live, guards=place.guards | {(node.condition, taken)})
            stays = self._sequence(arm.nodes, inner)
        for if_true, if_false, output in node.choices:
            self._twins[output] = self._choice(condition, self._twin(if_true), self._twin(if_false))
        return stays

    def _choice(self, condition: Value, if_true: Value, if_false: Value) -> Value:
        """A variable that keeps its first value if its loop is skipped needs only an enable."""
        phi = self._kept.get(if_true)
        if phi is None or phi.initial != if_false or not self._nest.is_once:
            return self._select(condition, if_true, if_false)
        phi.after = self._select(condition, if_true, phi.output)
        self._kept[phi.after] = phi
        return phi.after

    def _loop(self, loop: Loop, place: _Place) -> Value:
        is_outermost, self._nodes = self._nodes is self._flat.prologue, self._flat.body
        phis, rewound = [], set()
        for variable in loop.variables:
            initial, name = self._twin(variable.initial), variable.before.name
            # A variable that always begins the same way is set back as its loop ends.
            if isinstance(initial, Constant) or initial in self._steady:
                rewound.add(phi := self._phi(initial, name))
                self._twins[variable.before] = phi.output
            else:
                phi = self._phi(Undefined(initial.width), name)
                self._twins[variable.before] = self._select(place.resumes, phi.output, initial)
            phis.append(phi)

        inner = _Place(place.live, guards=place.guards)
        if resuming := None if loop is self._nest.loops[-1] else self._phi(FALSE, "resumes"):
            inner = replace(inner, due=self._not(resuming.output), resumes=resuming.output)
        pauses = self._sequence(loop.body.nodes, inner)
        if resuming:
            resuming.after = pauses
        ends = self._and(place.live, self._not(pauses))
        self._add(Tap(loop, ends, [], TOKEN, None, place.guards))
        repeat = self._twin(loop.repeat)
        stays = self._and(place.live, self._emit(op.OR, pauses, repeat) if resuming else repeat)

        for phi, variable in zip(phis, loop.variables, strict=True):
            self._twins[variable.output] = after = self._twin(variable.after)
            phi.after = self._select(pauses, self._twins[variable.before], after)
            if is_outermost:
                # As the loop ends, nothing pauses it.
                self._twins[variable.output] = phi.after
                self._kept[phi.after] = phi
            elif phi in rewound:
                phi.after = self._select(stays, phi.after, phi.initial)
        return stays
