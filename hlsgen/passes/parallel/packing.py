"""Turns accesses to elements into accesses to the wide words that hold them."""

from collections import defaultdict
from functools import partial, reduce
from typing import NamedTuple

from hlsgen.analysis.affine import Affine
from hlsgen.analysis.banking import Banking, padded
from hlsgen.analysis.patterns import shape_of
from hlsgen.analysis.subscripts import Subscripts
from hlsgen.ir import operations as op
from hlsgen.ir.effects import Access, Load, Store
from hlsgen.ir.graph import FALSE, TRUE, Constant, Node, Value
from hlsgen.ir.storage import Memory
from hlsgen.passes.builder import Builder
from hlsgen.passes.parallel.editor import Editor, guarded


class Member(NamedTuple):
    node: Node
    """The access, or the conditional that holds only it."""
    access: Access
    guard: Value


class _Run(NamedTuple):
    """Members at their lanes of some consecutive words, before those slide up by `shift`."""

    address: Value
    words: int
    lanes: dict[int, list[Member]]
    shift: Value | None = None
    """In units of `grain` lanes."""
    grain: int = 1


def _rest(b: Builder, dividend: Value, quotient: Value, divisor: int) -> Value:
    """The remainder, with no second division, and no wider than it is."""
    low_bits = padded(divisor) - 1
    if divisor == padded(divisor):
        return b.emit(op.AND, dividend, low_bits)
    return b.emit(op.AND, b.emit(op.SUB, dividend, b.emit(op.MUL, quotient, divisor)), low_bits)


