"""The meaning of kernels, against values that are worked out here."""

import math
import pickle
from collections import deque

import numpy as np
import pytest

from hlsgen.errors import Failure, Refused
from hlsgen.language import (
    Array,
    Decoupled,
    Fifo,
    InStream,
    Int,
    OutStream,
    UInt,
    empty,
    f32,
    f64,
    i8,
    i32,
    kernel,
    u8,
    u64,
    zeros,
)


def test_expressions_are_exact():
    @kernel
    def f(a: Array[u64], b: i8) -> tuple[u64, i32, i32, i32]:
        return a[0] * a[0] >> 64, b // 2, b % 4, ~(b < 0)

    assert f(np.array([2**64 - 1], np.uint64), -7) == (2**64 - 2, -4, 1, -2)


def test_an_annotation_governs_every_assignment():
    @kernel
    def f(out: Array[int, 2]) -> None:
        x = 200
        out[0] = x
        x: i8
        x, out[x] = 257, 7

    f(out := [0, 0])
    assert out == [-56, 7]

    @kernel
    def g(p: u8) -> tuple[int, int, int]:
        x: i8 = 0
        loose: int = 2**70
        p += 250
        for x in range(254, 256):  # noqa: B007
            pass
        return p, x, loose >> 68

    assert g(10) == (4, -1, 4)


def test_int_is_i64_only_in_a_kernels_signature():
    def square(x: int) -> int:
        return x * x

    @kernel
    def inner(x: int) -> int:
        return x * x

    @kernel
    def f(x: int) -> tuple[int, int]:
        return square(x) >> 64, inner(x) >> 64

    assert f(2**40) == (2**16, 0)


def test_casts_wrap_and_truncate():
    assert (u8(-1), i8(200), UInt[12](4097), Int[3](4), u8(-1.9)) == (255, -56, 1, -4, 255)


def test_floats_combine_as_in_numpy():
    @kernel
    def f(x: f32, y: f64) -> tuple[f64, f64, f64, f64, i32]:
        return x * 0.1, x * y, math.sqrt(x), 1 / (y - y), (x > 0) + (y > 0)

    single = np.float32(3)
    assert f(3, 0.1) == (single * np.float32(0.1), 3 * 0.1, np.sqrt(single), math.inf, 2)


def test_constants_are_captured_at_the_first_call():
    scale, table = 1, [1, 2]

    def helper(i):
        return table[i] * scale

    @kernel
    def f(i: u8) -> i32:
        return helper(i)

    scale = 10
    assert f(1) == 20
    scale, table[1] = 100, 7
    assert f(1) == 20


@kernel
def faulty(case: u8, a: Array[i32, 2, 2], x: i32, real: f32) -> i32:
    if case == 0:
        return a[x, 0]
    if case == 1:
        return a[0][x]
    if case == 2:
        return 1 // x
    if case == 3:
        return 1 << x
    if case == 4:
        return real
    if case == 5:
        return empty(i32, 4)[1]
    if case == 6:
        return (1, 2, 3)[x]
    assert case == 7, "no such case"
    return a[-1][-2] + zeros(i32, 2, 2)[-1, -1]


@pytest.mark.parametrize(
    ("case", "x", "kind", "reason", "source"),
    [
        (0, -1, IndexError, "index -1 is out of range for `a`, whose length is 2", "a[x, 0]"),
        (1, 2, IndexError, "index 2 is out of range for a row of `a`", "a[0][x]"),
        (2, 0, ZeroDivisionError, "integer division by zero", "1 // x"),
        (3, -1, ValueError, "negative shift count", "1 << x"),
        (4, 0, ValueError, "inf cannot be converted to an integer", "return real"),
        (5, 0, ValueError, "element [1] of a local array is read before", "empty(i32, 4)[1]"),
        (6, -1, IndexError, "index -1 is out of range for a table", "(1, 2, 3)[x]"),
        (8, 0, AssertionError, "assertion failed: no such case", "case == 7"),
    ],
)
def test_errors_point_at_their_source(case, x, kind, reason, source):
    with pytest.raises(Failure) as caught:
        faulty(case, [[1, 2], [3, 4]], x, math.inf)
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(error, kind) and error.reason.startswith(reason)
    line, caret = error.location.excerpt()
    assert line[caret.index("^") :].startswith(source)


def test_a_negative_literal_counts_from_the_end():
    assert faulty(7, [[1, 2], [3, 4]], 0, 0) == 3


def test_channels_are_unbounded_and_read_at_once():
    @kernel
    def f(a: Array[i32], takes: i32) -> i32:
        loads, queue = Decoupled(a, depth=1), Fifo(u8, depth=1)
        for i in range(len(a)):
            loads.request(i)
            a[i] = 0
        for _ in range(takes):
            queue.put(loads.response())
        total = 0
        for _ in range(takes):
            total += queue.get()
        return total

    assert f([1, 2, 259], 3) == 6
    with pytest.raises(Failure, match=r"2 items left unread.*\n.*loads\.request"):
        f([1, 2, 3], 1)
    with pytest.raises(Failure, match=r"no request waiting\n.*loads\.response"):
        f([1], 2)


@pytest.mark.parametrize("container", [list, deque])
def test_streams(container):
    @kernel
    def f(source: InStream[u8], sink: OutStream[i8], n: u8) -> None:
        for _ in range(n):
            sink.put(source.get() * 2)

    source, sink = container([1, 100, 3]), container([9])
    f(source, sink, 2)
    assert (list(source), list(sink)) == ([3], [9, 2, -56])
    with pytest.raises(Failure, match="`source` has run dry"):
        f(source, sink, 2)


def test_a_result_must_be_declared_and_given():
    @kernel
    def undeclared(x: i32):
        return x

    @kernel
    def missing(x: i32) -> i32:
        x += 1

    with pytest.raises(Refused, match="declares no result"):
        undeclared(1)
    with pytest.raises(Failure, match="ends without returning a value"):
        missing(0)
