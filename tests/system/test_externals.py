"""The user's own Amaranth and Verilog as operators."""

import math
import re
import shutil
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest
from amaranth.hdl import EnableInserter, Instance, Module, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

import hlsgen
from hlsgen import Array, Fixed, InStream, OutStream, external, f32, i8, kernel, u8, u16
from hlsgen.cli import main
from hlsgen.errors import Failure, Mismatch, Refused
from tests.system.common import ROOT, sim
from tests.tools import require

VERILOG = Path(__file__).with_name("externals.v")


class Weigh(wiring.Component):
    def __init__(self, latency=2):
        self.latency = latency
        ports = {"a": In(16), "b": In(8), "result": Out(16)}
        super().__init__(ports | ({"en": In(1)} if latency else {}))

    def elaborate(self, platform):
        m, value = Module(), 3 * self.a - self.b
        for _ in range(self.latency):
            before, value = value, Signal(16)
            with m.If(self.en):
                m.d.sync += value.eq(before)
        m.d.comb += self.result.eq(value)
        return m


class Euclid(wiring.Component):
    """Its fields are not in the order of the parameters."""

    i: In(stream.Signature(data.StructLayout({"b": 8, "a": 8})))
    o: Out(stream.Signature(8))

    def elaborate(self, platform):
        m, busy, a, b = Module(), Signal(), Signal(8), Signal(8)
        m.d.comb += [self.i.ready.eq(~busy), self.o.valid.eq(busy & (a == b)), self.o.payload.eq(a)]
        with m.If(~busy):
            m.d.sync += [busy.eq(self.i.valid), a.eq(self.i.payload.a), b.eq(self.i.payload.b)]
        with m.Elif(a == b):
            m.d.sync += busy.eq(~self.o.ready)
        with m.Elif(a > b):
            m.d.sync += a.eq(a - b)
        with m.Else():
            m.d.sync += b.eq(b - a)
        return m


def weighing(error=0, **hardware):
    @external(**hardware)
    def weigh(a: u16, b: u8) -> u16:
        return 3 * a - b + (error if b == 7 else 0)

    @kernel
    def weights(xs: Array[u8, 100], out: Array[u16, 100]) -> u16:
        total: u16 = 1
        for n in range(100):
            out[n] = weigh(1000 + n, b=xs[n])
        for n in range(100):
            total = weigh(total, n + 100)
        return total

    return weights


def dividing(guard=True, **hardware):
    @external(latency=None, **hardware)
    def gcd(a: u8, b: u8) -> u8:
        return math.gcd(a, b)

    @kernel
    def divisors(xs: Array[u8, 100], out: Array[u16, 100]) -> u8:
        largest: u8 = 0
        for n in range(100):
            x = xs[n]
            out[n] = gcd(x, 60) if x or not guard else 0
            largest = max(largest, gcd(n + 1, x | 1))
        return largest

    return divisors


def arrays():
    return np.arange(100, dtype=np.uint8), np.zeros(100, np.uint16)


KERNELS = {
    "amaranth fixed": weighing(component=Weigh, latency=2),
    "amaranth at once": weighing(component=lambda: Weigh(0)),
    "amaranth variable": dividing(component=Euclid),
    "verilog fixed": weighing(verilog="externals.v", latency=2),
    "verilog variable": dividing(verilog=[VERILOG], module="euclid"),
}


def expected(name):
    if "variable" in name:
        return [x and math.gcd(x, 60) for x in range(100)]
    return [3000 + 2 * x for x in range(100)]


@pytest.mark.parametrize("name", KERNELS)
def test_it_passes_with_stalls(name):
    design, (xs, out) = hlsgen.compile(KERNELS[name], latency=3), arrays()
    design.simulate(xs, out, stalls=0.4)
    assert [*out] == expected(name)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "engine", "options"),
    [
        ("verilog fixed", "icarus", {"memory": "ram"}),
        ("amaranth variable", "icarus", {"memory": "axi"}),
        ("verilog fixed", "amaranth", {"mhz": 0}),
        ("verilog variable", "amaranth", {}),
        ("verilog variable", "verilator", {}),
    ],
)
def test_every_engine_runs_it(name, engine, options):
    require("verilator" if engine == "verilator" else "iverilog")
    design, (xs, out) = hlsgen.compile(KERNELS[name], **options), arrays()
    design.simulate(xs, out, stalls=0.3, engine=engine)
    assert [*out] == expected(name)


