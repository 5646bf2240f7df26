"""Carries out calls on a simulated circuit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from threading import Event, RLock

import hlsgen_sim
from hlsgen.api.binding import in_flight_of, inputs_of, memories_of
from hlsgen.api.diagnosis import Replay, explain, full_channel
from hlsgen.api.stand_ins import drain, feed
from hlsgen.compiler import Compiled
from hlsgen.errors import Failure, Refused
from hlsgen.ir.calls import Call
from hlsgen.target.options import choose, count, plain_numbers
from hlsgen_sim import Outcome, SimulationError, Simulator, cache
from hlsgen_sim.axi import through_axi
from hlsgen_sim.engines.external import ScratchError
from hlsgen_sim.fingerprint import fingerprint
from hlsgen_sim.placement import Placement
from hlsgen_sim.simulator import MAX_CYCLES

_SPARE_ITERATIONS = 1_000_000  # So that a small cycle limit stops the circuit, and not software.
_SECONDS_TO_STOP = 1  # A call reports progress, and so sees that it must stop, more often.
_PACKAGES = ("hlsgen", "hlsgen_rtl", "hlsgen_sim", "hlsgen_boards")
"""All the code that may lie between a compiled kernel and its netlist."""


@dataclass(frozen=True)
class Settings:
    """The choices that shape a simulation, and not the circuit."""

    engine: str = "jit"
    stalls: float = 0
    seed: int = 0
    vcd: str | Path | None = None
    max_cycles: int = MAX_CYCLES

    def __post_init__(self) -> None:
        plain_numbers(self)
        if not isinstance(self.vcd, str | PathLike | None):
            raise Refused(f"vcd must be the name of a file, not {self.vcd!r}")
        choose("engine", self.engine, hlsgen_sim.ENGINES)
        count("seed", self.seed, 0, (1 << 64) - 1)
        count("max_cycles", self.max_cycles, 1, 1 << 62)
        if not isinstance(self.stalls, int | float) or not 0 <= self.stalls < 1:
            raise Refused(f"stalls must be at least 0 and less than 1, not {self.stalls!r}")

    @property
    def max_iterations(self) -> int:
        """For software. An unrolled loop runs several iterations a cycle, so it gets more."""
        return self.max_cycles + _SPARE_ITERATIONS


class Simulation:
    """An executor. Calls follow one another with no reset."""

    def __init__(
        self,
        compiled: Compiled,
        settings: Settings,
        *,
        counting: bool = False,
        progress: Callable[[int], None] | None = None,
    ) -> None:
        self.compiled, self.settings = compiled, settings
        self.outcomes: list[Outcome] = []
        self._running = RLock()
        self._closing = closing = Event()

        def advanced(cycle: int) -> None:
            if closing.is_set():
                raise Failure("the simulation was closed during a call")
            if progress:
                progress(cycle)

        options = compiled.options
        self._placement: Placement | None = None
        with self._explaining():
            if settings.vcd is not None:
                Path(settings.vcd).parent.mkdir(parents=True, exist_ok=True)
                Path(settings.vcd).write_bytes(b"")
            caching = settings.engine == "jit" and cache.folder() is not None
            identity = fingerprint(compiled, _PACKAGES) if caching else None
            circuit = compiled.new_circuit(logs_polls=True)
            if compiled.interface.has_registers:
                self._placement = Placement(
                    circuit.ports, settings.seed if settings.stalls else None
                )
                circuit = through_axi(
                    circuit, latency=options.latency, in_flight=in_flight_of(compiled)
                )
            self._simulator = Simulator(
                circuit,
                latency=options.latency,
                count=counting,
                progress=advanced,
                identity=identity,
                **vars(settings),
            )

    @contextmanager
    def _explaining(self, call: Replay | None = None) -> Iterator[None]:
        try:
            yield
        except SimulationError as error:
            raise explain(error, self.compiled, call) from None
        except ScratchError as error:
            raise Refused(str(error), remedy="make room, or set TMPDIR to another folder") from None
        except OSError as error:
            if self.settings.vcd is None:
                raise Failure(f"the simulator failed: {error.strerror or error}") from None
            raise Refused(f"cannot write {self.settings.vcd}: {error.strerror}") from None

    def __call__(self, call: Call) -> list[int]:
        compiled = self.compiled
        feed(compiled.function.stand_ins, call)
        streams = {
            port.name: call.streams[x.name] for x, port in compiled.interface.streams.items()
        }
        logs = {
            x: streams.setdefault(port.name, []) for x, port in compiled.interface.answers.items()
        }
        call.answers = {(stream.name, full): log for (stream, full), log in logs.items()}
        as_given = Replay(compiled, call)
        with self._running, self._explaining(as_given):
            inputs, memories = inputs_of(compiled, call), memories_of(compiled, call)
            if self._placement:
                inputs, memories = self._placement(inputs, memories)
            outcome = self._simulator.call(inputs, memories, streams, resumes=call.resumes)
        call.hindrance = partial(full_channel, outcome.at_rest, compiled, as_given)
        self.outcomes.append(outcome)
        return drain(compiled.function.stand_ins, call, outcome.results)

    def close(self) -> None:
        """Stops a call that another thread is making, before its engine is taken away."""
        self._closing.set()
        if self._running.acquire(timeout=_SECONDS_TO_STOP):
            self._running.release()
        with self._explaining():
            self._simulator.close()
