import sys

import pytest

from hlsgen.errors import Failure, Mismatch, Refused
from hlsgen.frontend.python import PythonSource, find_kernel, run_program
from tests.frontend.python.harness import checked

KERNELS = """\
import sys
from hlsgen.language import *

@kernel
def inner(größe: u8) -> u8:
    return größe + 1

@kernel
def outer(x: u8) -> u8:
    return inner(x) * 2  # «twice»

"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="program.py", **options):
        (tmp_path / name).write_text(text, **{"encoding": "utf-8"} | options)
        return tmp_path / name

    return write


def in_software(kernel):
    return None


def test_only_outermost_calls_are_diverted(write, capsys):
    write("SEVEN = 7", "beside_the_program.py")
    main = "from beside_the_program import SEVEN\nprint(__name__, sys.argv[1:], outer(x=SEVEN))"
    before, seen = (sys.argv, sys.path[:], sys.modules["__main__"]), []

    def divert(kernel):
        seen.append(kernel.name)
        return lambda x: kernel(x) + 100

    assert run_program(write(KERNELS + main), ["-n"], divert) == 0
    assert capsys.readouterr().out == "__main__ ['-n'] 116\n"
    assert seen == ["outer"]
    assert (sys.argv, sys.path, sys.modules["__main__"]) == before


def test_a_file_as_an_editor_saves_it(write):
    text = KERNELS.replace("    ", "\t")
    path = write(
        text + "assert outer(1) == 4", "mön programme.py", encoding="utf-8-sig", newline="\r\n"
    )
    assert run_program(path, [], checked) == 0
    path = write(text.replace("größe + 1", "größe + {}"), encoding="utf-8-sig", newline="\r\n")
    with pytest.raises(Refused) as caught:
        PythonSource(find_kernel(path, "outer")).translate()
    line, caret = caught.value.location.excerpt()
    assert line[caret.index("^") :] == "{}"


@pytest.mark.parametrize(("code", "status"), [("", 0), ("3", 3), ("'why'", 1)])
def test_exit_status(write, code, status):
    assert run_program(write(f"raise SystemExit({code})"), [], in_software) == status


def test_the_programs_own_exception(write, capsys):
    path = write(KERNELS + "try:\n    outer(-1)\nexcept Exception:\n    [][0]")
    assert run_program(path, [], checked) == 1
    report = capsys.readouterr().err
    files = {line.split('"')[1] for line in report.splitlines() if line.startswith("  File")}
    assert files == {str(path)} and report.endswith("IndexError: list index out of range\n")


@pytest.mark.parametrize("caught", ["Exception", "BaseException"])
def test_a_mismatch_cannot_be_swallowed(write, caught):
    def stand_in(x):
        raise Mismatch("wrong")

    path = write(KERNELS + f"try:\n    outer(1)\nexcept {caught}:\n    sys.exit(0)")
    with pytest.raises(Mismatch):
        run_program(path, [], lambda kernel: stand_in)


def test_errors_that_software_raises_can_be_caught_and_otherwise_propagate(write):
    path = write(KERNELS + "try:\n    outer(-1)\nexcept Exception:\n    sys.exit(outer(1))")
    assert run_program(path, [], checked) == 4
    with pytest.raises(Refused, match="argument `x`"):
        run_program(write(KERNELS + "outer(-1)"), [], checked)


def test_find_kernel(write):
    path = write(KERNELS + "if __name__ == '__main__':\n    raise ValueError")
    assert find_kernel(path, "outer")(1) == 4
    for top in (None, "other"):
        with pytest.raises(Refused, match="--top: inner, outer"):
            find_kernel(path, top)
    write(KERNELS, "kernel_library.py")
    text = (
        "from kernel_library import *\n@kernel\ndef own() -> u8:\n    return outer(1)\nalias = own"
    )
    assert find_kernel(write(text, "user.py"), None).name == "own"


@pytest.mark.parametrize(
    ("text", "kind", "message"),
    [
        ("x = 1", Refused, "has no kernel"),
        ("def f(:", Refused, r"program\.py:1: invalid syntax"),
        ("\n1 / 0", Failure, r"program\.py:2: the program fails as it loads: ZeroDivisionError"),
        ("from hlsgen.language import *\nUInt[0]", Refused, r"program\.py:2: a width must be"),
        ("x = 1" + " + x" * 50_000, Refused, "nested too deeply"),
        ("x = 1\0", Refused, "null bytes"),
    ],
    ids=range(6),
)
def test_files_that_do_not_load(write, text, kind, message):
    with pytest.raises(kind, match=message):
        find_kernel(write(text), None)


def test_a_missing_file(tmp_path):
    with pytest.raises(Refused, match="cannot read"):
        run_program(tmp_path / "absent.py", [], in_software)
