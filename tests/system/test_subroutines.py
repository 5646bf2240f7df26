"""A large helper that many places call is one circuit."""

import re

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, i32, kernel, u8, u32, unroll, zeros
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
    monkeypatch.setattr(Helper, "is_worth_a_subroutine", True)
    (program := tmp_path / "kernel.c").write_text("""
        static int mix(int x, int y) { return x * y + 3; }
        static void step(int a[64], int k) {
            for (int i = 0; i < 9; i++) a[i * k] = mix(i, k) + mix(k, i), a[k] ^= k;
        }
        void kernel(int a[64], int k) { step(a, k), step(a, k + 1); }
        int main(void) { int a[64] = {0}; kernel(a, 2); return a[4] != 14; }
    """)
    assert sim(tmp_path, program, "--ordering", "lsq", "--latency", 4, "--mhz", 0)["calls"]


def decisions(design):
    """The helpers that are subroutines, and those that a note says are copied."""
    text = str(design)
    return [sorted(re.findall(rf"`(\w+)` is {what}", text)) for what in ("one circuit", "copied")]


@pytest.mark.parametrize("count", [u8, u32])
def test_a_python_helper_that_unrolls_by_an_argument_is_copied(count, monkeypatch):
    monkeypatch.setattr(Helper, "is_worth_a_subroutine", True)

    def rounds(x: u32, n: count) -> u32:
        for i in unroll(range(n)):
            if x == 7:
                break
            x = x ^ x >> 3 ^ i
        return x

    @kernel
    def f(x: u32) -> u32:
        return rounds(x, 1) + rounds(x, 2) + rounds(x, 3) + rounds(x, 4)

    design = hlsgen.compile(f)
    assert decisions(design) == [[], ["rounds"]]
    assert design.simulate(12345).cycles < 10


def unbounded(source, n: u8) -> u32:
    total = 0
    while total < n:
        total += source[total & 63] + 1
    return total


def sized_by_argument(source, n: u8) -> u32:
    copy = zeros(u8, width(source, n))
    copy[source[0] & 1] = 1
    return copy[1]


def width(source, n: u8):
    return 2 + (n & 0) if n else 4


@pytest.mark.parametrize("other", [unbounded, sized_by_argument])
def test_only_the_unsuitable_python_helper_is_copied(other, monkeypatch):
    monkeypatch.setattr(Helper, "is_worth_a_subroutine", True)

    @kernel
    def f(source: Array[u8, 64], state: Array[u32, 3]) -> u32:
        return take(source, state, 3) + other(source, 5) + take(source, state, 9) + other(source, 9)

    design = hlsgen.compile(f)
    subroutines, copied = decisions(design)
    assert subroutines == ["take"]
    assert other.__name__ in copied
    design.simulate(np.arange(64, dtype=np.uint8), np.zeros(3, np.uint32))


def scramble(x: i32) -> i32:
    for i in unroll(range(100)):
        x = (x ^ x >> 3) + i
    return x


@kernel
def scrambles(x: i32) -> i32:
    return scramble(scramble(scramble(scramble(scramble(scramble(x))))))


SCRAMBLES = """
    static int scramble(int x) {
        #pragma unroll
        for (int i = 0; i < 100; i++) x = (x ^ x >> 3) + i;
        return x;
    }
    int kernel(int x) { return scramble(scramble(scramble(scramble(scramble(scramble(x)))))); }
"""


def compile_c(folder, text, **options):
    (program := folder / "kernel.c").write_text(text)
    return hlsgen.compile(program, **options)


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_helper_is_as_large_as_its_unrolled_loops(language, tmp_path):
    design = compile_c(tmp_path, SCRAMBLES) if language == "c" else hlsgen.compile(scrambles)
    assert decisions(design) == [["scramble"], []]
    design.simulate(99)


def test_a_c_helper_that_unrolls_by_an_argument_is_copied(tmp_path, monkeypatch):
    monkeypatch.setattr(Helper, "is_worth_a_subroutine", True)
    text = """
        static int rounds(int x, int n) {
            #pragma unroll
            for (int i = 0; i < n; i++) { if (x == 7) return 1; x ^= x >> 3 ^ i; }
            return x;
        }
        static int outer(int x, int n) { return rounds(x, n) + rounds(x + 1, 2); }
        int kernel(int x) { return outer(x, 3) + outer(x, 4); }
    """
    design = compile_c(tmp_path, text)
    assert decisions(design) == [[], ["outer", "rounds"]]
    design.simulate(12345)