class Packer:
    def __init__(
        self, editor: Editor, subscripts: Subscripts, memory: Memory, banking: Banking
    ) -> None:
        self._editor, self._subscripts = editor, subscripts
        self._memory, self._banking = memory, banking
        self._lanes, self._size = padded(banking.banks), memory.word_size
        self._bits = 8 * self._size

    def pack(self, group: list[Member]) -> None:
        """They are all loads or all stores, and their addresses differ by constants."""
        editor, writes = self._editor, isinstance(group[0].access, Store)
        b = editor.ahead_of(group[-writes].node)
        for run in self._runs(b, group):
            (self._store if writes else self._load)(b, run)
        editor.removed.update(x for member in group for x in (member.node, member.access))

    def _runs(self, b: Builder, group: list[Member]) -> list[_Run]:
        banking, emit = self._banking, partial(self._editor.emit, b)
        by_offset: dict[int, list[Member]] = defaultdict(list)
        for member in group:
            by_offset[self._subscripts.of(member.access).constant].append(member)
        terms = self._subscripts.of(group[0].access).terms
        shape = shape_of(Affine(terms), by_offset, self._subscripts)
        within = Affine({x: weight for x, weight in terms.items() if weight % banking.period})
        turns = Affine({x: terms[x] // banking.banks for x in terms if x not in within.terms})
        if places := banking.places(shape):
            words: dict[int, dict[int, list[Member]]] = defaultdict(dict)
            for offset, (word, bank) in zip(shape.offsets, places, strict=True):
                words[word][bank] = by_offset[offset]
            return [_Run(emit(turns.plus(within).shifted(x)), 1, words[x]) for x in words]
        runs = []
        for offsets in banking.runs(shape):
            grain = banking.grain(shape) if banking.slides else 1
            start = offsets[0] - offsets[0] % grain
            address, shift = self._locate(b, turns, within.shifted(start), grain)
            lanes = {offset - start: by_offset[offset] for offset in offsets}
            runs.append(_Run(address, banking.spanned(shape, offsets), lanes, shift, grain))
        return runs

    def _locate(self, b: Builder, turns: Affine, within: Affine, grain: int) -> tuple[Value, Value]:
        """The word of an element whose bank is not fixed, and that bank."""
        banking, emit, bits = (
            self._banking,
            partial(self._editor.emit, b),
            self._lanes.bit_length() - 1,
        )
        low, high = self._subscripts.bounds(within)
        if banking.slides:
            place, skipped = emit(within), grain.bit_length() - 1
            word = b.shift(op.ASHR if low < 0 else op.LSHR, place, bits)
            return b.emit(op.ADD, word, emit(turns)), b.field(place, skipped, bits - skipped)
        if low < 0 or high >= (self._memory.depth or 0):
            whole = within.plus(turns, banking.banks)
            turns, place = Affine({}), b.resize(emit(whole), self._memory.address_width + 1)
        else:
            place = b.resize(emit(within), max(high, banking.period).bit_length())
        place = b.resize(place, 64)
        block = b.emit(op.UDIV, place, banking.block)
        turn = b.emit(op.UDIV, block, banking.banks)
        word = b.emit(
            op.ADD, b.emit(op.MUL, turn, banking.block), _rest(b, place, block, banking.block)
        )
        bank = _rest(b, block, turn, banking.banks)
        return b.emit(op.ADD, word, emit(turns)), b.resize(bank, bits)

    def _slid(self, b: Builder, run: _Run, lanes: list[Value]) -> list[Value]:
        """For each of its words, the part of these that falls into it."""
        each = lanes[0].width
        width = each * self._lanes
        whole = b.resize(b.concat(lanes), width * run.words)
        if run.shift:
            distance = b.emit(op.MUL, b.resize(run.shift, width.bit_length()), run.grain * each)
            whole = b.emit(op.SHL, whole, distance)
        return [b.field(whole, word * width, width) for word in range(run.words)]

    def _load(self, b: Builder, run: _Run) -> None:
        words = []
        for number, guard in enumerate(self._guards(b, run)):
            words.append(Value(self._bits * self._lanes))
            load = Load(self._memory, b.emit(op.ADD, run.address, number), words[-1], b.location)
            b.nodes.append(guarded(load, guard))
        value = b.concat(words)
        # The longest step comes first, so that each has fewer lanes to choose for.
        for bit in reversed(range(run.shift.width if run.shift else 0)):
            assert run.shift
            step = run.grain << bit
            kept = (max(run.lanes) + 1 + step - run.grain) * self._bits
            choices = b.field(value, step * self._bits, kept), b.resize(value, kept)
            value = b.emit(op.SELECT, b.field(run.shift, bit, 1), *choices)
        for lane, members in run.lanes.items():
            element = b.field(value, lane * self._bits, self._memory.width)
            self._editor.replaced |= {member.node.output: element for member in members}

    def _guards(self, b: Builder, run: _Run) -> list[Value]:
        """For each word, whether it is wanted. That matters only if it may not exist."""
        if self._memory.tolerates_strays:
            return [TRUE] * run.words
        either = partial(reduce, partial(b.emit, op.OR))
        lanes = [
            either((x.guard for x in run.lanes.get(lane, ())), FALSE)
            for lane in range(max(run.lanes) + 1)
        ]
        if run.words == 1:
            return [either(lanes)]
        guards = [b.emit(op.NE, marks, 0) for marks in self._slid(b, run, lanes)]
        return [TRUE if lanes[min(run.lanes)] == TRUE else guards[0], *guards[1:]]

    def _store(self, b: Builder, run: _Run) -> None:
        stores = {lane: x.access for lane, (x,) in run.lanes.items() if isinstance(x.access, Store)}
        count = max(run.grain, max(stores) + 1) if run.shift else self._lanes
        data: list[Value] = [Constant(self._bits, 0)] * count
        marks: list[Value] = [Constant(self._size, 0)] * count
        for lane, store in stores.items():
            data[lane] = b.resize(store.data, self._bits)
            marks[lane] = b.resize(store.strobe, self._size, signed=True)
        # Copies in every lane cost no logic, where a shift would.
        is_repeated = run.shift and count == run.grain
        words = (
            [b.concat(data * (self._lanes // count))] if is_repeated else self._slid(b, run, data)
        )
        strobes, (first, *others) = self._slid(b, run, marks), stores.values()
        is_whole = not run.shift and len(stores) == self._banking.banks and first.is_whole
        if is_whole and all(store.strobe == first.strobe for store in others):
            strobes = [first.strobe]
        for number, (word, strobe) in enumerate(zip(words, strobes, strict=True)):
            address = b.emit(op.ADD, run.address, number)
            b.nodes.append(Store(self._memory, address, word, strobe, b.location))
