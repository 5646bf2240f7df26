"""Calls a circuit as if it were a function."""

import random
import time
import weakref
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from types import MappingProxyType
from typing import Self

from hlsgen_rtl.ports import Circuit, Span
from hlsgen_sim.bench import FINISHED, FIRST_FAULT, QUEUE_FULL, RUNNING, Bench, Wiring, bench_for
from hlsgen_sim.engines.device import Device
from hlsgen_sim.errors import OutOfCycles, Stuck
from hlsgen_sim.gauges import Fill, Recording
from hlsgen_sim.layout import Block, unpack
from hlsgen_sim.queues import Ring
from hlsgen_sim.spans import SpanTable

_DEVICES = {
    "jit": "JitDevice",
    "amaranth": "AmaranthDevice",
    "icarus": "IcarusDevice",
    "verilator": "VerilatorDevice",
}
ENGINES = tuple(_DEVICES)
MAX_CYCLES = 100_000_000

# Compiled code returns to Python, which looks for a deadlock and for Ctrl-C, at intervals that
# double from the first to the longest. They depend on nothing else, so all engines agree.
# A return costs about as much as the first; the longest takes a large circuit under a second.
_FIRST_INTERVAL, _LONGEST_INTERVAL = 64, 16384
_INTERPRETED_INTERVAL = _FIRST_INTERVAL  # Slow engines report progress as often as can be.
_FREE_RUNNING_INTERVAL = 256  # Such a call ends only when it is seen to stand still.
_LONGEST_SILENCE = 1 << 15
"""No unit works for so many cycles with no token moved. Only stale data can still be changing."""
PATIENCE = 1024
"""After so many polls with no item moved, a free-running circuit counts as waiting.

Software stops at the same count. Neither may import the other, so a test ties the two.
"""
_SECONDS_BEFORE_OPTIMISING = 0.2  # The bench is small: optimising it takes a fraction of this.


@dataclass(frozen=True)
class Activity:
    """The cycles in which a channel was valid: and ready, or not."""

    transfers: int
    stalls: int


@dataclass(frozen=True)
class Outcome:
    results: list[int]
    """The bits of each result."""
    cycles: int
    """From the cycle that accepts the arguments to the first that offers done, both included.

    For a free-running circuit, from reset to the last item out.
    """
    activity: dict[str, Activity]
    """For each inner channel, if counting."""
    requests: dict[str, int]
    """The accesses on each memory port."""
    fills: dict[str, Fill] = field(default_factory=dict)
    """For each FIFO, if counting."""
    at_rest: dict[str, tuple[bool, bool]] = field(default_factory=dict)
    """The valid and ready of each inner channel, where a free-running circuit has stopped."""


