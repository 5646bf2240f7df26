"""CRCs, scramblers and their like take a word in each cycle, however they are written."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, kernel, u8, u16, u32, u64, unroll
from tests.system.common import ROOT, sim

N = 40


@kernel
def ccitt(words: Array[u64, N]) -> u16:
    crc: u16 = 0xFFFF
    for word in words:
        for bit in range(63, -1, -1):
            if (crc >> 15) != (word >> bit) & 1:
                crc = crc << 1 ^ 0x1021
            else:
                crc <<= 1
    return crc


@kernel
def scramble(words: Array[u64, N]) -> u64:
    state: u64 = 1
    for word in words:
        for bit in unroll(range(64)):
            state = state << 1 | (word >> bit ^ state >> 38 ^ state >> 57) & 1
    return state


@kernel
def summed_taps(words: Array[u64, N]) -> u16:
    state: u16 = 1
    for word in words:
        for bit in unroll(range(16)):
            state = state << 1 | (state + (state >> 3) + (state >> 15) + (word >> bit)) % 2
    return state


@kernel
def xorshift(words: Array[u64, N]) -> u32:
    x: u32 = 1
    for word in words:
        x ^= word
        for _ in range(4):
            x ^= x << 13
            x ^= x >> 17
            x ^= x << 5
    return x


@kernel
def syndrome(words: Array[u64, N]) -> u8:
    """Horner's rule in GF(2^8)."""
    total: u8 = 0
    for word in words:
        power: u8 = total
        total = word
        for bit in range(8):
            if 0xD7 >> bit & 1:
                total ^= power
            power = power << 1 ^ (power >> 7) * 0x1B
    return total


IN_C = {
    "mask": ("uint32_t", "c ^= a[i];", "c = c >> 1 ^ (-(c & 1) & 0xEDB88320);"),
    "promoted": ("uint16_t", "c ^= a[i] << 8;", "c = c & 0x8000 ? c << 1 ^ 0x1021 : c << 1;"),
    "signed": ("int32_t", "c ^= a[i] << 24;", "c = c < 0 ? c << 1 ^ 0x04C11DB7 : c << 1;"),
    "bool": (
        "uint8_t",
        "",
        "_Bool b = c & 128; if (a[i] >> k & 1) b = !b; c <<= 1; if (b) c ^= 7;",
    ),
}


def words():
    return np.random.default_rng(0).integers(0, 2**64, N, dtype=np.uint64)


def test_a_crc_of_64_bits_a_cycle(tmp_path):
    program = ROOT / "benchmarks" / "kernels" / "crc32_wide.py"
    (call,) = sim(tmp_path, program, "--memory", "ram", "--mhz", 75)["calls"]
    assert call["cycles"] <= 1020


@pytest.mark.parametrize("function", [ccitt, scramble, summed_taps, xorshift, syndrome])
def test_python_takes_a_word_in_each_cycle(function):
    assert hlsgen.compile(function, memory="ram", mhz=100).simulate(words()).cycles < N + 10


def test_trees_that_take_several_cycles_are_right():
    assert hlsgen.compile(ccitt, latency=3, mhz=300).simulate(words()).result == ccitt(words())


@pytest.mark.parametrize("style", IN_C)
def test_c_takes_a_byte_in_each_cycle(style, tmp_path):
    scalar, mix, step = IN_C[style]
    program = tmp_path / "crc.c"
    program.write_text(f"""
        #include <stdint.h>
        {scalar} crc(const uint8_t a[{N}]) {{
            {scalar} c = -1;
            for (int i = 0; i < {N}; i++) {{ {mix} for (int k = 0; k < 8; k++) {{ {step} }} }}
            return c;
        }}
        int main(void) {{ uint8_t a[{N}] = "The quick brown fox jumps over"; crc(a); }}
    """)
    (call,) = sim(tmp_path, program, "--memory", "ram", "--mhz", 100)["calls"]
    assert call["cycles"] < N + 10
