"""`--bus-width`, from the source to each kind of memory. `simulate` checks against software."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, i32, kernel, u8, u16, u32
from tests.system.common import sim
from tests.system.test_board import board_with

KIB_64 = 1 << 16


@kernel
def copy_words(a: Array[u32, 16384], b: Array[u32, 16384]):
    for i in range(16384):
        b[i] = a[i]


@kernel
def copy_bytes(a: Array[u8, 65536], b: Array[u8, 65536]):
    for i in range(65536):
        b[i] = a[i]


@kernel
def copy_some(a: Array[u32], b: Array[u32], n: i32):
    for i in range(n):
        b[i] = a[i]


@kernel
def scatter(totals: Array[u16, 21], index: Array[u8, 37], seen: Array[u8]) -> i32:
    """Each array ends inside a word."""
    for i in range(37):
        totals[index[i]] += 300
        seen[36 - i] = index[i]
    return totals[20]


NEIGHBOURS = """
#include <assert.h>

void swap(short *restrict a, short *restrict b, int n) {
    for (int i = -2; i < n; i++) {
        short old = a[i];
        a[i] = b[i];
        b[i] = old;
    }
}

int main(void) {
    short buffer[40];
    for (int i = 0; i < 40; i++) buffer[i] = i;
    swap(buffer + 5, buffer + 18, 11);
    for (int i = 0; i < 40; i++)
        assert(buffer[i] == (i < 3 || i >= 29 ? i : i < 16 ? i + 13 : i - 13));
}
"""


def noise(dtype, count, below=256):
    return np.random.default_rng(0).integers(below, size=count, dtype=dtype)


def scatter_arguments():
    return np.zeros(21, np.uint16), noise(np.uint8, 37, below=21), np.zeros(37, np.uint8)


@pytest.mark.parametrize(
    ("function", "dtype", "count"),
    [(copy_words, np.uint32, ()), (copy_bytes, np.uint8, ()), (copy_some, np.uint32, (16384,))],
)
def test_a_copy_moves_a_beat_a_cycle(function, dtype, count):
    a = noise(np.uint8, KIB_64).view(dtype)
    b = np.zeros_like(a)
    design = hlsgen.compile(function, memory="axi", bus_width=512, latency=100)
    assert design.simulate(a, b, *count).cycles <= 1300
    assert np.array_equal(a, b)


def test_long_bursts_keep_the_rate_of_a_bus_as_wide_as_the_element():
    a = noise(np.uint32, 16384)
    design = hlsgen.compile(copy_words, memory="axi", bus_width=32, latency=100)
    assert design.simulate(a, np.zeros_like(a)).cycles <= len(a) + 2 * 100 + 3 * 256


@pytest.mark.parametrize("memory", ["port", "ram", "axi"])
@pytest.mark.parametrize("width", [16, 128])
def test_arrays_may_end_inside_a_word(memory, width):
    design, arguments = hlsgen.compile(scatter, memory=memory, bus_width=width), scatter_arguments()
    for _ in range(6):  # Behind AXI, each call has other bases.
        design.simulate(*arguments, stalls=0.2)
    assert arguments[0].tolist() == (1800 * np.bincount(arguments[1], minlength=21)).tolist()


@pytest.mark.parametrize(
    "options", ["--memory port", "--memory axi", "--memory axi --may-alias a,b"]
)
def test_neighbours_in_one_buffer_keep_their_own_bytes(options, tmp_path):
    (program := tmp_path / "swap.c").write_text(NEIGHBOURS)
    assert sim(tmp_path, program, "--bus-width", 128, "--stalls", 0.2, *options.split())["calls"]


def test_a_board_holds_arrays_that_end_inside_a_word():
    design = hlsgen.compile(scatter, board="icebreaker", bus_width=64, depth={"seen": 37})
    totals, index, seen = scatter_arguments()
    with design.connect(board_with(design)) as on_board:
        assert on_board(totals, index, seen) == 300 * (index == 20).sum()
    assert seen.tolist() == index[::-1].tolist()
