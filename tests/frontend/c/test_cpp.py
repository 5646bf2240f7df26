"""C++ programs, checked against the IR's interpreter. Each `main` checks its own results."""

import re
import subprocess
import sys
from ctypes.util import find_library
from textwrap import dedent

import numpy as np
import pytest

import hlsgen
from hlsgen.analysis.inlining import Helper
from hlsgen.errors import Error, Mismatch
from hlsgen.frontend.c import CSource
from hlsgen.frontend.c.names import qualified
from hlsgen.ir.storage import Ends, Place
from tests.frontend.c.support import caller, interpreter, run
from tests.system.common import ROOT, sim
from tests.tools import require


def program(folder, top=None, **texts):
    """Each keyword is a file, with `_` for its dot."""
    paths = [folder / name.replace("_", ".") for name in texts]
    for path, text in zip(paths, texts.values(), strict=True):
        path.write_text(dedent(text).removeprefix("\n"))
    return CSource(paths, top)


def test_the_example_takes_a_sample_in_every_cycle(tmp_path):
    assert 200 < sim(tmp_path, ROOT / "examples" / "moving_average.cpp")["cycles"] < 210


def test_an_allocator_may_be_preloaded(monkeypatch, tmp_path):
    monkeypatch.setenv("LD_PRELOAD", require("jemalloc", find_library))
    words = "compile", ROOT / "examples" / "moving_average.cpp", "-o", tmp_path
    assert subprocess.run([sys.executable, "-m", "hlsgen", *words]).returncode == 0


def test_the_language_and_its_library(tmp_path, capfd):
    text = """
    #include <algorithm>
    #include <array>
    #include <complex>
    #include <iostream>
    #include <stdexcept>
    #include <vector>
    namespace dsp {
    struct Base { int bias; };
    template <typename T> struct Scaled : Base {
        static inline int calls = 0;
        T gain;
        Scaled(T gain) : Base{1}, gain(gain) {}
        T operator()(T x) const { calls++; return x * gain + bias; }
    };
    int work(const std::array<int, 4> &in, std::complex<float> z, float &power) {
        static Scaled<int> scale(in[0]);
        int total = 0;
        std::for_each(in.begin(), in.end(), [&](int x) { total += scale(std::max(x, 0)); });
        power = std::norm(z * 2.0f);
        std::cout << "total " << total << std::endl;
        return total + in.at(3) + Scaled<int>::calls;
    }
    }
    int main() {
        std::vector<int> results;
        float power;
        for (int first : {2, 3}) results.push_back(dsp::work({first, -5, 1, 4}, {3, 4}, power));
        try { results.at(2); } catch (std::out_of_range &) {
            return !(results == std::vector{18 + 4 + 4, 20 + 4 + 8} && power == 100);
        }
        return 2;
    }"""
    kernel = program(tmp_path, "work", main_cpp=text)
    assert (kernel.name, run(kernel)) == ("work", (0, 2))
    assert capfd.readouterr().out == "total 18\ntotal 20\n"


def test_only_the_kernel_is_built_for_synthesis(tmp_path):
    header = """
    #ifdef __SYNTHESIS__
    inline int side() { return 1; }
    #else
    inline int side() { return 20; }
    #endif
    """
    kernel = program(
        tmp_path,
        kernel_cpp=header
        + """
    extern "C" int twice(int);
    int table[2] = {300, 400}, given;
    int kernel(int i) { return side() + table[i] + twice(given); }""",
        twice_c="int twice(int x) { return 2 * x; }",
        main_cc=header
        + """
    #ifdef __SYNTHESIS__
    #error only a test bench
    #endif
    extern int given;
    int kernel(int);
    int main() { given = 2500; return kernel(1) + side() != 5421; }""",
    )
    assert run(kernel) == (0, 1)
    places = {array.name: array.place for array in kernel.translate().arrays}
    assert places == {"table": Place.TABLE, "given": Place.OUTSIDE}


def test_python_calls_a_kernel_of_narrow_numbers(tmp_path):
    text = """
    #include <ap_int.h>
    ap_int<13> kernel(ap_int<12> x, const ap_uint<3> by[2]) { return x - by[0] * by[1]; }"""
    kernel = program(tmp_path, k_cpp=text)
    procedure = kernel.translate()
    assert [x.width for x in (*procedure.parameters, *procedure.results)] == [12, 13]
    assert caller(kernel)(-2048, np.array([7, 6], np.uint8)) == -2090
    kernel.close()


