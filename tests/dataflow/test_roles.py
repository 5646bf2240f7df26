"""What elements declare reaches the linker, the list of parts and the error messages."""

from dataclasses import dataclass

import pytest

import hlsgen
from hlsgen import Array, i32, kernel, u8
from hlsgen import dataflow as df
from hlsgen.api import diagnosis
from hlsgen.dataflow.roles import Obstacle, Wait
from hlsgen_rtl.verilog import to_verilog


@kernel
def mixed(read: Array[i32, 16], updated: Array[i32, 16], narrow: Array[u8, 1024]) -> None:
    for i in range(16):
        updated[i] += read[i] + narrow[i]


@pytest.fixture
def compiled():
    return hlsgen.compile(mixed, memory="ram", disable="static")._compiled


def test_a_load_rereads_only_a_wide_word_that_cannot_change(compiled):
    rereads = {load.memory.name: load.rereads for load in compiled.graph.all(df.Load)}
    assert (rereads["read"], rereads["updated"], rereads["narrow"]) == (True, False, False)


def test_parts_are_those_that_were_made(compiled):
    to_verilog(compiled.new_circuit())
    load, buffer = compiled.graph.all(df.Load)[0], compiled.graph.all(df.Buffer)[0]
    assert compiled.parts[f"{compiled.names[load]}_gate"] == ("load", load.location)
    assert compiled.parts[compiled.names[buffer]].kind == "buffer"
    assert f"{compiled.names[buffer]}_gate" not in compiled.parts
    assert compiled.parts["call"].kind == "call"


def test_a_deadlock_names_what_a_new_element_declares(compiled):
    @dataclass(eq=False, kw_only=True)
    class Ticket(df.Sink):
        obstacle = Obstacle(Wait.MEMORY_ORDER, "a ticket", queue="the ticket queue")

    error = diagnosis._deadlock([df.Sink(), Ticket()], compiled)
    assert "the ticket queue does not move" in str(error)