@pytest.mark.parametrize("mhz", [0, 50])
def test_a_fixed_latency_joins_a_static_region(mhz):
    design = hlsgen.compile(KERNELS["amaranth fixed"], memory="ram", mhz=mhz)
    assert [(loop.static, loop.varies) for loop in design.loops] == [(True, False)] * 2
    assert [loop.ii for loop in design.loops] == [1, 2]
    assert "through `weigh`, whose latency is 2" in design.loops[1].reason
    assert design.simulate(*arrays()).cycles < 320
    assert re.search(r"^module weights_\w*_weigh \(", design.verilog(), re.MULTILINE)


def test_a_varying_latency_is_reported():
    design = hlsgen.compile(KERNELS["amaranth variable"])
    assert design.loops[0].varies and "how long `gcd` takes" in str(design)
    assert "gcd" in design.report()


def test_a_wrong_model_is_reported_with_the_arguments():
    xs, out = arrays()
    with pytest.raises(Mismatch) as raised:
        hlsgen.compile(weighing(1, component=Weigh, latency=2)).simulate(xs, out)
    reason = "`weigh(a=1007, b=7)` is 3014 in its hardware, but 3015 in its model"
    assert raised.value.reason == reason and "out[n] = weigh(" in str(raised.value)
    assert not out.any()


def test_a_difference_is_found_though_no_result_shows_it():
    @external(component=lambda: Weigh(0))
    def weigh(a: u16, b: u8) -> u16:
        return 3 * a + b

    @kernel
    def parity(b: u8) -> bool:
        return bool(weigh(2, b) & 1) ^ bool(weigh(5, 4) & 1)

    with pytest.raises(Mismatch, match=r"`weigh\(a=2, b=1\)` is 5 in its hardware, but 7"):
        hlsgen.compile(parity).simulate(1)


@pytest.mark.parametrize(
    "hardware",
    [
        {"component": Weigh, "latency": 3},
        {"verilog": VERILOG, "module": "weigh_ignoring_en", "latency": 2},
    ],
)
def test_wrong_timing_is_told_from_wrong_logic(hardware):
    with pytest.raises(Mismatch, match="by itself it is right, so see that each way"):
        hlsgen.compile(weighing(**hardware)).simulate(*arrays())


def test_hardware_that_never_answers_is_reported_with_the_arguments():
    with pytest.raises(Failure, match=r"gives no result for `gcd\(a=0, b=60\)`"):
        hlsgen.compile(dividing(guard=False, component=Euclid)).simulate(*arrays())


class Pair(NamedTuple):
    low: i8
    high: Fixed[8, 4]


class Swap(wiring.Component):
    pair: In(16)
    x: In(32)
    result: Out(16)

    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.result.eq(self.pair.rotate_left(8) ^ self.x[31])
        return m


def test_ports_may_be_records_and_floats_in_a_free_running_kernel():
    @external(component=Swap)
    def swap(pair: Pair, x: f32 = 1.5) -> Pair:
        return Pair(i8(pair.high * 16) ^ (x < 0), pair.low * 0.0625)

    @kernel
    def swapping(items: InStream[i8], out: OutStream[i8]) -> None:
        for item in items:
            out.put(swap(swap((item, -0.5)), item).low)

    out = []
    hlsgen.compile(swapping).simulate([4, -4], out, stalls=0.3)
    assert out == [4, -3]


class Stallable(wiring.Component):
    a: In(16)
    b: In(8)
    en: In(1)
    result: Out(16)

    def elaborate(self, platform):
        m = Module()
        m.d.sync += self.result.eq(3 * self.a - self.b)
        return m


def test_an_enable_may_be_inserted():
    def enabled():
        return EnableInserter((inner := Stallable()).en)(inner)

    design, (xs, out) = hlsgen.compile(weighing(component=enabled, latency=1)), arrays()
    design.simulate(xs, out, stalls=0.4)
    assert [*out] == expected("fixed")


def test_the_decorator_needs_its_arguments():
    with pytest.raises(Refused, match="either `component=`"):
        external(arrays)