STREAMS = """
#include <ap_axi_sdata.h>
struct Pair { char tag; int value; };
using Beat = ap_axiu<12, 2>;
void kernel(hls::stream<Beat> &in, hls::stream<Pair> out[2]) {
#pragma HLS dataflow
    hls::stream<ap_int<5>> middle;
#pragma HLS stream variable = middle depth = 2 * 20
    int count = 0;
    for (bool last = false; !last; count++) {
        Beat beat = in.read();
        middle << beat.data + beat.user;
        last = beat.last;
    }
    for (int i = 0; i < count; i++) out[i & 1].write({char(i), middle.read()});
}
int main() {
    hls::stream<Beat> in;
    hls::stream<Pair> out[2];
    for (int i = 0; i < 4; i++) {
        Beat beat;
        beat.data = 14, beat.user = i, beat.last = i == 2;
        beat.keep_all();
        if (beat.keep != 3) return 2;
        in << beat;
    }
    kernel(in, out);
    return !(in.size() == 1 && out[0].read().value == 14 && out[0].read().value == -16 &&
             out[1].read().value == 15 && out[1].empty());
}"""


def test_streams_are_ports_and_channels_and_a_wrong_item_is_caught(tmp_path):
    kernel = program(tmp_path, k_cpp=STREAMS)
    procedure = kernel.translate()
    assert not procedure.arrays
    assert [(x.name, x.width, x.ends, x.has_last) for x in procedure.streams] == [
        ("in", 12 + 2 + 2 + 2 + 1, Ends.INPUT, True),
        ("out_0", 64, Ends.OUTPUT, False),
        ("out_1", 64, Ends.OUTPUT, False),
        ("middle", 5, Ends.BOTH, False),
    ]
    assert procedure.streams[-1].depth == 40
    assert run(kernel) == (0, 1)

    def flipping(bit):
        def execute(call):
            results = interpreter(kernel)(call)
            call.streams["out_0"][1] ^= 1 << bit
            return results

        return execute

    with pytest.raises(Mismatch, match="item 1 of `out_0`"):
        run(kernel, flipping(32))


@pytest.mark.slow
def test_a_nan_in_a_stream_may_have_any_bits(tmp_path):
    text = """
    #include <ap_axi_sdata.h>
    struct Pair { int tag; float value; };
    struct Ports { hls::stream<Pair> pairs[2]; hls::stream<hls::axis<float>> beats; };
    void kernel(float x, Ports &out) {
        out.pairs[1] << Pair{-1, x / x};
        out.beats << hls::axis<float>{x / x, 1, 1, 0, 1};
    }
    int main() { Ports out; kernel(0, out); }"""
    kernel = program(tmp_path, k_cpp=text)

    def flipping(*bits):
        def execute(call):
            results = interpreter(kernel)(call)
            for items, bit in zip(call.streams.values(), bits, strict=True):
                items[0] ^= 1 << bit
            return results

        return execute

    assert run(kernel, flipping(33, 1)) == (0, 1)
    with pytest.raises(Mismatch, match="item 0 of `out_0`"):
        run(kernel, flipping(1, 1))


@pytest.mark.slow
def test_memcpy_moves_a_wide_word_in_each_cycle(tmp_path):
    (path := tmp_path / "kernel.cpp").write_text("""
    #include <ap_int.h>
    void kernel(const ap_uint<512> *in, ap_uint<512> *out, int n) { memcpy(out, in, n * 64); }
    int main() {
        ap_uint<512> in[40], out[40];
        for (int i = 0; i < 40; i++) in[i] = ~ap_uint<512>(i);
        kernel(in, out, 40);
        return out[39] != in[39];
    }""")
    assert sim(tmp_path, path)["cycles"] < 50


@pytest.mark.slow
def test_globals_with_constructors_are_on_chip_and_complex_floats_multiply(tmp_path):
    (path := tmp_path / "kernel.cpp").write_text("""
    #include <ap_fixed.h>
    #include <complex>
    using Sample = ap_fixed<16, 2>;
    struct Sines { Sample at[64]; Sines() { for (int i = 64; i--;) at[i] = std::sin(i / 9.); } };
    static const Sines sines;
    struct Total { float sum; Total() : sum(sines.at[9] * 4) {} } total, seen;
    float kernel(ap_uint<6> i, std::complex<float> z) {
        return total.sum += std::abs(z * z) + sines.at[i].to_float() + seen.sum;
    }
    int main() {
        seen.sum = 100;
        return int(kernel(0, {3, 4})) != 128 || int(kernel(9, {0, 1})) != 230;
    }""")
    assert len(sim(tmp_path, path)["calls"]) == 2
    design = hlsgen.compile(path)
    assert "`sines` is filled while compiling" in str(design)
    assert "`seen` is a port, as the test bench uses it too" in str(design)
    assert not re.search("sines|total", design.verilog().partition(");")[0])


