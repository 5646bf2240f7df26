"""Runs inside Icarus: cocotbext-axi's stream source and sink around the UDP filter."""

import itertools
import logging
import os
import pickle
import random
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, with_timeout
from cocotb_tools.runner import get_runner
from cocotbext import axi

from tests import tools


def filtered(verilog, port, frames, pauses, folder):
    tools.require("iverilog")
    (source := folder / "udp_filter.v").write_text(verilog)
    (job := folder / "job.pickle").write_bytes(pickle.dumps((port, frames, pauses)))
    runner = get_runner("icarus")
    runner.build(
        sources=[source], hdl_toplevel="udp_filter", build_dir=folder, timescale=("1ns", "1ps")
    )
    runner.test(__name__, "udp_filter", extra_env={"JOB": str(job)}, build_dir=folder)
    return pickle.loads(job.with_suffix(".out").read_bytes())


@cocotb.test()
async def send_frames(dut):
    job = Path(os.environ["JOB"])
    port, frames, pauses = pickle.loads(job.read_bytes())
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.WARNING)
    Clock(dut.clk, 10, "ns").start()
    source = axi.AxiStreamSource(axi.AxiStreamBus.from_prefix(dut, "frames"), dut.clk, dut.rst)
    sink = axi.AxiStreamSink(axi.AxiStreamBus.from_prefix(dut, "passed"), dut.clk, dut.rst)
    draw = random.Random(1).random
    for end in source, sink:
        end.set_pause_generator(draw() < pauses for _ in itertools.count())
    dut.port.value, dut.rst.value = port, 1
    await ClockCycles(dut.clk, 3)
    dut.rst.value = 0
    for frame in frames:
        await source.send(frame)
    await with_timeout(source.wait(), 1, "ms")
    await ClockCycles(dut.clk, 200)
    received = [bytes(sink.recv_nowait().tdata) for _ in range(sink.count())]
    job.with_suffix(".out").write_bytes(pickle.dumps(received))