@pytest.mark.slow
def test_a_sweep_sees_a_change_in_any_file_of_the_hardware(tmp_path, capfd):
    folder = shutil.copytree(ROOT / "examples/external", tmp_path / "own")
    header = (folder / "crc.v").rename(folder / "step.vh")
    (folder / "crc.v").write_text('`include "step.vh"\n')
    words = ["explore", str(folder / "checksum.py"), "--mhz=50", "--unroll=1", "--parallel=1"]
    assert main([*words, "-o", str(tmp_path)]) == 0
    header.write_text(header.read_text().replace("edb88320", "edb88321"))
    assert main([*words, "-o", str(tmp_path)]) == 1
    assert "in its hardware" in capfd.readouterr().err


class Boxed(Weigh):
    def elaborate(self, platform):
        return Instance("vendor", i_a=self.a, o_y=self.result)


@pytest.mark.parametrize(
    ("hardware", "message"),
    [
        ({"component": Weigh, "latency": 1}, "lies 2 registers behind its operands"),
        ({"component": Weigh}, "nothing drives its input `en`"),
        ({"component": lambda: Weigh(0), "latency": 1}, "no input `en`, only `a`, `b`"),
        ({"component": Weigh, "latency": None}, "no input `i_valid`"),
        ({"component": Swap}, "no input `a`, only `pair`, `x`"),
        ({"component": Boxed, "latency": 2}, "Instance is not supported"),
        ({"component": Module}, "it is a Module"),
        ({"component": Weigh(), "latency": 2}, "give its class"),
        ({"component": Weigh, "latency": -1}, "a latency is a number of cycles"),
        ({"component": Weigh, "latency": 10**6}, "past the limit"),
        ({"component": Weigh, "verilog": "a.v"}, "either `component=`"),
        ({}, "either `component=`"),
        ({"component": cache(lambda: Weigh(0))}, "a component of its own"),
        ({"verilog": "nowhere.v"}, "there is no file"),
        ({"verilog": "script.ys"}, "is not Verilog"),
        ({"verilog": VERILOG, "module": "a; shell"}, "is not the name of a Verilog module"),
    ],
)
def test_a_wrong_declaration_is_refused(hardware, message):
    with pytest.raises(Refused, match=re.escape(message)):
        hlsgen.compile(weighing(**hardware))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("assign result = a +;", r"own\.v:2: syntax error"),
        ("", "byte-order mark"),
        ("assign result = typo;", "has no driver"),
        ("reg r; always @(posedge clk) r <= ~r; assign result = a + r;", "depends on a register"),
        ("assign result = a ** b;", r"exponent is no constant \(own\.v:2\)"),
        ("DSP48E1 dsp ();", "a vendor's primitive needs a model"),
        ("reg [15:0] r; always @* if (b) r = a; assign result = r;", "it has a latch"),
        ("reg r; always @(negedge clk) r <= a; assign result = r;", "the rising edge"),
        ("assign result = a; assign result = b + 1;", "conflicting drivers"),
        ("assign result = result + a;", "logic loop|combinational cycle"),
    ],
)
def test_verilog_that_cannot_be_built_is_refused(tmp_path, body, message):
    head = "module weigh(input clk, input [15:0] a, input [7:0] b, output [15:0] result);"
    (tmp_path / "own.v").write_text(
        f"{head}\n{body}\nendmodule\n", "utf-8" if body else "utf-8-sig"
    )
    with pytest.raises(Refused, match=message):
        hlsgen.compile(weighing(verilog=tmp_path / "own.v"))


@pytest.mark.slow
@pytest.mark.parametrize("name", ["checksum.py", "checksum.c"])
def test_the_example_as_an_editor_may_save_it(tmp_path, name):
    folder = shutil.copytree(ROOT / "examples/external", tmp_path / "mes idées [1]")
    (folder / "step.vh").write_text((folder / "crc.v").read_text(), newline="\r\n")
    (folder / "crc.v").write_text('// é\n`include "step.vh"\n', "utf-8", newline="\r\n")
    assert sim(tmp_path, folder / name, "--stalls", 0.3)["calls"][0]["kernel"] == "checksum"


