"""A large helper that many places call is one circuit."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, kernel, u8, u32, unroll
from hlsgen.analysis.inlining import Helper
from tests.system.common import ROOT, sim

BIT_READER = ROOT / "tests" / "cases" / "helper_called_from_many_places.c"


def take(source, state, n: u8) -> u32:
    while state[1] < n:
        state[0] = state[0] << 8 | source[state[2] & 63]
        state[1] += 8
        state[2] += 1
    state[1] -= n
    return state[0] >> (state[1] & 31) & (1 << (n & 15)) - 1


@kernel
def fields(source: Array[u8, 64], state: Array[u32, 3], out: Array[u32, 24]) -> None:
    for i in unroll(range(24)):
        out[i] = take(source, state, 3 + i % 11)


def test_a_python_helper_is_one_circuit_with_one_loop():
    design = hlsgen.compile(fields, latency=3)
    assert len(design.loops) == 1
    assert "module fields_helper_take" in design.verilog()
    source, out = np.arange(64, dtype=np.uint8) * 73, np.zeros(24, np.uint32)
    design.simulate(source, np.zeros(3, np.uint32), out, stalls=0.3)
    bits = "".join(f"{byte:08b}" for byte in source)
    assert list(out[:4]) == [int(bits[a:b], 2) for a, b in [(0, 3), (3, 7), (7, 12), (12, 18)]]


def test_the_user_hears_of_it_and_can_ask_for_copies():
    assert "`take` is one circuit, at which its calls take turns" in str(hlsgen.compile(fields))
    assert len(hlsgen.compile(fields, disable=["subroutines"]).loops) == 24


@pytest.mark.parametrize("memory", ["port", "axi"])
def test_a_c_helper_does_not_grow_with_its_calls(memory, tmp_path):
    results = sim(tmp_path, BIT_READER, "-D", "SITES=32", "--memory", memory, "--stalls", 0.2)
    assert results["calls"]
    assert len(hlsgen.compile(BIT_READER, define={"SITES": 32}, memory=memory).loops) == 2


def test_an_allocation_does_not_wait_for_the_tokens_that_a_return_gathers(tmp_path, monkeypatch):
    monkeypatch.setattr(Helper, "is_worth_sharing", True)
    (program := tmp_path / "kernel.c").write_text("""
        static int mix(int x, int y) { return x * y + 3; }
        static void step(int a[64], int k) {
            for (int i = 0; i < 9; i++) a[i * k] = mix(i, k) + mix(k, i), a[k] ^= k;
        }
        void kernel(int a[64], int k) { step(a, k), step(a, k + 1); }
        int main(void) { int a[64] = {0}; kernel(a, 2); return a[4] != 14; }
    """)
    assert sim(tmp_path, program, "--ordering", "lsq", "--latency", 4, "--mhz", 0)["calls"]
