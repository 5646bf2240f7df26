"""The report: one page that needs no other file."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

from markupsafe import Markup

from hlsgen.compiler import Compiled
from hlsgen.errors import Location
from hlsgen.ir.storage import Memory, Port
from hlsgen.lowering.limits import Limit
from hlsgen.report.advice import Finding, findings
from hlsgen.report.blocks import dsp_uses, ram_uses, total
from hlsgen.report.decisions import decisions
from hlsgen.report.figures import Figures
from hlsgen.report.fit import notes
from hlsgen.report.graph import COLOURS, Vertex, draw
from hlsgen.report.listing import listings
from hlsgen.report.markup import render
from hlsgen.report.profile import Profile, guesses, port_of
from hlsgen.report.savings import regions, shared_units
from hlsgen.report.stalls import Cause, Stalls
from hlsgen.report.summary import summary
from hlsgen.report.tasks import tasks_of
from hlsgen_sim import Outcome

_MOST_CAUSES = 8
_LEAST_SHARE = 0.01
_MOST_SHARES = 12


@dataclass
class _Margin:
    """What stands beside a source line."""

    loops: list[Finding] = field(default_factory=list)
    limits: list[str] = field(default_factory=list)
    causes: list[tuple[Cause, int]] = field(default_factory=list)
    """The worst first."""
    decisions: list[str] = field(default_factory=list)


class _Port(NamedTuple):
    memory: Memory
    kind: str
    ordering: str
    loads: int
    stores: int
    sites: list[Location]
    read_ports: int
    bus_lanes: int


class _Page:
    def __init__(self, compiled: Compiled, outcomes: Sequence[Outcome]) -> None:
        self.compiled, function = compiled, compiled.function
        self.profile = Profile(compiled, outcomes) if outcomes else None
        stalls = Stalls(self.profile) if self.profile else None
        self.tasks = tasks = tasks_of(compiled, self.profile, outcomes)
        causes = stalls.by_cause.most_common() if stalls else []
        self.causes = [(x, n) for x, n in causes if not (tasks and tasks.is_symptom(x.stream))]
        self.findings = findings(compiled, self.profile, stalls, self.tasks)
        places = [function.location, *(x.location for x in compiled.graph.elements)]
        places += [loop.location for loop in compiled.graph.loops]
        places += [decision.location for decision in function.decisions]
        places += [task.location for task in self.tasks.network.tasks] if self.tasks else []
        self.listings = listings(filter(None, places))
        self._files = {listing.file: number for number, listing in enumerate(self.listings)}

    def anchor(self, place: Location | None) -> str:
        return f"L{self._files[place.file]}-{place.line}" if place else ""

    def link(self, place: Location) -> Markup:
        """Only a line outside the kernel's own file says which file it is in."""
        file = f"{Path(place.file).name}:" if self._files[place.file] else "line "
        return Markup('<a href="#{}">{}{}</a>').format(self.anchor(place), file, place.line)

    def margins(self) -> dict[str, _Margin]:
        margins: dict[str, _Margin] = defaultdict(_Margin)
        for finding in self.findings:
            margins[self.anchor(finding.report.location)].loops.append(finding)
            if finding.limit not in (Limit.NONE, Limit.INNER_LOOP):
                margins[self.anchor(finding.culprit)].limits.append(finding.limit)
        for cause, cycles in self.causes:
            margins[self.anchor(cause.location)].causes.append((cause, cycles))
        for location, text, *_ in self.compiled.function.decisions:
            margins[self.anchor(location)].decisions.append(text)
        return margins

    def worst_causes(self) -> list[tuple[Cause, int]]:
        least = _LEAST_SHARE * self.profile.cycles if self.profile else 0
        return [(cause, n) for cause, n in self.causes[:_MOST_CAUSES] if n >= least]

    def ports(self) -> Iterator[_Port]:
        graph = self.compiled.graph
        counts = Counter[tuple[Memory, bool]]()
        sites: dict[Memory, dict[str, Location]] = defaultdict(dict)
        readers: dict[Memory, set[Port]] = defaultdict(set)
        for element in graph.elements:
            if access := element.access:
                counts[access] += 1
                if not access[1]:
                    readers[access[0]].add(port_of(element))
                if element.location:
                    sites[access[0]][self.anchor(element.location)] = element.location
        for memory in graph.memories:
            loads, stores = counts[memory, False], counts[memory, True]
            if loads or stores:
                ordering = memory.ordering or ""
                yield _Port(
                    memory,
                    memory.kind.label,
                    ordering,
                    loads,
                    stores,
                    sorted(sites[memory].values()),
                    len(readers[memory]),
                    self.compiled.options.bus_lanes(memory),
                )

    def details(self, vertex: Vertex) -> dict[str, str]:
        """What the page says of a vertex when it is chosen."""
        facts = [vertex.name, vertex.label.replace("\n", ": "), str(vertex.location or "")]
        if not vertex.elements[1:]:
            (element,) = vertex.elements
            latency = max(map(element.latency_to, element.outputs), default=0)
            bits = max((channel.width for channel in element.outputs), default=0)
            facts += [f"latency {latency}", f"{bits} bits out"]
            if self.profile:
                waited = max((self.profile.stalls[x] for x in element.inputs), default=0)
                facts += [
                    f"{self.profile.firings(element):,} tokens",
                    f"{waited:,} stalls at input",
                ]
        return {"line": self.anchor(vertex.location), "text": " · ".join(filter(None, facts))}


def page(
    compiled: Compiled, outcomes: Sequence[Outcome] = (), figures: Figures | None = None
) -> str:
    """The outcomes must be of a simulation that counted."""
    view = _Page(compiled, outcomes)
    drawing = draw(compiled, view.profile)
    return render(
        "page.html",
        name=compiled.interface.name,
        version=version("hlsgen"),
        options=compiled.options,
        graph=compiled.graph,
        notes=notes(compiled),
        decisions=[(x.location, x.text) for x in decisions(compiled.function)],
        dsps=total(dsp_uses(compiled)),
        brams=total(ram_uses(compiled)),
        profile=view.profile,
        tasks=view.tasks,
        findings=view.findings,
        causes=view.worst_causes(),
        listings=view.listings,
        margins=view.margins(),
        ports=list(view.ports()),
        regions=regions(compiled.graph),
        units=shared_units(compiled.graph),
        guesses=guesses(compiled, view.profile),
        figures=figures,
        shares=figures.breakdown[:_MOST_SHARES] if figures else [],
        svg=Markup(drawing.svg),
        graph_note=drawing.note,
        vertices={vertex.name: view.details(vertex) for vertex in drawing.vertices},
        colours=COLOURS,
        link=view.link,
        Path=Path,
    )


def notebook(compiled: Compiled, outcomes: Sequence[Outcome], figures: Figures | None) -> str:
    """The summary and the graph, with no script and no style that could leak into a notebook."""
    profile = Profile(compiled, outcomes) if outcomes else None
    drawing = draw(compiled, profile)
    return render(
        "notebook.html",
        name=compiled.interface.name,
        lines=list(summary(compiled)),
        profile=profile,
        tasks=tasks_of(compiled, profile, outcomes),
        figures=figures,
        svg=Markup(drawing.svg),
        graph_note=drawing.note,
    )
