import numpy as np
import pytest

from hlsgen.errors import Refused
from hlsgen.language import Array, InStream, Int, f32, i32, kernel, u8


@kernel
def bump(a: Array[u8], by: u8 = 1) -> None:
    for i in range(len(a)):
        a[i] += by


@kernel
def takes(
    words: Array[i32, 2],
    odd: Array[Int[12], None, 2],
    byte: u8,
    real: f32,
    flag: bool,
    items: InStream[u8],
) -> i32:
    return words[0] + odd[0, 1] + byte + flag


GOOD = {"words": [1, 2], "odd": [[3, 4]], "byte": 5, "real": 0.1, "flag": True, "items": []}


@pytest.mark.parametrize("make", [list, bytearray, lambda items: np.array(items, np.uint8)])
def test_arrays_are_updated_in_place(make):
    a = make([1, 255])
    bump(a, by=2)
    assert list(a) == [3, 1]


def test_strided_views():
    a = np.zeros(6, np.uint8)
    bump(a[::-2])
    assert a.tolist() == [0, 1, 0, 1, 0, 1]


def test_read_only_arrays_are_refused_only_if_stored_to():
    assert takes(**GOOD | {"words": np.broadcast_to(np.int32(1), 2)}) == 11
    with pytest.raises(Refused, match="`a` is read-only"):
        bump(b"ab")


@pytest.mark.parametrize(
    ("name", "value", "reason"),
    [
        ("words", np.zeros(2, np.int64), "has dtype int64, but Array[i32, 2] needs int32"),
        ("words", np.zeros(2, ">i4"), "has dtype >i4"),
        ("words", b"12345678", "has dtype uint8"),
        ("words", [1], "has shape (1,), but must be Array[i32, 2]"),
        ("words", np.zeros((2, 1), np.int32), "has shape (2, 1)"),
        ("words", [1, 2.0], "holds a float, but its type is i32"),
        ("words", [1, 2**31], "holds 2147483648, which is outside i32"),
        ("words", 3, "is an int, but must be Array[i32, 2]"),
        ("odd", np.full((1, 2), 2048, np.int16), "holds 2048, which is outside Int[12]"),
        ("odd", [[1, 2], [3]], "must be made of lists of 2 items"),
        ("odd", [[1, 2]] * 2, "has one list as several of its rows"),
        ("byte", -1, "is -1, which is outside u8 (0 to 255)"),
        ("byte", 1.0, "is a float"),
        ("byte", None, "is None"),
        ("real", 1e39, "is 1e+39, which is outside f32"),
        ("real", "1", "is a str"),
        ("flag", 2, "is 2, which is outside bool"),
        ("items", [256], "holds 256"),
        ("items", {1}, "is a set"),
        ("items", np.zeros((2, 2), np.uint8), "is an array of shape"),
    ],
)
def test_a_bad_argument_is_refused_by_name(name, value, reason):
    with pytest.raises(Refused) as caught:
        takes(**GOOD | {name: value})
    assert caught.value.reason.startswith(f"argument `{name}` {reason}")
    assert caught.value.location.excerpt()[0].strip().startswith(f"{name}:")


def test_a_missing_argument():
    with pytest.raises(Refused, match="missing a required argument: 'a'"):
        bump()