def test_vectors_blocks_math_and_printing(tmp_path, capfd):
    text = """
    #include <hls_math.h>
    #include <hls_print.h>
    #include <hls_streamofblocks.h>
    #include <hls_vector.h>
    using Four = hls::vector<float, 4>;
    float kernel(const Four &x) {
        hls::stream_of_blocks<float[4]> blocks;
        for (int scale = 1; scale <= 2; scale++) {
            hls::write_lock<float[4]> block(blocks);
            for (int i = 0; i < 4; i++) block[3 - i] = (x * Four(scale) + x)[i];
        }
        hls::read_lock<float[4]> first(blocks), second(blocks);
        hls::print("%f", first[0]);
        return hls::sqrt(second[1]) + x.reduce_add();
    }
    int main() { return kernel({1, 2, 3, 4}) != 13; }"""
    assert run(program(tmp_path, k_cpp=text)) == (0, 1)
    assert capfd.readouterr().out == "8.000000"


def test_a_static_shift_register_lasts_from_call_to_call(tmp_path):
    text = """
    #include <ap_shift_reg.h>
    int kernel(int x) {
        static ap_shift_reg<int, 3> line;
        int oldest = line.shift(x, 2, x != 0);
        return oldest * 10 + line.read(1);
    }
    int main() {
        int given[] = {1, 2, 3, 0, 4}, wanted[] = {0, 1, 2, 12, 13};
        for (int i = 0; i < 5; i++) if (kernel(given[i]) != wanted[i]) return 1;
    }"""
    assert run(program(tmp_path, k_cpp=text)) == (0, 5)


@pytest.mark.slow
def test_the_limits_of_narrow_numbers(tmp_path):
    text = """
    #include <utils/x_hls_utils.h>
    using Signed = hls::numeric_limits<ap_fixed<6, 3>>;
    using Unsigned = hls::numeric_limits<ap_uint<5>>;
    ap_fixed<6, 3> kernel(bool top) { return reg(top ? Signed::max() : Signed::min()); }
    int main() {
        return kernel(true) != 3.875 || kernel(false) != -4 || Signed::epsilon() != 0.125 ||
               Unsigned::max() != 31 || Unsigned::min() != 0;
    }"""
    assert run(program(tmp_path, k_cpp=text)) == (0, 2)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("return *new int(n);", "k.cpp:5: a kernel cannot call `operator new`"),
        ("if (n) throw n; return 0;", "k.cpp:5: a kernel cannot throw"),
        ("return shape.area();", "k.cpp:5: a kernel cannot use a function pointer, or make a virt"),
        ("s << n; return s.read();", "k.cpp:5: the kernel both reads and writes its argument `s`"),
        ("int a[40]{n}; std::sort(a, a + 40); return *a;", "k.cpp:5: this call of `std::__intro"),
        ("}\n#include <hls_fft.h>\n{", "k.cpp:6: hls_fft.h is AMD's FFT core"),
        ("return s.read();", "k.cpp:5: this stream is read while it is empty"),
        ("hls::stream<int> t; t << 1; t << 2; return t.read();", "k.cpp:5: 1 of this stream's"),
    ],
)
@pytest.mark.slow
def test_errors_name_the_users_line(tmp_path, body, message):
    text = f"""
    #include <hls_stream.h>
    #include <algorithm>
    struct Shape {{ virtual int area() {{ return 1; }} }};
    int kernel(int n, Shape &shape, hls::stream<int> &s) {{
        {body}
    }}
    int main() {{ Shape shape; hls::stream<int> s; return kernel(0, shape, s); }}"""
    with pytest.raises(Error) as caught:
        run(program(tmp_path, k_cpp=text))
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("@_ZN3dsp4workEi", "dsp::work"),
        ("@_Z3sumILi3EEiv", "sum"),
        ("@plain", "plain"),
        ("@_Znam", "operator new[]"),
    ],
)
def test_names_are_as_the_user_wrote_them(symbol, name):
    assert qualified(symbol) == name


def test_each_instance_of_a_template_is_a_subroutine_of_its_own(tmp_path, monkeypatch):
    monkeypatch.setattr(Helper, "is_worth_a_subroutine", True)
    path = tmp_path / "kernel.cpp"
    path.write_text("""
    template <int N> int steps(int x) { while (x > N) x = x / 2 + N % 2; return x; }
    int kernel(int x) { return steps<9>(steps<50>(x) * 7) + steps<9>(x) + steps<50>(x * 3); }
    int main() { return kernel(100) != 7 + 8 + 37; }""")
    assert sorted(x.name for x in CSource([path]).translate().subroutines) == ["steps", "steps_2"]
    sim(tmp_path, path)
