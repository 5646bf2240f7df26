"""The sizes of array parameters are those that the definition declares."""

import pytest

from hlsgen.frontend.c import CSource, clang
from tests.frontend.c.support import source

PLAIN = {
    "#define N 3\nenum { M = 2 };\nvoid kernel(char a[N * M + sizeof(int)]) {}": [10],
    "typedef char row[4]; typedef row grid[3];\nvoid kernel(const grid a, row b, row *c) {}": [
        12,
        4,
        None,
    ],
    "void kernel(char a[static restrict 3], char b[const 2], char (c)[5]) {}": [3, 2, 5],
    "void kernel(a, n, b)\nchar b[2], a[7]; int n;\n{}": [7, 2],
    "void kernel(int n, char a[n], char b[n][2], char c[2][n], char d[], char e[0]) {}": [None] * 5,
    "void kernel(char é[3], char a$[4], char été[5]) {}": [3, 4, 5],
    "void kernel(char a[3], __typeof__(a) b) {}": [3, None],
    "void kernel(char a[9], char *b, char c[2]);\nvoid kernel(char a[3], char b[4], char *c) {}": [
        3,
        4,
        None,
    ],
    "#define N 3\nvoid kernel(char a[N]) {}\n#undef N\n#define N 4": [3],
    'char *s = "kernel(char a[9]) {";\r\nvoid kernel(char a[3]\r\n  /* a[8], */)\r\n{}': [3],
    "void kernel(char a[3], char *) {}": [3, None],
}
HIDDEN_BRACE = [
    "#define DEFINE(f, n) void f(char a[n]) { a[0] = 1; }\nDEFINE(other, 9)\nDEFINE(kernel, 3)",
    "void other(char a[9]) {} void kernel(char a[3]) {}",
    "/* é { */ void kernel(char a[3]) {}",
    "void kernel(char a[3]) <% %>",
    '#line 70 "elsewhere.y"\nvoid kernel(char a[3]) {}',
    "#line 70\nvoid kernel(char a[3]) {}",
]


def sizes(kernel):
    return [array.size for array in kernel.translate().arrays]


@pytest.mark.parametrize("text", PLAIN)
def test_sizes_take_at_most_one_run_of_clang(text, tmp_path, monkeypatch):
    runs, run = [], clang._run
    monkeypatch.setattr(clang, "_run", lambda *given: runs.append(given) or run(*given))
    monkeypatch.setattr("hlsgen.frontend.c.kernel.indexed_by_rows", lambda *_: set())
    assert sizes(source(tmp_path, text)) == PLAIN[text]
    assert sum("-emit-llvm" not in flags for _, flags in runs) <= 1


@pytest.mark.parametrize("text", HIDDEN_BRACE)
def test_the_body_is_found_wherever_it_opens(text, tmp_path):
    assert sizes(source(tmp_path, text)) == [3]


def test_a_kernel_in_an_included_file(tmp_path):
    (tmp_path / "size.h").write_text("#define M 2")
    (tmp_path / "body.h").write_text('#include "size.h"\nvoid kernel(char a[N * M]) {}')
    (tmp_path / "main.c").write_text('#include "body.h"')
    assert sizes(CSource([tmp_path / "main.c"], define=["N=3"])) == [6]
