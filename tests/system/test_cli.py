import json
import subprocess
import textwrap

import numpy as np
import pytest

import hlsgen
from hlsgen.cli import main
from hlsgen.ir import operations
from hlsgen.target import units
from tests.system.common import ROOT, sim
from tests.tools import require

DOT = str(ROOT / "examples" / "dot.py")


def program(scratch, body, call, signature="a: Array[i32], n: i32", name="work"):
    """The kernel's body starts on line 4."""
    path = scratch / "program.py"
    head = f"from hlsgen import *\n@kernel\ndef {name}({signature}) -> i32:\n"
    body = textwrap.indent(textwrap.dedent(body).strip(), "    ")
    path.write_text(f"{head}{body}\nif __name__ == '__main__':\n    {call}\n", encoding="utf-8")
    return str(path)


def fails(capsys, status, *words):
    assert main([*map(str, words)]) == status
    message = capsys.readouterr().err
    assert "Traceback" not in message
    assert len(message.splitlines()) <= 6
    return message


def test_unsupported_python_is_refused_at_its_line(tmp_path, capsys):
    path = program(tmp_path, "return sum({n})", "work([1], 1)")
    assert "program.py:4" in fails(capsys, 2, "sim", path)


def test_a_wrong_argument_is_refused_by_name(tmp_path, capsys):
    message = fails(capsys, 2, "sim", program(tmp_path, "return n", "work([1], 2**40)"))
    assert "`n`" in message
    assert "program.py:" in message


def test_an_index_out_of_range_names_its_line(tmp_path, capsys):
    assert "program.py:4" in fails(
        capsys, 1, "sim", program(tmp_path, "return a[n]", "work([1], 1)")
    )


def test_a_mismatch_names_its_line(tmp_path, capsys, monkeypatch):
    monkeypatch.setitem(units.HARDWARE, operations.ADD, units.HARDWARE[operations.SUB])
    message = fails(capsys, 1, "sim", program(tmp_path, "return a[0] + n", "work([5], 1)"))
    assert "program.py:4" in message


def test_a_deadlock_names_the_channel_its_line_and_a_remedy(tmp_path, capsys):
    body = """
    pending = Fifo(i32, depth=4)
    count: i32 = 0
    for i in range(n):
        pending.put(i)
        count += a[0]
    for i in range(count):
        count += pending.get()
    return count
    """
    message = fails(capsys, 1, "sim", program(tmp_path, body, "work([1], 100)"))
    assert "program.py:7: deadlock: channel `pending` is full" in message
    assert "raise its depth from 4" in message


def test_the_cycle_limit_names_the_loop(capsys):
    assert "dot.py:12" in fails(capsys, 1, "sim", DOT, "--max-cycles", 1002)
    assert "dot.py:12" in fails(capsys, 1, "sim", DOT, "--max-cycles", 10)


def test_a_program_must_call_its_kernel_and_succeed(tmp_path, capsys):
    assert "never calls" in fails(capsys, 1, "sim", program(tmp_path, "return n", "pass"))
    path = program(tmp_path, "return n", "raise SystemExit(work([1], 3))")
    assert "exit status 3" in fails(capsys, 1, "sim", path)


@pytest.mark.parametrize(
    "words",
    [
        "--latency 0",
        "--memory flash",
        "--memory ram --latency 3",
        "--mhz nan",
        "--device z80",
        "--disable everything",
        "--stalls 1",
        "--depth z=4",
        "--depth a=4",
        "--may-alias a",
        "--may-alias a,z",
        "--top other",
        "--engine steam",
    ],
)
def test_bad_options_are_bad_usage(words, capsys):
    assert fails(capsys, 2, "sim", DOT, *words.split()).startswith("error: ")


def test_an_argument_longer_than_its_depth_is_refused(tmp_path, capsys):
    path = program(tmp_path, "return a[n]", "work([1] * 9, 0)")
    assert "--depth a=9" in fails(capsys, 2, "sim", path, "--depth", "a=8")


