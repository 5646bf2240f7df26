"""What the engines that run the emitted Verilog share."""

import os
import shutil
import signal
import subprocess
import tempfile
from abc import abstractmethod
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

from hlsgen_rtl.ports import Circuit
from hlsgen_rtl.verilog import circuit_module
from hlsgen_sim.engines.device import Device
from hlsgen_sim.errors import MissingTool, SimulationError

WAVEFORM = "waveform.vcd"
_NARROWEST = 128
"""Verilator keeps anything this wide as an array of words."""


class VerilogDevice(Device):
    """Builds `circuit.v`, the text that users get, inside a harness, in a folder of its own.

    The harness packs the pins into `inputs` and `outputs`, laid out as in `io`. A rising edge of
    `peek` copies the channels, and then the circuit's state, to `probes`.
    """

    programs: Sequence[str]

    def __init__(self, circuit: Circuit, count: bool, vcd: Path | None) -> None:
        super().__init__(circuit, count)
        for program in self.programs:
            if shutil.which(program) is None:
                raise MissingTool(program)
        self.top = f"{circuit.name}_harness"
        self.input_bits = max(8 * self.pins.input_size, _NARROWEST)
        self.output_bits = max(8 * (self.pins.size - self.pins.input_size), _NARROWEST)
        with ExitStack() as self.exits:
            self.folder = Path(tempfile.mkdtemp(prefix="hlsgen-"))
            self.exits.callback(shutil.rmtree, self.folder)
            if vcd is not None:
                vcd.touch()  # Fail now, not after the run.
                (self.folder / WAVEFORM).touch()
                self.exits.callback(shutil.copyfile, self.folder / WAVEFORM, vcd)
            self._write_sources(circuit, count)
            self.start(trace=vcd is not None)
            self.exits = self.exits.pop_all()

    @abstractmethod
    def start(self, trace: bool) -> None:
        """Builds and starts the simulator, and adds its end to `exits`."""

    @abstractmethod
    def probes(self) -> int: ...

    def snapshot(self) -> int:
        return self.probes() >> len(self.channels)

    def peek(self) -> list[int]:
        bits = self.probes()
        return [bits >> index & 1 for index in range(len(self.channels))]

    def close(self) -> None:
        self.exits.close()

    def write(self, name: str, text: str) -> None:
        (self.folder / name).write_text(text, encoding="utf-8")

    def run(self, *command: str) -> None:
        with subprocess.Popen(
            command,
            cwd=self.folder,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            start_new_session=True,
        ) as process:
            try:
                output, _ = process.communicate()
            except BaseException:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)  # Its compilers too.
                raise
        if process.returncode:
            raise SimulationError(f"{command[0]} failed:\n{output[-4000:]}")

    def _write_sources(self, circuit: Circuit, count: bool) -> None:
        module = circuit_module(circuit)
        netlist, base = module.netlist, self.pins.input_size
        connections = [".clk(clk)"] + [
            f".{name}(inputs[{8 * field.offset} +: {field.width}])"
            for name, field in {"rst": self.pins.reset, **self.named_inputs}.items()
        ]
        wires, sources, assignments, end = [], [], [], 0
        for index, (name, field) in enumerate(self.named_outputs.items()):
            wires.append(f"wire [{field.width - 1}:0] output{index};")
            connections.append(f".{name}(output{index})")
            sources.append(f"output{index}")
        sources += [module.reference("dut", node) for node in module.watched if count]
        for source, field in zip(sources, self.pins.outputs, strict=True):
            low = 8 * (field.offset - base)
            if low > end:
                assignments.append(f"assign outputs[{low - 1}:{end}] = 0;")
            assignments.append(f"assign outputs[{low} +: {field.width}] = {source};")
            end = low + field.width
        if end < self.output_bits:
            assignments.append(f"assign outputs[{self.output_bits - 1}:{end}] = 0;")
        copies, end = [], 0
        for node in (*module.watched, *netlist.registers, *netlist.write_operands()):
            copies.append(f"  probes[{end} +: {node.width}] <= {module.reference('dut', node)};")
            end += node.width
        self.probe_bits = max(end, _NARROWEST)
        harness = [
            f"module {self.top} (",
            f"input wire clk, input wire [{self.input_bits - 1}:0] inputs,",
            f"output wire [{self.output_bits - 1}:0] outputs,",
            f"input wire peek, output reg [{self.probe_bits - 1}:0] probes = 0);",
            *wires,
            f"{circuit.name} dut (",
            ",\n".join(connections),
            ");",
            *assignments,
            "always @(posedge peek) begin",
            *copies,
            "end",
            "endmodule\n",
        ]
        self.write("circuit.v", module.text)
        self.write("harness.v", "\n".join(harness))
