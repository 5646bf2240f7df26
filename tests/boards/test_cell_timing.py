import pytest

from benchmarks.cell_timing import NET_NS, bare_period, cell_periods, read_library


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    types = ["FDRE", "LUT2", "MUXF7", "CARRY4", "DSP48E1", "RAMB36E1"]
    return read_library(types, tmp_path_factory.mktemp("library"))


def cell(cell_type, inputs, outputs, registers=""):
    optional = ("AREG", "BREG", "CREG", "DREG", "ADREG", "MREG", "PREG")
    return {
        "type": cell_type,
        "parameters": {name: str(int(name == registers)) for name in optional},
        "connections": inputs | outputs,
        "port_directions": dict.fromkeys(inputs, "input") | dict.fromkeys(outputs, "output"),
    }


def period(library, *between):
    """Of a path that leaves a flip-flop on net 1, and reaches another on net 9."""
    cells = {"from": cell("FDRE", {}, {"Q": [1]}), "to": cell("FDRE", {"D": [9]}, {})}
    return cell_periods(cells | dict(enumerate(between)), library)["to"]


def test_a_path_is_its_cells_and_its_routed_nets(library):
    lut = cell("LUT2", {"I0": [1], "I1": [1]}, {"O": [2]})
    mux = cell("MUXF7", {"I0": [2], "I1": ["0"], "S": ["0"]}, {"O": [9]})
    assert bare_period(library) == pytest.approx(0.303 + NET_NS)
    assert period(library, lut, mux) == pytest.approx(0.303 + 0.238 + 0.217 + 2 * NET_NS)


def test_a_carry_chain_is_not_routed(library):
    low = cell("CARRY4", {"S": [1]}, {"CO": [2, 3, 4, 5]})
    high = cell("CARRY4", {"CI": [5]}, {"O": [9]})
    assert period(library, low, high) == pytest.approx(0.303 + 0.508 + 0.222 + 2 * NET_NS)


def test_rams_and_dsps_are_timed_without_their_registers(library):
    assert period(library, cell("RAMB36E1", {}, {"DOADO": [9]})) == pytest.approx(2.454 + NET_NS)
    dsp = cell("DSP48E1", {"A": [1]}, {"P": [9]})
    assert period(library, dsp) == pytest.approx(0.303 + 2.823 + 2 * NET_NS)
    with pytest.raises(ValueError, match="has taken in a register"):
        period(library, cell("DSP48E1", {"A": [1]}, {"P": [9]}, registers="MREG"))
