"""What the bench needs of an engine."""

from abc import ABC, abstractmethod
from collections.abc import Hashable

from hlsgen_rtl.ports import Circuit
from hlsgen_rtl.verilog import channel_signals, pins
from hlsgen_sim.layout import Block, Pins


class Device(ABC):
    """A running circuit. With `count`, its inner channels are pins too, after the outputs."""

    native_step: tuple[int, int] | None = None
    """The address of a compiled `step(pins, context)`, and its context, if there is one."""

    def __init__(self, circuit: Circuit, count: bool) -> None:
        members = pins(circuit.component)
        inputs = [pin for pin in members if pin.is_input]
        outputs = [pin for pin in members if not pin.is_input]
        self.channels = channel_signals(circuit)
        self.inputs = [pin.signal for pin in inputs]
        self.outputs = [pin.signal for pin in outputs] + (self.channels if count else [])
        self.pins = Pins.of(map(len, self.inputs), map(len, self.outputs))
        self.named_inputs = {p.name: f for p, f in zip(inputs, self.pins.inputs[1:], strict=True)}
        self.named_outputs = {p.name: f for p, f in zip(outputs, self.pins.outputs, strict=False)}
        self.counted = self.pins.outputs[len(outputs) :]
        self.io = Block(self.pins.size)

    @abstractmethod
    def step(self) -> None:
        """Settles on the inputs in `io`, puts the outputs there, and passes a clock edge."""

    @abstractmethod
    def snapshot(self) -> Hashable:
        """The registers, and either the memories or what is being written to them."""

    @abstractmethod
    def peek(self) -> list[int]:
        """The values of `channels`, settled on the inputs in `io`."""

    def charge(self, seconds: float) -> None:  # noqa: B027
        """Notes time spent running, for an engine that can then speed itself up."""

    def flush(self) -> None:  # noqa: B027
        """Writes out the waveform so far, if the engine can."""

    @abstractmethod
    def close(self) -> None:
        """Completes the waveform, and frees what the engine holds."""
