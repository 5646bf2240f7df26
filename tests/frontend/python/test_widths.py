import pytest

from hlsgen.errors import Failure
from hlsgen.frontend.python import PythonSource
from hlsgen.ir import operations as ir
from hlsgen.language import Array, UInt, f32, i16, i32, kernel, u8, u32, u64
from tests.frontend.python.harness import checked, nodes


def widths(f, *operations):
    found = [node for node in nodes(f) if getattr(node, "operation", None) in operations]
    return [node.inputs[0].width for node in found]


def notes(f):
    return [note.split(": ", 1)[1] for note in PythonSource(f).translate().notes]


def test_only_the_bits_that_matter_are_computed():
    @kernel
    def f(a: i32, b: i32, c: i16, d: u8) -> tuple[i32, i32, i32, i32]:
        return a * b, a * b >> 16, c * d, d // 3

    assert widths(f, ir.MUL, ir.UDIV) == [32, 48, 24, 8]


def test_a_counter_is_as_wide_as_its_bounds():
    @kernel
    def f(a: Array[u8, 100], n: i16) -> None:
        for i in range(100):
            a[i] = 0
        for i in range(n):
            a[i] = 1

    assert widths(f, ir.ADD) == [7, 16]
    assert widths(f, ir.ULT, ir.SLT) == [7, 16, 16]
    assert widths(f, *ir.RESIZES) == [7]


def test_values_that_grow_but_are_bounded_or_wrapped_need_no_note():
    @kernel
    def f(a: Array[u32, 8], n: u8) -> tuple[u32, bool, bool, UInt[100]]:
        digest = residue = history = k = 0
        for item in a:
            digest = digest * 1_000_003 + item
            residue = (residue * 10 + item) % 997
            history = (history << 1 | item & 1) & (2**90 - 1)
            a[k] = 1 << n
            k += 1  # noqa: SIM113
        return digest, residue > 5, history > 5, 1 << n

    assert notes(f) == []
    assert checked(f)([2**32 - 1] * 8, 99)[3] == 2**99


def test_an_unbounded_variable_has_64_bits_and_overflow_is_reported():
    @kernel
    def f(n: u8) -> u8:
        power = 1
        for _ in range(n):
            power *= -2
        return power % 7

    assert notes(f) == ["`power` has no bound, so the circuit gives it 64 signed bits"]
    assert widths(f, ir.MUL) == [64]
    assert checked(f)(63) == (-2) ** 63 % 7
    with pytest.raises(Failure, match=r"`power` overflows.*\n.*power \*= -2"):
        checked(f)(64)
    assert f(64) == 2**64 % 7


def test_unbounded_shifts_and_conversions():
    @kernel
    def f(n: u32, x: f32) -> tuple[u8, bool]:
        return (1 << n) % 7, int(x) > 0

    assert [note.split("`")[1] for note in notes(f)] == ["1 << n", "int(x)"]
    assert checked(f)(62, -(2.0**63)) == (4, False)
    with pytest.raises(Failure, match="`1 << n` overflows"):
        checked(f)(63, 0)
    with pytest.raises(Failure, match=r"`int\(x\)` overflows"):
        checked(f)(0, 2.0**63)


def test_each_copy_of_a_helper_has_its_own_widths():
    def power_of_three(n):
        value = 1
        for _ in range(n):
            value *= 3
        return value

    @kernel
    def f(wrapped: u8, compared: u8) -> tuple[u64, bool]:
        low = power_of_three(wrapped)
        return low, power_of_three(compared) > 100

    assert checked(f)(200, 5) == (3**200 % 2**64, True)
    with pytest.raises(Failure, match="`value` overflows"):
        checked(f)(5, 200)
