import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import hlsgen
from hlsgen_sim import Simulator, cache, fingerprint, native
from hlsgen_sim.engines import jit
from tests.sim.circuits import mixer
from tests.sim.test_engines import story

ROOT = Path(__file__).parents[2]
PACKAGES = ("hlsgen", "hlsgen_rtl", "hlsgen_boards")


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HLSGEN_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


def forbid_building(monkeypatch):
    def refuse(*args, **kwargs):
        raise AssertionError("it was built again")

    monkeypatch.setattr(jit, "flatten", refuse)
    monkeypatch.setattr(cache.Entry, "store", refuse)


def test_a_cached_build_behaves_the_same(home, monkeypatch, tmp_path):
    first = story("jit", tmp_path / "first.vcd", identity=b"mixer")
    forbid_building(monkeypatch)
    assert story("jit", tmp_path / "second.vcd", identity=b"mixer") == first
    assert (tmp_path / "first.vcd").read_bytes() == (tmp_path / "second.vcd").read_bytes()


def test_counting_and_tracing_have_builds_of_their_own(home, tmp_path):
    expected = story("jit")
    Simulator(mixer(), identity=b"mixer").close()
    assert story("jit", identity=b"mixer") == expected
    assert story("jit", tmp_path / "wave.vcd", identity=b"mixer") == expected
    assert "result_0" in (tmp_path / "wave.vcd").read_text()


def test_another_processor_or_llvmlite_is_a_miss(home, monkeypatch):
    target, _, features = native._host()
    counts = []
    for owner, name, value in [
        (native, "_host", native._host),
        (native, "_host", lambda: (target, "generic", features)),
        (native.llvmlite, "__version__", "other"),
    ]:
        monkeypatch.setattr(owner, name, value)
        native.Library([native.Function("nothing", 0)], optimise=False)
        counts.append(len(os.listdir(home)))
    assert counts == [1, 2, 3]


@pytest.mark.parametrize("damage", [lambda x: b"", lambda x: x[:-1], lambda x: x[:40] + x[:39:-1]])
def test_a_corrupt_entry_is_a_miss_and_is_mended(home, monkeypatch, damage):
    expected = story("jit", identity=b"mixer")
    for file in home.iterdir():
        file.write_bytes(damage(file.read_bytes()))
    assert story("jit", identity=b"mixer") == expected
    forbid_building(monkeypatch)
    Simulator(mixer(), count=True, stalls=0.4, identity=b"mixer").close()


def test_a_folder_that_cannot_be_made_is_a_miss(home):
    home.write_text("a file")
    cache.Entry("key").store(b"data")
    assert cache.Entry("key").load() is None


@pytest.mark.parametrize(("limit", "value"), [("_MOST_BYTES", 2500), ("_MOST_ENTRIES", 2)])
def test_the_least_recently_used_go_first_and_other_files_stay(home, monkeypatch, limit, value):
    monkeypatch.setattr(cache, limit, value)
    for key in "ab":
        cache.Entry(key).store(bytes(1000))
    (home / "notes.txt").write_bytes(bytes(5000))
    for file in home.iterdir():
        os.utime(file, (0, 0))
    cache.Entry("a").load()
    cache.Entry("c").store(bytes(1000))
    assert [key for key in "abc" if cache.Entry(key).load()] == ["a", "c"]
    assert (home / "notes.txt").exists()


def test_the_folder(monkeypatch, tmp_path):
    assert cache.folder() is None  # As for every other test.
    monkeypatch.delenv("HLSGEN_CACHE")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    assert cache.folder() == tmp_path / "hlsgen"


def test_a_fingerprint_sees_every_change(tmp_path):
    def of(constant, **options):
        file = tmp_path / "kernel.py"
        file.write_text(
            "from hlsgen import *\n@kernel\n"
            f"def f(a: Array[i32, 4]) -> i32:\n    return a[1] ^ {constant}\n"
        )
        return fingerprint.fingerprint(hlsgen.compile(file, **options)._compiled, PACKAGES)

    prints = [of(5), of(500), of(5, latency=9), of(5, memory="ram")]
    assert None not in prints and len(set(prints)) == 4


def test_a_fingerprint_tells_apart_what_looks_equal():
    shared = [1]
    values = [0, False, 0.0, -0.0, "0", b"0", (0,), [0], {0}, {0: 0}, [shared, shared], [[1], [1]]]
    values += [cache.folder, replace, len, abs, Path("a"), Path("b")]
    prints = {fingerprint.fingerprint(value, ("hlsgen_sim",)) for value in values}
    assert None not in prints and len(prints) == len(values)


@pytest.mark.parametrize("value", [lambda: 0, sys.__stdin__, pytest.approx(1)])
def test_foreign_code_has_no_fingerprint(value):
    assert fingerprint.fingerprint([value], PACKAGES) is None


def test_a_fingerprint_follows_the_code(tmp_path, monkeypatch):
    source = tmp_path / "changing" / "__init__.py"
    source.parent.mkdir()
    monkeypatch.syspath_prepend(tmp_path)

    def after_writing(text, started):
        source.write_text(text)
        monkeypatch.setattr(fingerprint, "_STARTED", source.stat().st_ctime + started)
        fingerprint._code.cache_clear()
        return fingerprint.fingerprint(0, ("changing",))

    assert after_writing("a = 1", 1) == after_writing("a = 1", 1) != after_writing("a = 2", 1)
    assert after_writing("a = 3", -1) is None


@pytest.mark.parametrize("example", ["histogram.py", "spmv.c"])
def test_a_second_run_of_the_command_stores_nothing(home, example):
    def entries_after_a_run(seed):
        command = [sys.executable, "-m", "hlsgen", "sim", str(ROOT / "examples" / example)]
        subprocess.run(command, env=os.environ | {"PYTHONHASHSEED": seed}, check=True)
        return {file.name: file.stat().st_ino for file in home.iterdir()}

    first = entries_after_a_run("1")
    assert len(first) == 3  # The netlist, its code and the bench's.
    assert entries_after_a_run("2") == first


def test_functions_call_one_another_across_modules_that_are_cached_apart(home, monkeypatch):
    monkeypatch.setattr(native, "_LINES_PER_MODULE", 1)
    inner, outer = native.Function("inner", 0, 1), native.Function("outer", 0, 1)
    inner.leave(inner.words[0] * 3)
    outer.leave(outer.call(inner, outer.words[0]) + 1)
    for _ in range(2):
        library = native.Library([outer, inner], optimise=False)
        assert library.function("outer")(5) == 16
        assert len(list(home.iterdir())) == 2
