"""Runs inside Icarus: a processor, memory and streams from cocotbext-axi around a kernel.

It knows the registers only from the C header. `run` is the side that tests call.
"""

import logging
import os
import pickle
import random
import re
from dataclasses import dataclass, field
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.queue import Queue
from cocotb.simtime import get_sim_time
from cocotb.triggers import ClockCycles, RisingEdge, Timer, with_timeout
from cocotb_tools.runner import get_runner
from cocotbext import axi

from tests import tools

PERIOD = 10
"""Nanoseconds."""


@dataclass
class Call:
    arguments: dict[str, int] = field(default_factory=dict)
    memory: dict[int, bytes] = field(default_factory=dict)
    """By address. Any other word answers with an error."""
    streams: dict[str, list[int]] = field(default_factory=dict)
    meddle: str | None = None
    """An argument to overwrite while the call runs."""


@dataclass
class Outcome:
    results: dict[str, int]
    memory: dict[int, bytes]
    streams: dict[str, list[int]]
    errors: set[str]
    bursts: dict[str, list[int]]
    """The lengths on each address channel, such as `a_ar`."""
    cycles: int


def run(verilog, header, calls, folder, *, latency=1, pauses=0.0):
    tools.require("iverilog")
    source, job = folder / "kernel.v", folder / "job"
    source.write_text(verilog)
    top = re.search(r"^module (\w+)", verilog, re.MULTILINE)[1]
    memories = re.findall(r"#define \w+_ERROR_BIT_(\w+)", header)
    ends = re.findall(r"(input|output)[a-z ]* (\w+)_tvalid", verilog)
    streams = {name: direction == "input" for direction, name in ends}
    job.write_bytes(pickle.dumps((header, memories, streams, calls, latency, pauses)))
    runner = get_runner("icarus")
    runner.build(sources=[source], hdl_toplevel=top, build_dir=folder, timescale=("1ns", "1ns"))
    runner.test(test_module=__name__, hdl_toplevel=top, extra_env={"JOB": str(job)})
    return pickle.loads(job.with_name("outcomes").read_bytes())


class Memory:
    """A target for cocotbext-axi's subordinates, which turn an exception into SLVERR."""

    def load(self, regions):
        self.regions = {start: bytearray(data) for start, data in regions.items()}

    async def read(self, address, length):
        found = [self._locate(address + k) for k in range(length)]
        if not any(found):
            raise IndexError(address)
        return bytes(place[0][place[1]] if place else 0 for place in found)

    async def write(self, address, data):
        for k, byte in enumerate(data):
            region, offset = self._locate(address + k)
            region[offset] = byte

    def _locate(self, address):
        for start, region in self.regions.items():
            if 0 <= address - start < len(region):
                return region, address - start
        return None


