"""What each command does."""

from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from hlsgen.api.design import Design, check_array_names
from hlsgen.api.simulation import Simulation
from hlsgen.cli.job import Job
from hlsgen.cli.output import say
from hlsgen.elaborate.compiled import Compiled
from hlsgen.errors import Failure
from hlsgen.ir.calls import Call, Executor, Source
from hlsgen.report import summary
from hlsgen.report.figures import Figures
from hlsgen.report.graph import to_dot


def _numbered(path: Path, number: int) -> Path:
    """Each kernel of a program after the first gets a file of its own."""
    return path.with_stem(f"{path.stem}-{number + 1}") if number else path


def _run_checked(
    job: Job, prepare: Callable[[Source], tuple[Executor, Callable[[], int]]]
) -> dict[str, Any]:
    """`prepare` gives an executor, and a way to ask for the cycles of its last call."""
    calls: list[dict[str, Any]] = []

    def counted(source: Source) -> Executor:
        execute, cycles = prepare(source)

        def run(call: Call) -> list[int]:
            with job.ticker.during(f"call {len(calls) + 1:,} of {source.name}"):
                results = execute(call)
            calls.append({"kernel": source.name, "cycles": cycles()})
            return results

        return run

    job.program.run(counted, job.options.may_alias, job.settings.max_iterations, job.ticker.during)
    check_array_names(job.options, job.arrays)
    for name in dict.fromkeys(call["kernel"] for call in calls):
        own = [call["cycles"] for call in calls if call["kernel"] == name]
        counted_calls = "1 call matches" if len(own) == 1 else f"{len(own):,} calls match"
        say(f"{name}: {counted_calls} software, in {sum(own):,} cycles")
    return {"cycles": sum(call["cycles"] for call in calls), "calls": calls}


def _sim(job: Job) -> None:
    simulations: list[Simulation] = []

    def prepare(source: Source) -> tuple[Executor, Callable[[], int]]:
        compiled, settings = job.compile(source), job.settings
        for note in compiled.dataflow.function.notes:
            say(f"note: {note}")
        if settings.vcd:
            settings = replace(settings, vcd=_numbered(Path(settings.vcd), len(simulations)))
        with job.ticker.during(f"building the simulator of {source.name}"):
            simulation = Simulation(
                compiled,
                settings,
                counting="report" in job.given,
                progress=lambda cycle: job.ticker(f"simulating {source.name}: cycle {cycle:,}"),
            )
        simulations.append(simulation)
        stack.callback(simulation.close)
        return simulation, lambda: simulation.outcomes[-1].cycles

    with ExitStack() as stack:
        results = _run_checked(job, prepare)
    if "report" in job.given:
        from hlsgen.report.page import page

        for number, each in enumerate(simulations):
            job.files[_numbered(job.given["report"], number)] = page(each.compiled, each.outcomes)
    job.finish(results)


def _compile(job: Job) -> None:
    design, compiled = job.design()
    directory, name = job.given["directory"], compiled.dataflow.function.name
    with job.ticker.during(f"writing the Verilog of {name}"):
        job.files[directory / f"{name}.v"] = design.verilog()
    if job.options.memory == "axi":
        job.files[directory / f"{name}.h"] = design.header()
    every = "all" in job.given.get("dump", ())
    for number, (stage, text) in enumerate(job.dumps):
        job.files[directory / f"{name}.{f'{number:03}.' * every}{stage}.ir"] = text
    if "dot" in job.given:
        job.files[directory / f"{name}.dot"] = to_dot(compiled)
    job.add_report(design)
    job.finish(summary.to_json(compiled))


def _report_figures(job: Job, design: Design, compiled: Compiled, figures: Figures) -> None:
    say(str(figures))
    job.add_report(design)
    job.finish(summary.to_json(compiled) | figures.to_json())


def _synth(job: Job) -> None:
    design, compiled = job.design()
    figures = design.synthesise(say)
    _report_figures(job, design, compiled, figures)
    if not figures.meets_timing:
        raise Failure(
            f"the design reaches {figures.fmax_mhz:.1f} MHz, short of {figures.mhz:g} MHz",
            remedy="lower `--mhz`, or raise it to have more registers placed",
        )


def _build(job: Job) -> None:
    design, compiled = job.design()
    figures = design.build(job.given["directory"], program="program" in job.given, progress=say)
    _report_figures(job, design, compiled, figures)
    say(f"wrote {figures.bitstream}")


def _run(job: Job) -> None:
    from hlsgen.api.hardware import BoardExecutor

    def prepare(source: Source) -> tuple[Executor, Callable[[], int]]:
        board = BoardExecutor(job.compile(source), job.given["port"], job.given.get("timeout", 10))
        stack.callback(board.close)
        return board, lambda: board.cycles

    with ExitStack() as stack:
        job.finish(_run_checked(job, prepare))


def _boards() -> None:
    from hlsgen_boards.catalogue import boards

    for board in boards():
        print(f"{board.name:<28}{board.device.name:<14}{board.mhz:g} MHz")


_COMMANDS = {"sim": _sim, "compile": _compile, "synth": _synth, "build": _build, "run": _run}


def carry_out(arguments: Namespace) -> None:
    if arguments.command == "boards":
        _boards()
    elif arguments.command == "explore":
        from hlsgen.cli.explore import explore

        explore(Job(arguments))
    else:
        _COMMANDS[arguments.command](Job(arguments))
