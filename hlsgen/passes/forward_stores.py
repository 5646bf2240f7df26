"""Store forwarding: a load takes what an earlier access left at its address.

Needs memories, and no state edges yet. What only some paths know is forwarded too: the load
becomes a choice between the known value and a load, an idea taken from ScaleHLS. Sound because
addresses count as the same only if their affine forms are, and what is known of a word is dropped
at any store that may touch it.

`dead-stores` is its mirror image. It removes a store that every path overwrites before anything
may read it, and all stores to an on-chip array that nothing reads.
"""

from dataclasses import dataclass

from hlsgen.analysis.affine import Affine
from hlsgen.analysis.dependence import Dependences
from hlsgen.analysis.footprints import Footprints
from hlsgen.analysis.neighbours import Ration
from hlsgen.ir.effects import Access, Get, Load, Poll, Put, Store
from hlsgen.ir.graph import FALSE, TRUE, Node, Region, Undefined, Value
from hlsgen.ir.storage import Memory, Place
from hlsgen.ir.structure import Conditional, Loop, substitute
from hlsgen.ir.subroutines import Invoke, Subroutine
from hlsgen.ir.tasks import task_of
from hlsgen.passes.program import Program

_Word = tuple[Memory, Affine]
_MOST_WORDS = 64
"""How many words are remembered at once, and sources of each; it keeps the pass linear."""


@dataclass(frozen=True)
class _Known:
    value: Value
    valid: Value
    """Whether the path taken did leave `value` there."""
    sources: tuple[Access, ...]
    """The accesses, one on each such path, whose address this is."""


def forward_stores(program: Program) -> bool:
    forwarder = _Forwarder(program.dependences, program.footprints)
    forwarder.region(program.function.body, {})
    substitute(program.function.body, forwarder.replaced)
    return forwarder.changed


class _Forwarder:
    def __init__(self, dependences: Dependences, footprints: Footprints) -> None:
        self.dependences, self.ration, self.footprints = (
            dependences,
            Ration(dependences),
            footprints,
        )
        self.replaced: dict[Value, Value] = {}
        self.changed = False

    def region(self, region: Region, known: dict[_Word, _Known]) -> None:
        nodes: list[Node] = []
        for node in region.nodes:
            if isinstance(node, Access):
                self.ration.meet_access()
            if isinstance(node, Load):
                nodes += self._load(node, known)
                continue
            if isinstance(node, Store):
                self._forget(known, node)
                if node.overwrites:
                    self._learn(known, node, node.data)
            elif task_of(node):
                # The tasks beside it would have to wait for what it learns, and it may never end.
                self._sealed(node.regions[0], known)
            elif isinstance(node, Conditional):
                self._conditional(node, known)
            elif isinstance(node, Loop):
                self.ration.enter_loop()
                self._sealed(node.body, known)
            elif isinstance(node, Invoke):
                self._forget(known, node)
            elif isinstance(node, Subroutine):
                self.region(node.body, {})
            nodes.append(node)
        region.nodes = nodes

    def _sealed(self, region: Region, known: dict[_Word, _Known]) -> None:
        """The region is told what it does not change, and tells nothing to what follows."""
        for node in region.walk():
            if isinstance(node, Store | Invoke):
                self._forget(known, node)
        self.region(region, dict(known))

    def _learn(self, known: dict[_Word, _Known], access: Access, value: Value) -> None:
        known[access.memory, self.dependences.address(access)] = _Known(value, TRUE, (access,))
        if len(known) > _MOST_WORDS:
            del known[next(iter(known))]

    def _forget(self, known: dict[_Word, _Known], writer: Store | Invoke) -> None:
        changed = self.footprints.of(writer).changed
        for word, fact in list(known.items()):
            if word[0] in changed and (
                isinstance(writer, Invoke)
                or any(self.ration.may_collide(source, writer) for source in fact.sources)
            ):
                del known[word]

    def _load(self, load: Load, known: dict[_Word, _Known]) -> list[Node]:
        fact = known.get((load.memory, self.dependences.address(load)))
        if fact is None:
            self._learn(known, load, load.output)
            return [load]
        self.changed = True
        if fact.valid == TRUE:
            self.replaced[load.output] = fact.value
            return []
        again = Load(load.memory, load.address, Value(load.memory.width), load.location)
        choice = Conditional(fact.valid, Region(), Region([again]), load.location)
        self._learn(known, load, choice.add_choice(fact.value, again.output, load.output))
        return [choice]

    def _conditional(self, node: Conditional, known: dict[_Word, _Known]) -> None:
        taken, skipped = dict(known), dict(known)
        self.region(node.if_true, taken)
        self.region(node.if_false, skipped)
        known.clear()
        for word in list(taken | skipped)[-_MOST_WORDS:]:
            unknown = _Known(Undefined(word[0].width), FALSE, ())
            one, other = taken.get(word, unknown), skipped.get(word, unknown)
            if one is other:
                known[word] = one
                continue
            sources = tuple(dict.fromkeys(one.sources + other.sources))
            if len(sources) > _MOST_WORDS:
                continue
            self.changed = True
            always = one.valid == other.valid == TRUE
            known[word] = _Known(
                node.add_choice(one.value, other.value),
                TRUE if always else node.add_choice(one.valid, other.valid),
                sources,
            )


def remove_dead_stores(program: Program) -> bool:
    function = program.function
    reads = [n for n in function.body.walk() if isinstance(n, Access) and not isinstance(n, Store)]
    unread = {m for m in function.memories if m.place is not Place.OUTSIDE}
    unread -= {read.memory for read in reads}
    sweeper = _Sweeper(program, unread)
    sweeper.region(function.body, {})
    return sweeper.changed


_Doomed = dict[_Word, tuple[Store, ...]]
"""The words that every path writes before it reads them, and the stores that do."""


class _Sweeper:
    def __init__(self, program: Program, unread: set[Memory]) -> None:
        self.dependences, self.footprints = program.dependences, program.footprints
        self.ration, self.unread = Ration(self.dependences), unread
        self.changed = False

    def region(self, region: Region, doomed: _Doomed) -> None:
        """Walks backwards."""
        kept: list[Node] = []
        for node in reversed(region.nodes):
            self._revive(doomed, node)
            if isinstance(node, Store):
                word = node.memory, self.dependences.address(node)
                if node.memory in self.unread or word in doomed:
                    self.changed = True
                    continue
                if node.overwrites and len(doomed) < _MOST_WORDS:
                    doomed[word] = (node,)
            elif isinstance(node, Conditional):
                taken, skipped = dict(doomed), dict(doomed)
                self.region(node.if_true, taken)
                self.region(node.if_false, skipped)
                doomed.clear()
                for word in filter(skipped.__contains__, taken):
                    doomed[word] = tuple(dict.fromkeys(taken[word] + skipped[word]))
            elif isinstance(node, Loop):
                self.ration.enter_loop()
                for inner in node.body.walk():
                    self._revive(doomed, inner)
                self.region(node.body, {})
            elif isinstance(node, Subroutine):
                self.region(node.body, {})
            kept.append(node)
        region.nodes = kept[::-1]

    def _revive(self, doomed: _Doomed, node: Node) -> None:
        if isinstance(node, Invoke | Put | Get | Poll):
            touched = self.footprints.of(node).touched
            for word in [word for word in doomed if word[0] in touched]:
                del doomed[word]
        elif isinstance(node, Access) and not isinstance(node, Store):
            self.ration.meet_access()
            for word, stores in list(doomed.items()):
                if word[0] is node.memory and any(self.ration.may_collide(node, x) for x in stores):
                    del doomed[word]
