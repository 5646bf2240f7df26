"""Calls of external functions in the software run: what the child reports, and the parent's part.

A function with a body runs that, and its hardware is checked against it. For one without, the
hardware gives the result, and is checked against itself.
"""

from collections import defaultdict
from collections.abc import Sequence

from hlsgen.errors import Location
from hlsgen.frontend.c.llvm.syntax import Instruction, Operand
from hlsgen.frontend.c.llvm.types import Type, integer
from hlsgen.frontend.c.native.records import Site
from hlsgen.frontend.c.native.writer import Writer, runtime_call
from hlsgen.frontend.externals import Checked, Use

_WORDS = "@hlsgen.item"


def use_external(w: Writer, call: Instruction, site: int, has_model: bool) -> None:
    """Reports its operands, and any model's result, as words of 64 bits."""
    values = [(operand.type, operand.text) for operand in call.operands]
    if has_model:
        w.lines.append(call.line)
        values.append((call.type, call.name))
    for number, (type_, text) in enumerate(values):
        bits = w.let(f"bitcast {type_} {text} to i{type_.width}")
        word = w.wide(Operand(integer(type_.width), text=bits))
        w.lines.append(f"store {word}, ptr getelementptr (i64, ptr {_WORDS}, i64 {number})")
    arguments = site, len(values), f"ptr {_WORDS}"
    if has_model:
        w.call("modelled", *arguments)
    else:
        word = w.let(runtime_call("i64", "unmodelled", *arguments))
        w.lines.append(f"{call.name} = bitcast {_cut(w, word, call.type)} to {call.type}")


def _cut(w: Writer, word: str, type_: Type) -> str:
    bits = word if type_.width == 64 else w.let(f"trunc i64 {word} to i{type_.width}")
    return f"i{type_.width} {bits}"


class ExternalCalls:
    """For one call of the kernel, with its repeats."""

    def __init__(self, sites: Sequence[Site], max_cycles: int) -> None:
        self._sites, self._max_cycles = sites, max_cycles
        self._results: dict[tuple[Checked, int], int] = {}
        """A repeat of the call must get the same: what varies is excused as uninitialised."""

    def check(self, calls: Sequence[Sequence[int]]) -> None:
        """Each is its site, its operands and its result."""
        uses: dict[tuple[Checked, bool], dict[Use, Location | None]] = defaultdict(dict)
        for number, *operands, result in calls:
            site = self._sites[number]
            assert site.operator
            use = Use(site.operator.external.packed(operands), result)
            uses[site.operator, site.has_model].setdefault(use, site.location)
        for (checked, has_model), its_uses in uses.items():
            checked.check(its_uses, self._max_cycles, has_model)

    def result(self, number: int, operands: Sequence[int]) -> int:
        site = self._sites[number]
        assert site.operator
        checked, packed = key = site.operator, site.operator.external.packed(operands)
        if key not in self._results:
            self._results[key] = checked.result_for(packed, site.location, self._max_cycles)
        return self._results[key]
