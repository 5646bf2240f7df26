"""What `hlsgen_rtl/netlist/_amaranth.py` relies on. A failure here names what Amaranth moved."""

import gc
import re
import warnings
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from amaranth.back import rtlil
from amaranth.hdl import (
    Array,
    Cat,
    DriverConflict,
    Fragment,
    Instance,
    Module,
    Mux,
    ResetInserter,
    Signal,
    signed,
)
from amaranth.lib.memory import Memory
from amaranth.sim import Simulator

from hlsgen_rtl.netlist import assign, flatten, may_go_unused, new_signal, preload, simulator_state
from hlsgen_rtl.netlist._amaranth import copy_signal

ROOT = Path(__file__).parents[2]
READER = "rtl/hlsgen_rtl/netlist/_amaranth.py"


def moved(what):
    return f"Amaranth no longer has {what}; update {READER}"


def memory_fragment():
    memory = Memory(shape=8, depth=2, init=[1, 2])
    memory.read_port(transparent_for=[memory.write_port()])
    return Fragment.get(memory, None)


def statements():
    m, a = Module(), Signal(2)
    with m.Switch(a):
        with m.Case(1, "1-"):
            m.d.sync += a.eq(0)
        with m.Default():
            pass
    return Fragment.get(m, None).statements["sync"]


A, B = Signal(4), Signal(2)
SAMPLES = {
    "_ast.Operator": (lambda: A + B, "operator operands"),
    "_ast.Slice": (lambda: A[1:3], "value start stop"),
    "_ast.Part": (lambda: A.word_select(B, 2), "value offset width stride"),
    "_ast.Concat": (lambda: Cat(A, B), "parts"),
    "_ast.SwitchValue": (lambda: Array([A, B])[B].as_value(), "test cases"),
    "_ast.Assign": (lambda: statements()[0].cases[0][1][0], "lhs rhs"),
    "_ast.Switch": (lambda: statements()[0], "test cases"),
    "_ir.Fragment": (lambda: Fragment.get(Module(), None), "statements subfragments domains"),
    "_ir.Instance": (lambda: Instance("cell", o_q=A), "ports"),
    "_mem.MemoryInstance": (memory_fragment, "_data.init._raw _attrs _read_ports _write_ports"),
    "_mem.MemoryInstance._ReadPort": (
        lambda: memory_fragment()._read_ports[0],
        "_domain _addr _data _en _transparent_for",
    ),
    "_mem.MemoryInstance._WritePort": (
        lambda: memory_fragment()._write_ports[0],
        "_domain _addr _data _en",
    ),
}


def follow(start, path, owner):
    try:
        return reduce(getattr, path.split("."), start)
    except AttributeError:
        pytest.fail(moved(f"{owner}.{path}"))


def private(name):
    module, _, path = name.partition(".")
    try:
        return follow(import_module(f"amaranth.hdl.{module}"), path, f"amaranth.hdl.{module}")
    except ImportError:
        pytest.fail(moved(f"the module amaranth.hdl.{module}"))


@pytest.mark.parametrize("name", SAMPLES)
def test_classes_and_their_fields(name):
    make, fields = SAMPLES[name]
    sample = make()
    assert type(sample) is private(name), moved(f"{name} as the class of {sample!r}")
    for field in fields.split():
        follow(sample, field, name)


def test_every_private_class_that_the_reader_names_exists():
    names = set(re.findall(r"\b_(?:ast|mem)\.[A-Z]\w+", (ROOT / READER).read_text("utf-8")))
    assert names - set(SAMPLES) == {"_ast.DUID", "_ast.Print", "_ast.Property"}
    assert all(isinstance(private(name), type) for name in names)


def test_the_form_of_cases():
    patterns = [case[0] for case in statements()[0].cases]
    assert patterns == [("01", "1-"), None], moved("cases as strings of bits, or None")
    patterns = [case[0] for case in Mux(B, A, A).cases]
    assert patterns == [("00",), None], moved("Mux as a SwitchValue that tests for 0")


def test_a_fragment_is_kept_unless_it_is_transformed():
    def child(wrap):
        m, fragment = Module(), Fragment()
        m.submodules.part = wrap(fragment)
        ((found, name, _),) = Fragment.get(m, None).subfragments
        return name, found is fragment

    assert child(lambda x: x) == ("part", True), moved("subfragments that keep their identity")
    assert child(ResetInserter(B[0])) == ("part", False), moved("transformers that copy fragments")


def test_the_warning_of_an_unused_elaboratable_can_be_stopped():
    def complaints(prepare):
        Fragment.get(Module(), None)  # Amaranth is silent until something is elaborated.
        gc.collect()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            prepare(Module())
            gc.collect()
        return len(caught)

    assert (complaints(id), complaints(may_go_unused)) == (1, 0), moved("_MustUse__silence")


def test_preloading_and_the_simulators_state():
    m = Module()
    m.submodules.memory = memory = Memory(shape=8, depth=3, init=[])
    memory.read_port()
    follow(memory, "init._raw", "Memory")
    preload(memory, [7, 9])
    assert list(memory.init) == [7, 9, 0], moved("Memory.init._raw as the initial words")
    simulator = Simulator(m)
    follow(simulator, "_engine._state.slots", "Simulator")
    assert (7, 9, 0) in simulator_state(simulator), moved("a simulator's slots, with `data`")


def test_signals_made_without_the_constructor_have_all_its_fields():
    def fields(signal):
        own = {"duid": None, "src_loc": None, "_format": repr(vars(signal._format))}
        return vars(signal) | own

    plain, unusual = Signal(5, name="a"), Signal(signed(4), name="b", init=-3, reset_less=True)
    for made, expected in (new_signal(5, "a"), plain), (copy_signal(unusual), unusual):
        assert fields(made) == fields(expected), moved("these fields of a Signal")
        assert made.duid > expected.duid, moved("a number for each Signal")


def test_assign_adds_the_statement_that_a_domain_would():
    def design(add):
        m, a, b = Module(), Signal(4, name="a"), Signal(2, name="b")
        with m.If(a[0]):
            add(m, a, a + 1, "sync")
        add(m, Cat(b), a, "comb")
        add(m, a[1], b, "sync")
        return repr(Fragment.get(m, None).statements), rtlil.convert(m, ports=[b], emit_src=False)

    def as_usual(m, target, value, domain):
        m.d[domain] += target.eq(value)

    assert design(assign) == design(as_usual), moved("a Module's list of statements")


def test_a_conflict_that_assign_makes_is_refused():
    m, a = Module(), Signal(4)
    assign(m, a, B)
    assign(m, a[1], B, "sync")
    with pytest.raises(DriverConflict):
        flatten(m, [B], [a])
    with pytest.raises(DriverConflict):
        rtlil.convert(m, ports=[a, B])


def test_no_other_module_names_what_is_private():
    private = re.compile(r"_MustUse|amaranth(\.\w+)*\._[a-z]|\._engine\._state|\.subfragments")
    files = [
        file
        for package in ("hlsgen", "rtl", "sim", "boards")
        for file in (ROOT / package).rglob("*.py")
    ]
    assert [file for file in files if private.search(file.read_text("utf-8"))] == [ROOT / READER]
