"""Lets one loop nest follow another through an array, and a loop's stages work on different frames.

Needs state edges, and addresses that are not yet narrowed, and lays the edges anew. The nest ahead
advances a progress counter, and the one behind awaits it, in place of the edge that would hold it
until the first had ended. Counters of this kind are Reed and Kanodia's eventcounts (CACM 1979).

Sound because a counter passes an address only once no access to it is still to come, and passes a
frame only once its iteration has let go of it. Each wait is for something earlier in program order.
"""

from collections import defaultdict
from itertools import count, pairwise
from typing import NamedTuple

from hlsgen.analysis.affine import ZERO, Affine
from hlsgen.analysis.conflicts import Conflict, find_conflicts
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Advance, Await, Effect, Store
from hlsgen.ir.graph import Compute, Constant, Node, Region, Value
from hlsgen.ir.storage import Memory, Ordering
from hlsgen.ir.structure import Loop, captures
from hlsgen.passes.builder import Builder
from hlsgen.passes.decouple_state import order_of
from hlsgen.passes.parallel.editor import Editor
from hlsgen.passes.program import Program

_LEAST_GAIN = 0.2
"""The share of their time that two nests must save. Overlapped, they cannot share units."""
_LEAST_CYCLES = 32
_LAGS = (4, 2)
_WIDEST_COUNTER = 40

_Conflicts = dict[Memory, list[Conflict]]
_Wait = tuple[Effect, Effect, Loop | None]
"""The second waits for the first, unless that ran in an earlier iteration of the loop."""


class _Sweep(NamedTuple):
    """Accesses whose addresses rise with the iterations of `loop`, once `sign` is applied."""

    loop: Loop
    accesses: list[Access]
    sign: int
    forms: list[Affine]
    rising: Affine
    """The part of each form that does so. The rest is bounded, or stands still."""


class _Relay(NamedTuple):
    ahead: _Sweep
    behind: _Sweep
    final: Affine
    """The first address that may still be touched after an iteration ahead."""
    needed: Affine
    """The first that an iteration behind does not touch."""


def overlap(program: Program) -> bool:
    options = program.options
    if "decouple-state" in options.disable or options.ordering == Ordering.IN_ORDER:
        return False
    overlapper = _Overlapper(program)
    overlapper.plan()
    if not overlapper.relieved:
        return False
    order = order_of(program, overlapper.relieved)
    for first, second, fresh_in in overlapper.waits:
        order.add(first, second, fresh_in, None)
    overlapper.editor.finish()
    return order.connect(program.function)


