"""Calling a C kernel from Python."""

import numpy as np
import pytest

from hlsgen.errors import Failure, Mismatch, Refused
from tests.frontend.c.support import caller, source

TEXT = """
    long kernel(int *to, const int from[4], signed char n, float gain) {
        long total = 0;
        for (int i = 0; i < n; i++) total -= to[i] = from[i] * gain;
        return total;
    }
"""


@pytest.fixture(scope="module")
def kernel(tmp_path_factory):
    kernel = source(tmp_path_factory.mktemp("calls"), TEXT, may_alias=[["to", "from"]])
    yield kernel
    kernel.close()


def ints(*values):
    return np.array(values, np.int32)


def test_arrays_views_and_lists_are_updated_in_place(kernel):
    call, to = caller(kernel), ints(0, 0, 0, 0, 0, 0)
    assert call(to[::-2], ints(1, 2, 3, 4), 3, gain=2) == -12
    assert to.tolist() == [0, 6, 0, 4, 0, 2]
    listed = [0, 0, 9]
    assert call(listed, [1, 2, 3, 4], np.int64(2), 1.5) == -4
    assert listed == [1, 3, 9]


def test_overlapping_arrays_overlap_in_c(kernel):
    both = ints(1, 0, 0, 0, 0)
    caller(kernel)(both[1:], both[:4], 4, 2.0)
    assert both.tolist() == [1, 2, 4, 8, 16]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        ((np.zeros(4), ints(1, 2, 3, 4), 1, 1), "`to` must be an array of int32, not an array of"),
        ((ints(0), ints(1, 2, 3), 1, 1), "`from` is declared with 4 elements, but has 3"),
        ((ints(0), [1, 2, 3, 4.5], 1, 1), "`from` must hold int32"),
        ((ints(0), [1, 2, 3, 2**31], 1, 1), "`from` must hold int32"),
        ((ints(0), ints(1, 2, 3, 4), 128, 1), "`n` must be from -128 to 127"),
        ((ints(0), ints(1, 2, 3, 4), 1.0, 1), "`n` must be an integer"),
        ((ints(0), ints(1, 2, 3, 4), 1, "1"), "`gain` must hold float32"),
        ((ints(0),), r"the kernel is kernel\(to, from, n, gain\)"),
        ((np.frombuffer(bytes(4), np.int32), [1, 2, 3, 4], 1, 1), "`to`, which is read-only"),
    ],
)
def test_bad_arguments_are_refused_by_name(kernel, arguments, reason):
    with pytest.raises(Refused, match=reason):
        caller(kernel)(*arguments)


def test_a_failed_call_leaves_the_arguments_and_python_as_they_were(kernel):
    to = ints(7, 7)
    with pytest.raises(Failure, match="index 2 is outside `to`"):
        caller(kernel)(to, ints(1, 2, 3, 4), 3, 1)
    with pytest.raises(Mismatch, match=r"`to\[0\]` is 7 in the circuit, but 1"):
        caller(kernel, lambda call: [0])(to, ints(1, 2, 3, 4), 2, 1)
    assert to.tolist() == [7, 7]
    assert caller(kernel)(to, ints(1, 2, 3, 4), 2, 1) == -3


def test_structs_vectors_and_state(tmp_path):
    text = """
        typedef struct { char tag; double weight; } Item;
        typedef short Four __attribute__((vector_size(8)));
        Item kernel(Item *items, Item extra, Four four, const unsigned char *text) {
            static char calls;
            items[1].weight += four[3];
            return (Item){++calls + text[1], items[0].weight + extra.weight};
        }
    """
    kernel = source(tmp_path, text)
    items = np.array([(1, 0.5), (2, 1.0)], np.dtype([("t", "i1"), ("w", "f8")], align=True))
    call = caller(kernel)
    assert call(items, (0, 2.0), [1, 2, 3, 4], b"\0\x10").tolist() == (17, 2.5)
    assert call(items, items[1], [0, 0, 0, 1], b"\0\x10").tolist() == (18, 5.5)
    assert items["w"].tolist() == [0.5, 6.0]
    kernel.close()