class Simulator:
    """A circuit, with models of its caller, memories and streams. See docs/simulation.md."""

    def __init__(
        self,
        circuit: Circuit,
        engine: str = "jit",
        latency: int = 1,
        stalls: float = 0.0,
        seed: int = 0,
        max_cycles: int = MAX_CYCLES,
        vcd: Path | str | None = None,
        count: bool = False,
        progress: Callable[[int], None] | None = None,
        identity: bytes | None = None,
    ) -> None:
        if engine not in _DEVICES:
            raise ValueError(f"the engine must be one of {', '.join(ENGINES)}, not {engine!r}")
        if not 1 <= latency < 1 << 31:
            raise ValueError(f"the latency must be at least 1 and below 2**31, not {latency}")
        if not 0 <= stalls < 1:
            raise ValueError(f"the stall probability must be at least 0 and below 1, not {stalls}")
        if max_cycles < 1:
            raise ValueError(f"the cycle limit must be at least 1, not {max_cycles}")
        self._circuit, self._max_cycles, self._progress = circuit, max_cycles, progress
        self._latency, self._stalls, self._random = latency, stalls, random.Random(seed)
        kind = getattr(import_module(f"hlsgen_sim.engines.{engine}"), _DEVICES[engine])
        count |= bool(circuit.polls) or circuit.ports.is_free_running or circuit.has_lasting_tasks
        numbers = {name: number for number, name in enumerate(circuit.channels)}
        queues = [(x, numbers[a], numbers[b]) for x, (a, b) in circuit.queues.items() if count]
        cached = {"identity": identity} if engine == "jit" else {}
        self._device: Device = kind(circuit, count, None if vcd is None else Path(vcd), **cached)
        self._close = weakref.finalize(self, self._device.close)
        self._needs_reset, self._seconds = True, 0.0
        self._rings: list[Ring] = []
        try:
            pins = (*self._device.named_inputs.items(), *self._device.named_outputs.items())
            counted, polls = self._device.counted, tuple(circuit.polls)
            wiring = Wiring(circuit.ports, pins, counted, stalls > 0, tuple(queues), polls)
            self._bench = bench_for(wiring)
            self._state = Block(self._bench.layout.size)
            self._load(optimise=False)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Completes the waveform and stops the engine."""
        self._close()

    def call(
        self,
        inputs: Mapping[str, int],
        memories: Mapping[str, Sequence[Span]],
        streams: Mapping[str, list[int]] = MappingProxyType({}),
        *,
        resumes: bool = False,
    ) -> Outcome:
        """Runs one call. Memories and streams are updated in place, also if it fails.

        A free-running circuit starts from reset unless the call `resumes`, and runs until it
        stands still. So do lasting tasks, once the call is done.
        """
        if not self._close.alive:
            raise ValueError("the simulator is closed")
        bench, state, caller = self._bench, self._state, self._bench.caller
        _check_names("input", inputs, caller.arguments)
        _check_names("memory", memories, bench.memories)
        _check_names("stream", streams, bench.streams)
        if self._needs_reset or (self._circuit.ports.is_free_running and not resumes):
            self._reset()
        tables = self._attach(memories)
        for name, place in caller.arguments.items():
            state[place] = inputs[name]
        for place in (bench.last_busy, bench.full, caller.started, caller.offered, caller.ended):
            state[place] = 0
        state[bench.last_in] = state[bench.last_out] = state[bench.stops_polls] = 0
        state[bench.now], state[bench.lingers] = 1, self._circuit.has_lasting_tasks
        counters = state.array[bench.counters.offset :][: bench.counters.size]
        counters[:] = 0
        ports = self._circuit.ports.streams
        rings = [
            Ring(bench.streams[port.name], state, streams[port.name] if port.is_input else [])
            for port in ports
        ]
        self._rings = rings + [Ring(queue, state, []) for queue in bench.responses]

        self._needs_reset, recording, is_finished = True, Recording(bench.gauges, state), False
        try:
            at_rest, is_finished = self._finish(recording), True
        finally:
            self._device.flush()
            tables.clear()
            for port, ring in zip(ports, rings, strict=True):
                if port.is_input:
                    del streams[port.name][: state[bench.streams[port.name].popped]]
                elif is_finished or port.name not in self._circuit.polls:
                    streams[port.name].extend(ring.items())
        self._needs_reset = False

        counts = unpack(counters.tobytes(), 64)
        activity = map(Activity, counts[::2], counts[1::2])
        # A circuit without registers offers done while a stall still holds its arguments.
        cycles = max(state[caller.offered] - state[caller.started], 0) + 1
        if self._circuit.ports.is_free_running:
            cycles = state[bench.last_out] or state[bench.last_in]
        return Outcome(
            results=[state[place] for place in caller.results.values()],
            cycles=cycles,
            activity=dict(zip(self._circuit.channels, activity, strict=False)),
            requests={name: state[model.requests] for name, model in bench.memories.items()},
            fills=recording.fills(cycles),
            at_rest=at_rest,
        )

    def _load(self, optimise: bool) -> None:
        library = self._bench.library(optimise)
        self._drive, self._observe, self._run = map(library.function, ("drive", "observe", "run"))
        self._optimised = optimise

    def _reset(self) -> None:
        bench, state, device = self._bench, self._state, self._device
        state.array[:] = device.io.array[:] = 0
        state[bench.latency], state[bench.threshold] = self._latency, int(self._stalls * 2**32)
        for place in (bench.seed, bench.noise):
            state[place] = self._random.getrandbits(64)
        device.io[device.pins.reset] = 1
        device.step()
        device.io[device.pins.reset] = 0

    def _attach(self, memories: Mapping[str, Sequence[Span]]) -> list[SpanTable]:
        """Points the bench at the spans, for as long as the tables are kept."""
        tables = []
        for name, model in self._bench.memories.items():
            readable = writable = SpanTable(model.port, memories[name])
            if model.port.writes and any(span.data.readonly for span in memories[name]):
                writable = SpanTable(model.port, [s for s in memories[name] if not s.data.readonly])
            self._state[model.readable] = readable.address
            self._state[model.writable] = writable.address
            self._state[model.requests] = 0
            tables += [readable, writable]
        return tables

    @property
    def _elapsed(self) -> int:
        return self._state[self._bench.now] - 1

    def _finish(self, recording: Recording) -> dict[str, tuple[bool, bool]]:
        """Gives the channels of a free-running circuit, as it leaves them."""
        state, caller = self._state, self._bench.caller
        is_free_running = self._circuit.ports.is_free_running
        lingers = self._circuit.has_lasting_tasks
        longest = _FREE_RUNNING_INTERVAL if is_free_running or lingers else _LONGEST_INTERVAL
        stillness = _Stillness(self._device)
        rest = _Rest(self._circuit, self._bench, state, stillness)
        checkpoint = _FIRST_INTERVAL
        while True:
            elapsed = self._elapsed
            allowed = self._max_cycles + max(state[caller.started] - 1, 0) - elapsed
            if allowed <= 0 and (state[caller.ended] or not state[caller.offered]):
                raise OutOfCycles(self._max_cycles, self._channels())
            if elapsed >= checkpoint:
                is_quiet = state[self._bench.last_busy] < elapsed
                stillness.look(is_quiet)
                may_rest = is_free_running or (lingers and state[caller.ended])
                if may_rest and rest.is_reached(elapsed, is_quiet):
                    return self._channels()
                if stillness.is_certain:
                    raise Stuck(elapsed, self._channels())
                if not stillness.is_suspected:
                    checkpoint += min(checkpoint, longest)
            if elapsed >= recording.due:
                recording.sample()
            cycles = int(min(checkpoint - elapsed, recording.due - elapsed, allowed))
            if self._advance(max(cycles, 1)) == FINISHED:
                return {}
            if self._progress:
                self._progress(self._elapsed)

    def _advance(self, cycles: int) -> int:
        """Runs for at most so many cycles."""
        device, status = self._device, RUNNING
        blocks = device.io.address, self._state.address
        if device.native_step:
            began = time.perf_counter()
            status = self._run(*blocks, *device.native_step, cycles)
            seconds = time.perf_counter() - began
            device.charge(seconds)
            self._seconds += seconds
            if self._seconds > _SECONDS_BEFORE_OPTIMISING and not self._optimised:
                self._load(optimise=True)
        else:
            for _ in range(min(cycles, _INTERPRETED_INTERVAL)):
                self._drive(*blocks)
                device.step()
                if status := self._observe(*blocks):
                    break
        if status >= FIRST_FAULT:
            raise self._bench.faults[status - FIRST_FAULT](device.io)
        if status == QUEUE_FULL:
            self._state[self._bench.full] = 0
            for ring in self._rings:
                ring.make_room()
        return status

    def _channels(self) -> dict[str, tuple[bool, bool]]:
        self._drive(self._device.io.address, self._state.address)
        bits = list(map(bool, self._device.peek()))
        pairs = zip(bits[::2], bits[1::2], strict=True)
        return dict(zip(self._circuit.channels, pairs, strict=True))


class _Stillness:
    """Tells when nothing in a circuit changes. While it suspects so, look in each cycle."""

    def __init__(self, device: Device) -> None:
        self._device = device
        self._snapshots: list[object] = []
        """The latest, which are all equal."""

    def look(self, is_quiet: bool) -> None:
        """The circuit `is_quiet` if no model outside it has been busy in the last cycle."""
        now = (self._device.snapshot(), self._device.io.bytes.tobytes()) if is_quiet else None
        if now is not None and self._snapshots[-1:] in ([], [now]):
            self._snapshots.append(now)
        else:
            self.forget()

    def forget(self) -> None:
        self._snapshots.clear()

    @property
    def is_suspected(self) -> bool:
        return bool(self._snapshots)

    @property
    def is_certain(self) -> bool:
        """Three equal snapshots show that a repeated write has changed nothing either."""
        return len(self._snapshots) >= 3


class _Rest:
    """Tells when a free-running circuit is done: it stands still, or only stale data moves."""

    def __init__(self, circuit: Circuit, bench: Bench, state: Block, stillness: _Stillness) -> None:
        self._counters = state.array[bench.counters.offset :][: bench.counters.size]
        self._stillness, self._patience = stillness, _Patience(circuit, bench, state)
        self._transfers, self._last_move = -1, 0

    def is_reached(self, elapsed: int, is_quiet: bool) -> bool:
        transfers = int(self._counters.view("<u8")[::2].sum())
        if transfers != self._transfers or not is_quiet:
            self._transfers, self._last_move = transfers, elapsed
        if self._patience.resumes():
            self._stillness.forget()
            self._last_move = elapsed
        return self._stillness.is_certain or elapsed - self._last_move > _LONGEST_SILENCE


class _Patience:
    """Stops a circuit's polls when they have long found nothing, so that it can come to rest."""

    def __init__(self, circuit: Circuit, bench: Bench, state: Block) -> None:
        self._state, self._stops = state, bench.stops_polls
        self._answers = [bench.streams[name].pushed for name in circuit.polls]
        gauges = [bench.gauges[name] for name in circuit.polls.values() if name]
        self._counts = [bench.last_in, *(x for y in gauges for x in (y.pushed, y.popped))]
        self._moves = self._answered = 0

    def resumes(self) -> bool:
        """Called now and then. Tells whether an item has moved since the polls were stopped."""
        state, was_stopped = self._state, self._state[self._stops]
        moves, answered = (sum(state[x] for x in each) for each in (self._counts, self._answers))
        if moves != self._moves:
            self._moves, self._answered = moves, answered
        state[self._stops] = answered - self._answered >= PATIENCE
        return was_stopped > state[self._stops]


def _check_names(kind: str, given: Collection[str], expected: Collection[str]) -> None:
    for name in expected:
        if name not in given:
            raise ValueError(f"the {kind} {name} is missing")
    for name in given:
        if name not in expected:
            raise ValueError(f"the circuit has no {kind} {name}")
