"""Tasks and their streams, from left to right, for Graphviz."""

from collections.abc import Iterator
from html import escape

import networkx as nx

from hlsgen.ir.storage import Ends, Stream
from hlsgen.report.bottleneck import Bottleneck
from hlsgen.report.graphviz import FONT, attributes
from hlsgen.report.network import Edge, TaskGraph, TaskNode
from hlsgen.report.usage import Usage

_QUIET, _BLAMED = "#5b6b82", "#dc2626"
_BLAMED_NODE = {"fillcolor": "#fee2e2", "color": _BLAMED, "penwidth": 2, "class": "blamed"}
_BLAMED_EDGE = {"color": _BLAMED, "fontcolor": _BLAMED, "penwidth": 2, "class": "blamed"}


def to_dot(network: TaskGraph, usage: Usage | None, bottleneck: Bottleneck | None) -> str:
    blamed = {*bottleneck.tasks, *bottleneck.streams} if bottleneck else set()
    nodes: list[TaskNode | Stream] = [*network.tasks, *network.ports]
    names = {node: f"n{number}" for number, node in enumerate(nodes)}
    spacing = {"ranksep": 0.15, "nodesep": 0.3, "pad": 0.1}
    lines = [
        f"graph {attributes(id='task-graph', rankdir='LR', bgcolor='transparent', **spacing)}",
        f"node {attributes(shape='box', style='filled,rounded', margin='0.12,0.07', **FONT)}",
        f"edge {attributes(color='#64748b', arrowsize=0.7, **FONT | {'fontsize': 10})}",
    ]
    for node, name in names.items():
        look: dict[str, object] = {"fillcolor": "#dbeafe", "color": "#3b82f6"}
        if isinstance(node, Stream):
            look = {"fillcolor": "#f1f5f9", "color": "#94a3b8", "style": "filled"}
        look |= _BLAMED_NODE if node in blamed else {}
        lines.append(f"{name} {attributes(**look)} [label={_label(node, usage)}]")
    for edge, is_feedback in _directed(network):
        stream, tail, head = edge.stream, names[edge.writer], names[edge.reader]
        look = {**_BLAMED_EDGE} if stream in blamed else {}
        if stream.ends is Ends.BOTH:
            look["label"] = f" {stream.name} \n depth {stream.depth:,} "
        if is_feedback:
            # Drawn in reverse, it leaves the order of the tasks alone.
            tail, head, look = head, tail, look | {"dir": "back", "style": "dashed"}
        lines.append(f"{tail} -> {head} {attributes(**look)}")
    for rank, ends in ("source", Ends.INPUT), ("sink", Ends.OUTPUT):
        lines.append(
            f"{{rank={rank} {' '.join(names[x] for x in network.ports if x.ends is ends)}}}"
        )
    return "\n  ".join(["digraph {", *lines]) + "\n}\n"


def _label(node: TaskNode | Stream, usage: Usage | None) -> str:
    if isinstance(node, Stream):
        facts = [node.ends.value]
    else:
        line = f"line {node.location.line}" if node.location else ""
        facts = [", ".join(filter(None, [line, node.ii and f"II {node.ii}"])) or " "]
        facts += [f"busy {usage.busy[node]:.0%}"] if usage else []
    small = f'<td><font point-size="10" color="{_QUIET}">{{}}</font></td>'
    name = escape(node.name).replace("\\", "\\\\")
    cells = [f"<td><b>{name}</b></td>", *map(small.format, facts)]
    rows = "".join(f"<tr>{cell}</tr>" for cell in cells)
    return f'<<table border="0" cellspacing="0" cellpadding="1">{rows}</table>>'


def _directed(network: TaskGraph) -> Iterator[tuple[Edge, bool]]:
    """Each edge, and whether it is the one of a cycle that leads back towards the inputs.

    A channel within one task is left out.
    """
    graph: nx.DiGraph[TaskNode | Stream] = nx.DiGraph((x.writer, x.reader) for x in network.edges)
    sources = [node for node in graph if not graph.in_degree(node)]
    roots = [*sources, *(task for task in network.tasks if task in graph)]
    finished: dict[TaskNode | Stream, int] = {}
    for root in roots:
        if root not in finished:
            unseen = graph.subgraph([node for node in graph if node not in finished])
            for node in nx.dfs_postorder_nodes(unseen, root):
                finished[node] = len(finished)
    for edge in (x for x in network.edges if x.writer is not x.reader):
        yield edge, finished[edge.writer] <= finished[edge.reader]