C = """
#include <stdint.h>
#define STAGES 2
#pragma hlsgen external weigh verilog="{verilog}" latency=STAGES
#pragma hlsgen external gcd verilog="{verilog}" module=euclid latency=variable
static uint16_t weigh(int16_t a, uint8_t b) {{ return 3 * a - b + {error} * (b == 9); }}
uint8_t gcd(uint8_t a, uint8_t b);

int kernel(const uint8_t xs[4]) {{
    int total = 0;
    for (int i = 0; i < 4; i++)
        total += weigh(-i, xs[i]) + (xs[i] ? gcd(xs[i], 12) : 0);
    return total;
}}

int main(void) {{
    uint8_t xs[4] = {{0, 8, 9, 5}};
    return kernel(xs) != 3 * 65536 - 18 - 22 + {last};
}}
"""


def c_program(tmp_path, suffix=".c", error=0, last="4 + 3 + 1"):
    file = tmp_path / f"own{suffix}"
    file.write_text(C.format(verilog=VERILOG, error=error, last=last))
    return str(file)


@pytest.mark.parametrize("suffix", [".c", pytest.param(".cpp", marks=pytest.mark.slow)])
def test_c_functions_with_a_model_and_without(tmp_path, suffix, capfd):
    assert sim(tmp_path, c_program(tmp_path, suffix), "--stalls", 0.4)["cycles"] >= 10
    assert "pragma" not in capfd.readouterr().err


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "status", "message"),
    [
        ({"error": 1}, 1, "`weigh(a=-2, b=9)` is 65521 (or -15) in its hardware, but 65522"),
        ({"last": "gcd(8, 16)"}, 2, "`gcd` has no body, so only the kernel can call it"),
    ],
)
def test_c_failures_name_their_cause(tmp_path, capfd, change, status, message):
    assert main(["sim", c_program(tmp_path, **change)]) == status
    assert message in " ".join(capfd.readouterr().err.split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("options", "declaration", "message"),
    [
        ('verilog="a.v" latency=soon', "int f(int a);", "this pragma is malformed"),
        ('verilog="a.v"', "int g(int a);", "must declare one function `f`"),
        ('verilog="a.v"', "int f(int);", "needs a name"),
        ('verilog="a.v"', "int f(int *a);", "plain numbers"),
    ],
)
def test_a_wrong_pragma_is_refused(tmp_path, options, declaration, message):
    file = tmp_path / "own.c"
    pragma = f"#pragma hlsgen external f {options}"
    file.write_text(f"{declaration}\n{pragma}\nint kernel(void) {{ return f(0); }}\n")
    with pytest.raises(Refused, match=message) as raised:
        hlsgen.compile(file)
    assert raised.value.location.line == 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("module", "call", "status", "message"),
    [
        ("accumulate", "f(x, 1)", 1, "the hardware gives both"),
        ("weigh_ignoring_en", "f(x, x)", 1, "the hardware gives both"),
        ("weigh", "apply(f, x)", 2, "is called through a pointer"),
    ],
)
def test_c_with_no_model_is_still_checked(tmp_path, capfd, module, call, status, message):
    file = tmp_path / "own.c"
    file.write_text(f"""
        #pragma hlsgen external f verilog="{VERILOG}" module={module} latency=2
        short f(short a, char b);
        static short apply(short (*g)(short, char), short x) {{ return g(x, 1); }}
        void kernel(short a[8]) {{ for (int x = 0; x < 8; x++) a[x] = {call}; }}
        int main(void) {{ short a[8]; kernel(a); }}
    """)
    assert main(["sim", str(file), "--memory", "ram"]) == status
    assert message in " ".join(capfd.readouterr().err.split())


@external(component=lambda: Weigh(1), latency=1)
def advance(a: u16, b: u8) -> u16:
    return 3 * a - b


@external(component=lambda: Weigh(3), latency=3)
def assess(a: u16, b: u8) -> u16:
    return 3 * a - b


@kernel
def last_word(words: Array[u16, 128], at: i8) -> u16:
    word: u16 = 0
    x: u16 = 1
    while assess(x, 1) < 5000:
        if at:
            word = words[at]
        x = advance(x, 1)
    return word


@pytest.mark.parametrize("latency", [1, 2])
def test_an_iteration_does_not_wait_for_the_guess_that_follows_it(latency):
    design = hlsgen.compile(last_word, latency=latency)
    assert design.simulate(np.arange(128, dtype=np.uint16), 24).result == 24
