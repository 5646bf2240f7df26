"""Measures one point. `isolation` runs this module as a process of its own."""

import os
import pickle
import signal
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

from hlsgen.api.simulation import Simulation
from hlsgen.compiler import compile_procedure
from hlsgen.errors import Refused
from hlsgen.explore.estimate import estimate
from hlsgen.explore.fingerprint import fingerprint
from hlsgen.explore.isolation import SECONDS_TO_UNWIND
from hlsgen.explore.points import Choices, Measures, Point, Study
from hlsgen.ir.calls import Source
from hlsgen.process.task import Task
from hlsgen.report.blocks import dsp_uses, ram_uses, total

_SHARED_FILES = "a worker needs the program at the same path, and the same version of hlsgen"


def _enter(study: Study) -> None:
    try:
        os.chdir(study.directory)
        found = fingerprint(study.program)
    except OSError as error:
        raise Refused(f"{error.filename}: {error.strerror}", remedy=_SHARED_FILES) from None
    if found != study.fingerprint:
        raise Refused("the program is not the one that the sweep began with", remedy=_SHARED_FILES)


def _measure(study: Study, choices: Choices, task: Task, keep: Callable[[Point], object]) -> None:
    _enter(study)
    options = choices.applied_to(study.options)
    simulations: list[Simulation] = []

    def prepare(source: Source) -> Simulation:
        if simulations:
            raise Refused(f"the program makes several kernels named `{source.name}`")
        procedure = source.translate()
        for channel in procedure.streams:
            if channel.name in choices.channel_depths:
                channel.depth, channel.may_grow = choices.channel_depths[channel.name], False
        simulations.append(Simulation(compile_procedure(procedure, options), study.settings))
        task.resources.callback(simulations[0].close)
        return simulations[0]

    def conclude() -> None:
        task.resources.close()
        keep(Point(choices, _measures(simulations[0], study)))

    limit = study.settings.max_iterations
    study.program.run(prepare, options.may_alias, limit, then=conclude, leave=task.leave)


def _measures(simulation: Simulation, study: Study) -> Measures:
    compiled, options = simulation.compiled, simulation.compiled.options
    blocks = total(dsp_uses(compiled)), total(ram_uses(compiled))
    cycles = sum(outcome.cycles for outcome in simulation.outcomes)
    if not study.synthesise:
        area = estimate(compiled)
        return Measures(
            cycles, options.mhz, round(area.luts), round(area.ffs), None, None, None, *blocks
        )
    from hlsgen.api.hardware import synthesise

    found = synthesise(compiled, None)
    clock = found.fmax_mhz or options.mhz
    cells = found.luts, found.ffs, found.dsps, found.brams
    return Measures(cycles, clock, *cells, found.fmax_mhz, *blocks)


def _die_with_parent(pipe: BinaryIO) -> None:
    """However the parent ends, its end of the pipe closes. Tools that we started end with us."""
    os.read(pipe.fileno(), 1)
    os.killpg(os.getpid(), signal.SIGTERM)
    time.sleep(SECONDS_TO_UNWIND)
    os.killpg(os.getpid(), signal.SIGKILL)


def main() -> int:
    """Takes the task on standard input, and writes the point to the file that is named."""
    result = Path(sys.argv[1])
    pipe = os.fdopen(os.dup(0), "rb")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    study, choices = pickle.load(pipe)
    threading.Thread(target=_die_with_parent, args=[pipe], daemon=True).start()

    def keep(point: Point) -> None:
        result.write_bytes(pickle.dumps(point))

    task = Task(lambda error: keep(Point(choices, error=str(error))), owns_process=True)
    return task.carry_out(lambda: _measure(study, choices, task, keep))


if __name__ == "__main__":
    sys.exit(main())
