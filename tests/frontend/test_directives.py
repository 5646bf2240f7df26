"""A full unroll relies on the count that the front end found."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, i32, kernel, u8, unroll
from hlsgen.errors import Refused
from hlsgen.frontend.c import CSource
from hlsgen.frontend.python import PythonSource
from hlsgen.frontend.structurer import structure
from hlsgen.ir.structure import Loop


def bounds(source):
    loops = [node for node in structure(source.translate()).body.walk() if isinstance(node, Loop)]
    return [loop.directives.most_trips for loop in loops]


def c_file(folder, header, body):
    path = folder / "program.c"
    loop = f"#pragma unroll\nfor ({header}) {{ {body} }}"
    path.write_text(f"int kernel(int n, int a[10], int v) {{\n{loop}\nreturn v;\n}}\n")
    return path


@kernel
def leaves_early(n: i32, a: Array[i32, 10], v: i32) -> i32:
    for j in unroll(range(4)):
        if a[a[2 * j] & 7] == 5:
            continue
        v += 1
        if n == 8 and j < 3:
            a[j] = n
        elif j == 1:
            return v - a[j + 2] // 3
    return v


LEAVES_EARLY = """
    if (a[a[2 * j] & 7] == 5) continue;
    v += 1;
    if (n == 8 && j < 3) a[j] = n;
    else if (j == 1) return v - a[j + 2] / 3;
"""


@pytest.mark.parametrize("language", ["python", "c"])
def test_a_loop_with_continue_and_return_unrolls_fully(language, tmp_path):
    path = c_file(tmp_path, "int j = 0; j < 4; j++", LEAVES_EARLY)
    design = hlsgen.compile(path if language == "c" else leaves_early)
    for n, fill, expected in [(8, 3, 4), (0, 3, 1), (0, 5, 0)]:
        assert design.simulate(n, np.full(10, fill, np.int32), 0).result == expected


def test_python_bounds():
    @kernel
    def f(a: Array[i32, 10], n: u8):
        for i in unroll(range(9, 0, -3)):
            for j in unroll(range(i)):
                a[j] += 1
        for i in unroll(range(1, n, 2)):
            a[0] += i
        for i, x in enumerate(unroll(a)):
            a[i] = x + 1
        for i in unroll(range(4)):
            a[i] = 0
            break

    assert bounds(PythonSource(f)) == [3, 9, 127, 10]


@pytest.mark.parametrize(
    ("header", "most"),
    [
        ("int j = 0; j < 4; j++", 4),
        ("int j = 9; j >= 0; j -= 3", 4),
        ("unsigned char j = 254; j != 3; j++", 5),
        ("int j = 1; j < 100; j *= 2", 7),
        ("int j = 0, k = 9; j < k; j++, k--", 5),
        ("int j = 0; j < 6 && v != n; j++", 6),
        ("int j = 0; j < n; j++", None),
        ("int j = n; j < 4; j++", None),
        ("int j = 0; j < 4; j += a[0]", None),
    ],
)
def test_c_bounds(header, most, tmp_path):
    assert bounds(CSource([c_file(tmp_path, header, "v += a[j & 7];")])) == [most]


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("for (; i < n; i++) {", "in: v ^= i; }"),
        ("do {", "in: v ^= i; } while (++i < n);"),
        ("for (; i < n; i++) { v++; in: v ^= i; }", ""),
        ("for (; i < n; i++) { v++; in:;", "}"),
        ("do { v++; in:;", "} while (++i < n);"),
        ("do {", "in:; } while (++i < n);"),
    ],
)
@pytest.mark.parametrize("body", ["v += a[j];", "v += a[j]; if (v == 5) break;"])
def test_a_goto_into_another_loop_does_not_hide_the_count(before, after, body, tmp_path):
    (path := tmp_path / "program.c").write_text(f"""
        int kernel(int n, int a[10], int v) {{
            int i = 0;
            if (n & 1) goto in;
            {before}
            #pragma unroll
            for (int j = 0; j < 4; j++) {{ {body} }}
            {after}
            return v;
        }}
    """)
    design = hlsgen.compile(path)
    assert len(design.loops) == 1
    for n in range(4):
        design.simulate(n, np.arange(10, dtype=np.int32), 2)


def test_a_counter_that_the_body_may_move_has_no_bound(tmp_path):
    path = c_file(tmp_path, "int j = 0; j < 4; j++", "if (a[j]-- > 0) j--;")
    with pytest.raises(Refused, match="cannot be unrolled fully"):
        hlsgen.compile(path)