READER = """
    struct reader { const unsigned char *p, *end; unsigned held; char count; };
    static unsigned take(struct reader *r, int n) {
        while (r->count < n) {
            r->held = r->held << 8 | (r->p < r->end ? *r->p++ : 0);
            r->count += 8;
        }
        r->count -= n;
        return r->held >> r->count & ((1u << n) - 1);
    }
"""


def read_fields(design):
    source, out = np.arange(64, dtype=np.uint8) * 73, np.zeros(32, np.uint32)
    design.simulate(source, out, stalls=0.2)


def test_a_reader_in_a_local_struct_is_one_circuit_with_the_same_ports(tmp_path):
    text = f"""{READER}
        void kernel(const unsigned char source[64], unsigned out[32]) {{
            struct reader r = {{source, source + 24}};
            #pragma unroll
            for (int i = 0; i < 32; i++) out[i] = take(&r, 3 + i % 11);
        }}
    """
    design, copies = (compile_c(tmp_path, text, disable=x) for x in ([], ["subroutines"]))
    assert decisions(design) == [["take"], []]
    assert len(design.loops) == 1 < len(copies.loops)
    inlined = compile_c(tmp_path, text.replace("static", "__attribute__((always_inline)) static"))
    assert top_ports(design) == top_ports(copies) == top_ports(inlined)
    read_fields(design)


def top_ports(design):
    return re.search(r"module kernel \(.*?\);", design.verilog(), re.DOTALL)[0]


@pytest.mark.parametrize(
    ("helpers", "body", "subroutines", "copied"),
    [
        pytest.param(
            """struct outer { int sum; struct reader r; };
            static void add(struct outer *o) { o->sum += take(&o->r, take(&o->r, 3)); }""",
            "struct outer o = {1, r}; add(&o); add(&o); out[0] = o.sum + *o.r.p + take(&o.r, 5);",
            ["add", "take"],
            [],
            id="nested",
        ),
        pytest.param(
            "",
            "struct reader s = r; for (int i = 0; i < 9; i++) out[i] = take(&r, i) - take(&s, 7);",
            ["take"],
            [],
            id="two structs",
        ),
        pytest.param(
            """static int both(struct reader *a, struct reader *b) {
                a->p++; b->p++; return *a->p;
            }""",
            "out[0] = both(&r, &r); out[1] = take(&r, 9);",
            ["take"],
            ["both"],
            id="passed twice",
        ),
        pytest.param(
            """static struct reader *current;
            static int peek(struct reader *a) { a->p++; return *current->p; }""",
            "current = &r; out[0] = peek(&r);",
            [],
            ["peek"],
            id="reached in another way",
        ),
        pytest.param(
            """struct pair { const unsigned char *p[2]; };
            static int next(struct pair *a, int k) { return *a->p[k]++; }""",
            "struct pair a = {{source, source + 9}}; out[0] = next(&a, 0); out[1] = next(&a, 1);",
            [],
            ["next"],
            id="indexed",
        ),
        pytest.param(
            "static const unsigned char table[4] = {9, 8, 7, 6};",
            "struct reader s = {table, table + 4}; out[0] = take(&r, 9) + take(&s, 9);",
            [],
            ["take"],
            id="different arrays",
        ),
        pytest.param(
            "static int first(struct reader a) { return *a.p; }",
            "out[0] = first(r);",
            [],
            ["first"],
            id="by value",
        ),
    ],
)
def test_structs_that_hold_pointers(helpers, body, subroutines, copied, tmp_path, monkeypatch):
    monkeypatch.setattr(Helper, "is_worth_a_subroutine", True)
    text = f"""{READER} {helpers}
        void kernel(const unsigned char source[64], unsigned out[32]) {{
            struct reader r = {{source, source + 24}};
            {body}
        }}
    """
    design = compile_c(tmp_path, text)
    assert decisions(design) == [subroutines, copied]
    read_fields(design)