class Host:
    def __init__(self, dut, header, memories, streams, latency, pauses):
        self.dut, self.latency, self.pauses = dut, latency, pauses
        self.rng, self.memory, self.bursts = random.Random(0), Memory(), {}
        prefix = re.search(r"#ifndef (\w+)REGISTERS_H", header)[1]
        macros = re.findall(rf"#define {prefix}(\w+) (\w+?)u?\n", header)
        self.macros = {name: int(value, 0) for name, value in macros}
        clocking = dut.clk, dut.rst

        bus = axi.AxiLiteBus.from_prefix(dut, "s_axi_control")
        self.lite = axi.AxiLiteMaster(bus, *clocking)
        self._pause_channels(self.lite.write_if, "aw", "w", "b")
        self._pause_channels(self.lite.read_if, "ar", "r")
        held = {"s_axi_control_b": ["resp"], "s_axi_control_r": ["data"]}
        for name in memories:
            port = f"m_axi_{name}"
            if hasattr(dut, f"{port}_arvalid"):
                bus = axi.AxiReadBus.from_prefix(dut, port)
                reader = axi.AxiSlaveRead(bus, *clocking, target=self.memory)
                self._pause_channels(reader, "ar", "r")
                self._delay(reader.ar_channel, name, "ar")
                held[f"{port}_ar"] = ["addr", "len"]
            if hasattr(dut, f"{port}_awvalid"):
                bus = axi.AxiWriteBus.from_prefix(dut, port)
                writer = axi.AxiSlaveWrite(bus, *clocking, target=self.memory)
                writer.w_channel.queue_occupancy_limit = 2 + latency
                self._pause_channels(writer, "aw", "w", "b")
                self._delay(writer.aw_channel, name, "aw")
                held |= {f"{port}_aw": ["addr", "len"], f"{port}_w": ["data", "strb", "last"]}
        self.sources, self.sinks = {}, {}
        for name, is_input in streams.items():
            kind, ends = (
                (axi.AxiStreamSource, self.sources) if is_input else (axi.AxiStreamSink, self.sinks)
            )
            ends[name] = kind(axi.AxiStreamBus.from_prefix(dut, name), *clocking, byte_lanes=1)
            self._pause(ends[name])
        self.held = held

    def _pause_channels(self, interface, *names):
        for name in names:
            self._pause(getattr(interface, f"{name}_channel"))

    def _pause(self, channel):
        def pattern():
            while True:  # Now and then a long pause, which lets other channels overtake.
                yield from [True] * 40 * (self.rng.random() < 0.01)
                yield self.rng.random() < self.pauses

        if self.pauses:
            channel.set_pause_generator(pattern())

    def _delay(self, channel, port, prefix):
        """Makes the subordinate see each address `latency` cycles late, and notes its length."""
        receive, queue = channel.recv, Queue()

        async def accept():
            while True:
                burst = await receive()
                lengths = self.bursts.setdefault(f"{port}_{prefix}", [])
                lengths.append(int(getattr(burst, f"{prefix}len")) + 1)
                queue.put_nowait((get_sim_time("ns") + (self.latency - 1) * PERIOD, burst))

        async def receive_late():
            due, burst = await queue.get()
            if due > get_sim_time("ns"):
                await Timer(due - get_sim_time("ns"), "ns")
            return burst

        channel.recv = receive_late
        cocotb.start_soon(accept())

    async def check_that_offers_hold(self):
        channels = {
            prefix: [getattr(self.dut, prefix + name) for name in ("valid", "ready", *fields)]
            for prefix, fields in self.held.items()
        }
        stalled = {}
        while True:
            await RisingEdge(self.dut.clk)
            for prefix, (valid, ready, *fields) in channels.items():
                offer = [signal.value for signal in fields] if valid.value else None
                assert stalled.pop(prefix, offer) == offer, f"{prefix} changed while stalled"
                if offer and not ready.value:
                    stalled[prefix] = offer

    def _named(self, kind):
        return {n.removeprefix(kind): v for n, v in self.macros.items() if n.startswith(kind)}

    def _bytes(self, name):
        return -(-self.macros[f"BITS_{name}"] // 8)

    async def _read(self, offset, length=4):
        return int.from_bytes((await self.lite.read(offset, length)).data, "little")

    async def call(self, call):
        macros, lite = self.macros, self.lite
        self.memory.load(call.memory)
        self.bursts = {}
        for name, value in call.arguments.items():
            size = self._bytes(name)
            # In two parts, which share a word, so that write strobes matter.
            data = (value % (1 << 8 * size)).to_bytes(size, "little")
            for start, part in ((1, data[1:]), (0, data[:1])):
                if part:
                    answer = await lite.write(macros[f"ARG_{name}"] + start, part)
                    assert answer.resp == axi.AxiResp.OKAY
        for name, items in call.streams.items():
            if items:
                await self.sources[name].send(items)
        assert await self._read(macros["CONTROL"]) == macros["IDLE"]

        began = get_sim_time("ns")
        await lite.write_dword(macros["CONTROL"], macros["START"])
        if call.meddle:
            assert await self._read(macros["CONTROL"]) == 0
            answer = await lite.write(macros[f"ARG_{call.meddle}"], b"\xaa\xaa\xaa\xaa")
            assert answer.resp == axi.AxiResp.SLVERR
        if not self.dut.interrupt.value:
            await RisingEdge(self.dut.interrupt)
        cycles = int(get_sim_time("ns") - began) // PERIOD
        regions = {start: bytes(data) for start, data in self.memory.regions.items()}

        assert await self._read(macros["CONTROL"]) == macros["IDLE"] | macros["DONE"]
        results = {
            name: await self._read(offset, self._bytes(name))
            for name, offset in self._named("RESULT_").items()
        }
        flags = await self._read(macros["ERRORS"])
        errors = {name for name, bit in self._named("ERROR_BIT_").items() if flags >> bit & 1}
        await lite.write_dword(macros["CONTROL"], macros["DONE"])
        assert not self.dut.interrupt.value
        streams = {name: list(sink.read_nowait()) for name, sink in self.sinks.items()}
        return Outcome(results, regions, streams, errors, self.bursts, cycles)


@cocotb.test()
async def make_calls(dut):
    job = Path(os.environ["JOB"])
    header, memories, streams, calls, latency, pauses = pickle.loads(job.read_bytes())
    logging.getLogger(f"cocotb.{dut._name}").setLevel(logging.ERROR)
    dut.rst.value = 1
    Clock(dut.clk, PERIOD, "ns").start(start_high=False)
    await ClockCycles(dut.clk, 2)
    host = Host(dut, header, memories, streams, latency, pauses)
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    await ClockCycles(dut.clk, 2)
    if pauses:
        cocotb.start_soon(host.check_that_offers_hold())
    outcomes = [await with_timeout(host.call(call), 30_000 * PERIOD, "ns") for call in calls]
    job.with_name("outcomes").write_bytes(pickle.dumps(outcomes))