class _Overlapper:
    def __init__(self, program: Program) -> None:
        self._program, self._nesting = program, program.nesting
        self._subscripts, self.editor = program.subscripts, Editor(program)
        self._counters = count()
        self.relieved: set[tuple[Access, Access]] = set()
        self.waits: list[_Wait] = []

    def plan(self) -> None:
        ahead: dict[tuple[Node, Node], _Conflicts] = defaultdict(dict)
        behind: dict[tuple[Loop, Memory], list[Conflict]] = defaultdict(list)
        unknown = set()
        for memory, accesses in self._subscripts.accesses.items():
            if (conflicts := self._conflicts(memory, accesses)) is None:
                unknown.add(memory)
            for conflict in conflicts or ():
                if not (nodes := self._parting(conflict.first, conflict.second)):
                    continue
                loops = self._nesting.context[nodes[0]].loops
                if conflict.direct:
                    ahead[nodes].setdefault(memory, []).append(conflict)
                elif self._nesting.order[nodes[0]] > self._nesting.order[nodes[1]]:
                    behind[loops[-1], memory].append(conflict)
        for (loop, _), conflicts in behind.items():
            self._take_turns(loop, conflicts)
        relays = {
            pair: None if self._is_held_up(*pair, unknown) else self._relays(*pair, by_memory)
            for pair, by_memory in ahead.items()
        }
        for (leader, follower), found in relays.items():
            beside = (x for x, y in relays if y is follower and not relays[x, y])
            cycles = self._program.durations.cycles
            if found and all(
                (x, leader) in ahead or 2 * cycles([x]) < cycles([leader]) for x in beside
            ):
                self._follow_all(leader, follower, found, ahead[leader, follower])

    def _conflicts(self, memory: Memory, accesses: list[Access]) -> list[Conflict] | None:
        homes = {self._nesting.context[x].loops for x in accesses}
        if len(homes) == 1 or not any(isinstance(x, Store) for x in accesses):
            return []
        is_called = (
            memory in self._program.footprints.of_others(self._program.function.body).touched
        )
        if is_called or memory.ordering not in (None, Ordering.IN_ORDER):
            return None
        return find_conflicts(accesses, self._program.dependences, trusting=True)

    def _parting(self, one: Node, other: Node) -> tuple[Node, Node] | None:
        """The two nodes of one region that are or hold them, if either holds a loop."""
        context = self._nesting.context
        first, second = self._nesting.parting(one, other)
        is_beside = context[first].guards == context[second].guards
        is_nested = len(context[first].loops) < max(len(context[x].loops) for x in (one, other))
        return (first, second) if is_beside and is_nested else None

    def _take_turns(self, loop: Loop, conflicts: list[Conflict]) -> None:
        """Lets the first stage be as many iterations ahead of the last as their frames allow."""
        collide, nesting = self._program.dependences.may_collide, self._nesting
        carried = [x for x in conflicts if loop in x.carriers]
        lags = (
            n for n in _LAGS if not any(collide(x.first, x.second, loop, n - 1) for x in carried)
        )
        if not carried or not (lag := next(lags, None)):
            return
        firsts, seconds = (
            dict.fromkeys(side)
            for side in zip(*((x.first, x.second) for x in carried), strict=True)
        )
        stages = [nesting.outermost(x, loop) for x in (*firsts, *seconds)]
        first, last = (choose(stages, key=nesting.order.__getitem__) for choose in (min, max))
        progress, width, editor = next(self._counters), lag.bit_length() + 2, self.editor
        number = editor.number(loop)

        def counted(b: Builder, kind: type[Advance | Await], offset: int) -> Effect:
            value = b.emit(op.ADD, b.resize(number, width), offset)
            b.nodes.append(node := kind(progress, value, loop.location))
            return node

        editor.before[loop].append(reset := Advance(progress, Constant(width, 0), loop.location))
        wait, release = (
            counted(editor.ahead_of(first), Await, 1 - lag),
            counted(editor.behind(last), Advance, 1),
        )
        self.waits += [(reset, wait, None), (wait, release, loop), (release, reset, None)]
        self.waits += [(x, release, loop) for x in firsts] + [(wait, x, loop) for x in seconds]
        self.relieved.update((x.first, x.second) for x in carried)

    def _is_held_up(self, leader: Node, follower: Node, unknown: set[Memory]) -> bool:
        """Whether the follower needs the leader's end anyway."""
        footprints = self._program.footprints
        one, other = (footprints.of_all(Region([x]).walk()) for x in (leader, follower))
        if any(x in unknown for x in one.changed & other.touched | one.touched & other.changed):
            return True
        pending, seen = [*follower.inputs, *captures(Region([follower]))], set[Value]()
        for value in (x for x in pending if x.width and x not in seen):
            seen.add(value)
            if value.node is leader:
                return True
            pending += value.node.inputs if isinstance(value.node, Compute) else ()
        return False

    def _relays(self, leader: Node, follower: Node, groups: _Conflicts) -> list[_Relay] | None:
        relays = []
        for conflicts in groups.values():
            ahead = self._sweep(leader, [x.first for x in conflicts], at_once=True)
            behind = self._sweep(follower, [x.second for x in conflicts], at_once=False)
            if not (ahead and behind and ahead.sign == behind.sign):
                return None
            if not self._gains(leader, follower, behind) or not (ends := self._ends(ahead, behind)):
                return None
            relays.append(_Relay(ahead, behind, *ends))
        return relays

    def _follow_all(
        self, leader: Node, follower: Node, relays: list[_Relay], groups: _Conflicts
    ) -> None:
        for relay in relays:
            self._follow(leader, *relay)
        self.relieved.update(
            (x.first, x.second) for conflicts in groups.values() for x in conflicts
        )
        names = ", ".join(f"`{memory.name}`" for memory in groups)
        text = (
            f"follows the loop on line {leader.location and leader.location.line} through {names}"
        )
        if leader.location == follower.location:
            text = f"the copy and the loop overlap, through {names}"
        self.editor.tell(follower.location, text)

    def _sweep(self, node: Node, accesses: list[Access], at_once: bool) -> _Sweep | None:
        """By the outermost loop within the node that moves them. `at_once`, it is the outermost."""
        subscripts, context = self._subscripts, self._nesting.context
        accesses, depth = list(dict.fromkeys(accesses)), len(context[node].loops)
        forms = [subscripts.of(x) for x in accesses]
        for loop in context[accesses[0]].loops[depth:]:
            if not all(loop in context[x].loops for x in accesses):
                return None
            rising, *others = {self._monotone_part(form, loop) for form in forms}
            if rising.terms or others or at_once:
                sign, *mixed = {1 if x > 0 else -1 for x in rising.terms.values()} or (0,)
                if others or mixed or not sign:
                    return None
                forms = [ZERO.plus(x, sign) for x in forms]
                return _Sweep(loop, accesses, sign, forms, ZERO.plus(rising, sign))
        return None

    def _monotone_part(self, form: Affine, loop: Loop) -> Affine:
        return Affine({x: n for x, n in form.terms.items() if self._subscripts.rises(x, loop)})

    def _gains(self, leader: Node, follower: Node, behind: _Sweep) -> bool:
        durations, spread = self._program.durations, self._subscripts.likely_spread
        first, second = durations.cycles([leader]), durations.cycles([follower])
        around = (None, *self._nesting.context[behind.loop].loops)
        rests = (form.plus(behind.rising, -1).terms.items() for form in behind.forms)
        lead = max(
            spread(Affine({x: n for x, n in rest if self._subscripts.changes_in(x) not in around}))
            for rest in rests
        )
        swept = spread(behind.rising)
        gain = min(first, durations.cycles([behind.loop])) * swept / (swept + lead + 1)
        gain = min(gain, first + second - durations.cycles([leader, follower]))
        return gain >= max(_LEAST_GAIN * (first + second), _LEAST_CYCLES)

    def _ends(self, ahead: _Sweep, behind: _Sweep) -> tuple[Affine, Affine] | None:
        below = self._highest(ahead, [ZERO.plus(x, -1) for x in ahead.forms])
        needed = self._highest(behind, behind.forms)
        stride = self._subscripts.stride(ahead.rising, ahead.loop)
        if below is None or needed is None:
            return None
        ends = ZERO.plus(below, -1).shifted(stride), needed.shifted(1)
        is_narrow = all(
            abs(x) >> _WIDEST_COUNTER == 0 for end in ends for x in self.editor.bounds(end)
        )
        return ends if is_narrow else None

    def _highest(self, sweep: _Sweep, forms: list[Affine]) -> Affine | None:
        """The most that any of them can be in one iteration."""
        loop, highest, first = sweep.loop, None, self._first_of(sweep)
        around = self._nesting.context[loop].loops
        for terms in dict.fromkeys(Affine(x.terms) for x in forms):
            offset = max(x.constant for x in forms if x.terms == terms.terms)
            end = self.editor.highest(terms.shifted(offset), around, first, sweep.rising.terms)
            if end is None:
                return None
            if highest and end.terms != highest.terms:
                return None
            highest = max(end, highest or end, key=lambda x: x.constant)
        return highest

    def _first_of(self, sweep: _Sweep) -> Node:
        first = min(sweep.accesses, key=self._nesting.order.__getitem__)
        return self._nesting.outermost(first, sweep.loop)

    def _follow(
        self, leader: Node, ahead: _Sweep, behind: _Sweep, final: Affine, needed: Affine
    ) -> None:
        editor, progress, place = self.editor, next(self._counters), behind.loop.location
        ends = [x for form in (final, needed) for x in editor.bounds(form)]
        low, high = min(ends) - 1, max(ends)
        width = (high - low).bit_length() + 1
        editor.before[leader].append(reset := Advance(progress, Constant(width, low), place))
        editor.after[leader].append(finish := Advance(progress, Constant(width, high), place))
        b = editor.behind(ahead.loop.body.nodes[-1])
        b.nodes.append(step := Advance(progress, b.resize(editor.emit(b, final), width), place))
        b = editor.ahead_of(self._first_of(behind))
        b.nodes.append(wait := Await(progress, b.resize(editor.emit(b, needed), width), place))
        around = next(reversed(self._nesting.context[leader].loops), None)
        self.waits += [
            (a, c, around)
            for a, c in (*pairwise([reset, step, finish]), (reset, finish), (reset, wait))
        ]
        self.waits += [(finish, reset, None), (wait, reset, None)] if around else []
        self.waits += [(x, step, ahead.loop) for x in ahead.accesses]
        self.waits += [(wait, x, behind.loop) for x in behind.accesses]