def test_words_after_two_dashes_go_to_the_program(tmp_path, capsys):
    path = program(tmp_path, "return n", "import sys; print(work([0], int(sys.argv[2])))")
    assert main(["sim", path, "--", "--count", "7"]) == 0
    assert capsys.readouterr().out == "7\n"


def test_compile_writes_verilog_dumps_and_intervals(tmp_path):
    out = tmp_path / "new folder"
    assert main(["compile", DOT, "-o", str(out), "--dump", "narrow", "--json", str(out / "j")]) == 0
    assert "module dot" in (out / "dot.v").read_text()
    assert "load memory=a" in (out / "dot.narrow.ir").read_text()
    (loop,) = json.loads((out / "j").read_text())["loops"]
    assert (loop["line"], loop["ii"]) == (12, 1)


def test_a_failed_compile_leaves_earlier_files(tmp_path, capsys):
    assert main(["compile", program(tmp_path, "return n", "pass"), "-o", str(tmp_path)]) == 0
    before = (tmp_path / "work.v").read_bytes()
    capsys.readouterr()
    fails(capsys, 2, "compile", program(tmp_path, "return open(n)", "pass"), "-o", tmp_path)
    assert (tmp_path / "work.v").read_bytes() == before


def test_a_waveform_is_written(tmp_path):
    sim(tmp_path, DOT, "--vcd", tmp_path / "dot.vcd")
    assert "start_valid" in (tmp_path / "dot.vcd").read_text()


@pytest.mark.parametrize("name", ["module", "clk", "größe", "n"])
def test_awkward_names_give_legal_distinct_ports(name, tmp_path):
    scalars = [
        "wire",
        "clk",
        "rst",
        "n",
        "N",
        "größe",
        "grösse",
        "幅",
        "result",
        "_x",
        "reg_req_valid",
        "list",
        "signature",
    ]
    signature = ", ".join([*(f"{x}: i32" for x in scalars), "reg: Array[i32]", "Reg: Array[i32]"])
    total = " + ".join(f"{k} * {x}" for k, x in enumerate([*scalars, "reg[0]", "Reg[0]"], 1))
    design = hlsgen.compile(program(tmp_path, f"return {total}", "pass", signature, name))
    ports = list(design.component().signature.members)
    assert len({port.lower() for port in ports}) == len(ports)
    require("iverilog")
    run = design.simulate(*[1] * len(scalars), np.ones(1, np.int32), [1], engine="icarus")
    assert run.result == sum(range(len(scalars) + 3))
    (path := tmp_path / f"{design.name}.v").write_text(design.verilog())
    assert subprocess.run([require("verilator"), "--lint-only", path]).returncode == 0


def test_an_output_never_replaces_source(tmp_path, capsys):
    path = program(tmp_path, "return n", "work([0], 1)")
    assert "looks like source" in fails(capsys, 2, "sim", path, "--json", path)
    assert "is a folder" in fails(capsys, 2, "sim", path, "--report", tmp_path)


def test_outputs_stay_put_when_the_program_changes_directory(tmp_path, monkeypatch):
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path)
    path = program(tmp_path, "return n", "import os; os.chdir('elsewhere'); work([0], 1)")
    assert main(["sim", path, "--json", "out.json"]) == 0
    assert json.loads((tmp_path / "out.json").read_text())["cycles"] == 3


def test_threads_may_call_a_kernel(tmp_path):
    call = (
        "from concurrent.futures import ThreadPoolExecutor as Pool; "
        "assert list(Pool(4).map(lambda n: work([1] * 999, n), range(990, 1000))) == "
        "[*range(990, 1000)]"
    )
    path = program(tmp_path, "s: i32 = 0\nfor i in range(n):\n    s += a[i]\nreturn s", call)
    assert len(sim(tmp_path, path)["calls"]) == 10
