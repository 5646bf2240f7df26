"""The dataflow graph, for Graphviz."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from hlsgen import dataflow as df
from hlsgen.compiler import Compiled
from hlsgen.dataflow.roles import Family
from hlsgen.errors import Location
from hlsgen.report.graphviz import FONT, NotDrawn, attributes, lay_out, quoted
from hlsgen.report.profile import Profile
from hlsgen.report.summary import varies

MOST_NODES = 500
"""Graphviz takes minutes over many more, and no one could read them."""
LAYOUT_SECONDS = 20
_OFTEN = 0.1
"""The share of all cycles in which a channel must stall to be drawn as stalled."""

COLOURS = {
    Family.LOGIC: ("#dbeafe", "#3b82f6"),
    Family.MEMORY: ("#dcfce7", "#16a34a"),
    Family.CHANNEL: ("#fae8ff", "#c026d3"),
    Family.CONTROL: ("#fef3c7", "#d97706"),
    Family.BUFFER: ("#f1f5f9", "#94a3b8"),
}
"""The fill and the outline of each family of elements."""


@dataclass(frozen=True)
class Vertex:
    """One element or, in a large graph, all those of a line."""

    name: str
    label: str
    family: Family
    elements: list[df.Element]

    @property
    def location(self) -> Location | None:
        return self.elements[0].location


class Drawing(NamedTuple):
    svg: str
    """Empty if it could not be drawn."""
    vertices: list[Vertex]
    note: str


def _by_element(compiled: Compiled) -> list[Vertex]:
    return [Vertex(name, x.label, x.family, [x]) for x, name in compiled.names.items()]


def _by_line(graph: df.Graph) -> list[Vertex]:
    groups: dict[object, list[df.Element]] = defaultdict(list)
    for element in graph.elements:
        place = element.location
        groups[element.home, place and (place.file, place.line)].append(element)
    vertices = []
    for number, elements in enumerate(groups.values()):
        families = {element.family for element in elements}
        family = next(x for x in Family if x in families)
        place = elements[0].location
        size = f"{len(elements):,} elements" if elements[1:] else "1 element"
        label = f"{f'line {place.line}' if place else 'no line'}\n{size}"
        vertices.append(Vertex(f"line{number}", label, family, elements))
    return vertices


def _node(vertex: Vertex) -> str:
    fill, outline = COLOURS[vertex.family]
    if not vertex.label:
        look = attributes(
            id=vertex.name, shape="point", width=0.08, color=outline, fillcolor=outline
        )
    elif vertex.family is Family.BUFFER:
        look = attributes(
            id=vertex.name,
            label=vertex.label,
            fillcolor=fill,
            color=outline,
            fontsize=9,
            height=0.2,
        )
    else:
        look = attributes(id=vertex.name, label=vertex.label, fillcolor=fill, color=outline)
    return f"{vertex.name} {look}"


def _nodes(compiled: Compiled, vertices: list[Vertex]) -> Iterator[str]:
    """Each loop is a cluster. Loops are listed before those within them."""
    graph = compiled.graph
    members: dict[df.Loop | None, list[str]] = defaultdict(list)
    for vertex in vertices:
        members[vertex.elements[0].home].append(_node(vertex))
    yield from members[None]
    around: list[df.Loop] = []
    for number, (loop, report) in enumerate(zip(graph.loops, compiled.loops, strict=True)):
        while around and around[-1] is not loop.outer:
            around.pop()
            yield "}"
        around.append(loop)
        yield f"subgraph cluster{number} {{"
        label, fill = (
            f"loop, line {report.line}: II {report.ii}" + "+" * varies(loop, graph),
            ("#ffffff", "#f8fafc")[len(around) % 2],
        )
        yield f"graph {attributes(label=label, fillcolor=fill)}"
        yield from members[loop]
    yield from "}" * len(around)


def _edges(graph: df.Graph, vertices: list[Vertex], profile: Profile | None) -> Iterator[str]:
    home = {element: vertex.name for vertex in vertices for element in vertex.elements}
    points = {vertex.name for vertex in vertices if not vertex.label}
    between: dict[tuple[str, str], list[df.Channel]] = defaultdict(list)
    for channel, consumer in graph.consumers().items():
        between[home[channel.producer], home[consumer]].append(channel)
    for (tail, head), channels in between.items():
        if tail == head:
            continue
        look: dict[str, object] = {}
        sources = [channel.producer for channel in channels]
        if not any(channel.width for channel in channels):
            look["style"] = "dashed"
        if profile and any(x.loop for x in sources):
            if max(profile.stalls[x] for x in channels) >= _OFTEN * profile.cycles:
                look |= {"color": "#dc2626", "penwidth": 1.6}
        if all(channel in channel.producer.sends for channel in channels):
            look |= {"style": "dotted", "constraint": "false"}
        arrow = "none" if head in points else "normal"
        # Drawn in reverse, a back edge keeps its loop's header at the top.
        if all(x.back_edge for x in sources):
            yield f"{head} -> {tail} {attributes(dir='back', **look)}"
        else:
            yield f"{tail} -> {head} {attributes(arrowhead=arrow, **look)}"


def _dot(compiled: Compiled, vertices: list[Vertex], profile: Profile | None) -> str:
    graph = {"ranksep": 0.22, "nodesep": 0.2, "labeljust": "l", "nslimit": 8, "mclimit": 0.5}
    box = {"shape": "box", "height": 0.3, "width": 0.4, "margin": "0.1,0.04"}
    lines = [
        f"digraph {quoted(compiled.interface.name)} {{",
        f"graph {attributes(style='filled,rounded', color='#cbd5e1', **graph, **FONT)}",
        f"node {attributes(style='filled,rounded', **box, **FONT)}",
        f"edge {attributes(color='#64748b', arrowsize=0.55)}",
        *_nodes(compiled, vertices),
        *_edges(compiled.graph, vertices, profile),
    ]
    return "\n  ".join(lines) + "\n}\n"


def to_dot(compiled: Compiled) -> str:
    """Every element, named as its submodule is in the Verilog."""
    return _dot(compiled, _by_element(compiled), None)


def draw(compiled: Compiled, profile: Profile | None) -> Drawing:
    """Lays the graph out in a bounded time, or says why it could not."""
    vertices, note = _by_element(compiled), ""
    size = f"The graph has {len(vertices):,} elements"
    whole = "`hlsgen compile --dot` writes them all."
    if len(vertices) > MOST_NODES:
        vertices, note = _by_line(compiled.graph), f"{size}, grouped here by line. {whole}"
    if len(vertices) > MOST_NODES:
        return Drawing("", [], f"{size}, too many to draw. {whole}")
    late = f"{size}, and Graphviz did not lay them out in time. {whole}"
    try:
        return Drawing(
            lay_out(_dot(compiled, vertices, profile), LAYOUT_SECONDS, late), vertices, note
        )
    except NotDrawn as reason:
        return Drawing("", [], str(reason))
