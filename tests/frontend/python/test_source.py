"""A checked call: what the executor is given, and what is made of its answer."""

import numpy as np
import pytest

from hlsgen.errors import CycleLimit, Mismatch, Refused
from hlsgen.frontend.python import PythonSource
from hlsgen.frontend.structurer import structure
from hlsgen.ir.interpreter import interpret
from hlsgen.language import Array, InStream, Int, OutStream, f32, i32, kernel, u8, u32
from tests.frontend.python.harness import checked


def tampered(f, tamper, *arguments):
    source = PythonSource(f)

    def execute(call):
        results = interpret(structure(source.translate()), call)
        tamper(call, results)
        return results

    return source.call(arguments, {}, execute, 1000)


@kernel
def mark(a: Array[Int[12]], source: InStream[u8], sink: OutStream[u8]) -> i32:
    a[0] = 1
    a[0] = -1  # the last store
    sink.put(source.get())
    if len(a) == 2:
        return -5  # the return
    return 0


def test_the_call_in_bits():
    seen = []
    a = [0, -2]
    assert tampered(mark, lambda call, _: seen.append(call), a, [7, 8], []) == -5
    (call,) = seen
    assert (call.scalars, call.sizes) == ({"a_len": 2}, {"a": 4})
    assert call.streams == {"source": [8], "sink": [7]}
    assert [(x.address, bytes(x.data)) for x in call.memory] == [
        (call.bases["a"], b"\xff\x0f\xfe\x0f")
    ]
    assert a == [-1, -2]


@pytest.mark.parametrize(
    ("tamper", "message"),
    [
        (
            lambda c, r: r.__setitem__(0, 4),
            r"the result is 4 in the circuit, but -5.*\n.*the return",
        ),
        (lambda c, r: c.memory[0].data.__setitem__(0, 0), r"`a\[0\]` is -256.*\n.*the last store"),
        (lambda c, r: c.memory[0].data.__setitem__(1, 255), r"`a\[0\]` is"),
        (lambda c, r: c.memory[0].data.__setitem__(2, 9), r"`a\[1\]` is 9.*\n.*def mark"),
        (lambda c, r: c.streams["sink"].insert(0, 1), "item 0 of `sink` is 1"),
        (lambda c, r: c.streams["source"].clear(), "items left in `source` is 0"),
    ],
)
def test_a_mismatch_names_its_line_and_changes_nothing(tamper, message):
    arguments = np.zeros(2, np.int16), [7, 8], []
    with pytest.raises(Mismatch, match=message):
        tampered(mark, tamper, *arguments)
    assert [list(x) for x in arguments] == [[0, 0], [7, 8], []]


def test_any_nan_equals_any_nan_but_zeros_have_signs():
    @kernel
    def f(a: Array[f32, 1], x: f32) -> f32:
        a[0] = x
        return x

    def flip_result(call, results):
        results[0] ^= 1 << 31

    def flip_memory(call, results):
        call.memory[0].data[3] ^= 0x80

    for tamper in (flip_result, flip_memory):
        assert np.isnan(tampered(f, tamper, [1], np.nan))
        with pytest.raises(Mismatch, match=r"is -0\.0 in the circuit, but 0\.0"):
            tampered(f, tamper, [1], 0.0)


@kernel
def add_into(target: Array[i32], source: Array[i32], n: i32) -> None:
    for i in range(n):
        target[i] += source[i]


def test_an_overlap_that_matters_must_be_declared():
    a = np.ones(5, np.int32)
    with pytest.raises(Refused, match=r"(?s)target\[i\] \+=.*--may-alias target,source"):
        checked(add_into)(a[1:], a, 4)
    assert a.tolist() == [1] * 5
    declared = checked(add_into, [("source", "target")])
    declared(a[1:], a, 4)
    assert a.tolist() == [1, 2, 3, 4, 5]
    declared(a[::2], a[::2], 3)
    assert a.tolist() == [2, 2, 6, 4, 10]
    with pytest.raises(Refused, match="cannot address"):
        declared(a[::2], a, 3)


def test_one_list_passed_twice():
    a = [1, 2]
    with pytest.raises(Refused, match="--may-alias"):
        checked(add_into)(a, a, 2)
    checked(add_into, [("source", "target")])(a, a, 2)
    assert a == [2, 4]


def test_an_overlap_that_does_not_matter():
    a = np.arange(6, dtype=np.int32)
    checked(add_into)(a[3:], a, 3)
    checked(add_into)(a[::2], a[1::2], 3)
    assert a.tolist() == [1, 1, 5, 3, 12, 7]


def test_an_overlap_of_unlike_types():
    @kernel
    def f(words: Array[u32], octets: Array[u8]) -> u32:
        octets[0] = 1
        return words[0]

    words = np.zeros(2, np.uint32)
    assert checked(f, [("words", "octets")])(words, words.view(np.uint8)[1:]) == words[0] == 256


def test_may_alias_names_arrays():
    with pytest.raises(Refused, match="`n`, which is not an array parameter"):
        PythonSource(add_into, [("target", "n")])


def test_software_stops_at_the_limit():
    @kernel
    def f(x: u8) -> u8:
        for _ in range(3):
            while x & 1:
                x += 2
        return x

    assert checked(f, limit=3)(2) == 2
    with pytest.raises(CycleLimit, match=r"after 50 iterations\n.*while x & 1"):
        checked(f, limit=50)(1)
