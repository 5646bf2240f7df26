"""Whole cases of streaming kernels. None can deadlock, in software or in a right circuit.

| Shape | Its channels |
|---|---|
| `_machine`, `_bounded_machine` | None: one task, free-running or not |
| `_network` | Any depth if their reader has no other input, and else room for all their traffic |
| `_frames` | No depth: the traffic is constant, so the compiler must size them |
| `_ring` | A cycle, with first items |
| `_pipeline` | A list of them, whose stages come from one unrolled loop |
"""

from tests.fuzz.cases import PythonCase
from tests.fuzz.graphs.bodies import TYPES, Body, End, indented
from tests.fuzz.options import draw_options

_ITERATIONS = 2_000_000
_ROOMY = 1 << 14
_ITEMS = {"f32": "np.float32", "i16": "np.int16", "u32": "np.uint32"}
_BOUNDS = {"UInt[3]": 8, "bool": 2, "i16": 1 << 15, "u32": 1 << 32}


class _Graph:
    def __init__(self, dice):
        self.dice, self.helpers, self.channels, self.tasks = dice, [], [], []
        self.parameters = {"k": "u8"}
        self.inputs = []
        self.table = self._array("table") if dice.chance(30) else None

    def _array(self, name):
        self.parameters[name] = "Array[i16, 8]"
        return name

    def port(self, direction):
        dice = self.dice
        end = End(f"{direction.lower()}{len(self.parameters)}", dice.pick(TYPES), dice.chance(45))
        kind = "Packets" if end.has_last else "Stream"
        self.parameters[end.name] = f"{direction}{kind}[{end.element}]"
        self.inputs += [end] * (direction == "In")
        return end

    def channel(self, depth):
        end = End(f"q{len(self.channels)}", self.dice.pick(TYPES))
        self.channels.append(f"{end.name} = Fifo({end.element}{f', {depth}' if depth else ''})")
        return end

    def any_depth(self):
        return self.dice.pick([None, None, 1, 2, 3, 5, 70])

    def body(self, inputs, outputs):
        log = self._array(f"log{len(self.parameters)}") if self.dice.chance(20) else None
        return Body(self.dice, inputs, outputs, self.table, log), ["k", self.table, log]

    def task(self, inputs, outputs, write):
        body, others = self.body(inputs, outputs)
        names = ", ".join([*(end.name for end in inputs + outputs), *filter(None, others)])
        name = f"stage{len(self.helpers)}"
        self.helpers.append("\n".join([f"def {name}({names}):", *indented(write(body))]))
        self.tasks.append(f"{name}({names})")

    def at_once(self):
        """In any order."""
        tasks, order = [*self.tasks], []
        while tasks:
            order.append(tasks.pop(self.dice.below(len(tasks))))
        return [*self.channels, "with tasks():", *indented(order)]

    def case(self, lines, items=None, calls=2):
        dice = self.dice
        options = draw_options(dice, {"port": 10, "ram": 9, "axi": 2})
        options |= {"stalls": dice.pick([0.1, 0.3, 0.5, 0.8]), "seed": dice.below(100)}
        for name in ("disable", "unroll", "mhz"):
            if dice.chance(50):
                options.pop(name, None)
        signature = ", ".join(f"{name}: {kind}" for name, kind in self.parameters.items())
        kernel = "\n".join(["@kernel", f"def fuzzed({signature}) -> None:", *indented(lines)])
        arguments = [[self._argument(x, items) for x in self.parameters] for _ in range(calls)]
        text = "\n\n".join([*self.helpers, kernel])
        return PythonCase(text, options, arguments, _ITERATIONS, is_short=False)

    def _argument(self, name, count):
        dice, seed = self.dice, self.dice.below(1000)
        if name == "k":
            return str(dice.below(8))
        if self.parameters[name].startswith("Array"):
            return f"data(np.int16, 8, 100, {seed})"
        if not (end := next((x for x in self.inputs if x.name == name), None)):
            return "[]"
        count = count or dice.pick([0, 1, 7, 20, 30, 40])
        kind, bound = _ITEMS.get(end.element, "np.uint8"), _BOUNDS.get(end.element, 256)
        items = f"data({kind}, {count}, {bound}, {seed})"
        return f"packets({items}, {seed})" if end.has_last else items


def _ports(graph, direction):
    return [graph.port(direction) for _ in range(graph.dice.weighted({1: 3, 2: 1}))]


def _machine(graph):
    body, _ = graph.body(_ports(graph, "In"), _ports(graph, "Out"))
    return graph.case(body.for_ever())


def _bounded_machine(graph):
    """It returns, and must leave just the items that it has not read."""
    dice, source = graph.dice, graph.port("In")
    body, _ = graph.body([], _ports(graph, "Out"))

    def step():
        reading = [*body.get(source), *body.block(1, True)]
        if source.has_last:
            first = body.receive(source, "item")
            reading = [f"for item in {source.name}.packet():", *indented([first, *reading[2:]])]
        else:
            reading = body.loop(f"range({body.variable()} & 3)", lambda: reading)
        return [*(body.get(source) if dice.chance(60) else []), *reading, *body.block(2)]

    lines = [*body.declarations(), *body.loop("range(k)", step), *body.block(2)]
    return graph.case(lines, items=200, calls=3)


def _wire(graph, depth_for):
    """Each task reads an argument, or channels from earlier tasks."""
    dice = graph.dice
    count = dice.between(2, 5)
    inputs, outputs = [[] for _ in range(count)], [[] for _ in range(count)]
    inputs[0].append(graph.port("In"))
    for reader in range(1, count):
        writers = [dice.below(reader) for _ in range(dice.weighted({1: 3, 2: 2}))]
        for writer in writers:
            outputs[writer].append(end := graph.channel(depth_for(len(writers))))
            inputs[reader].append(end)
    for ends in outputs:
        ends += [graph.port("Out")] if not ends or dice.chance(20) else []
    return list(zip(inputs, outputs, strict=True))


def _network(graph):
    for inputs, outputs in _wire(graph, lambda count: _ROOMY if count > 1 else graph.any_depth()):
        graph.task(inputs, outputs, Body.for_ever)
    return graph.case(graph.at_once(), items=graph.dice.pick([3, 8, 15]))


def _frames(graph):
    dice, counts = graph.dice, {}
    frames = dice.pick([None, None, 1, 2, 3])
    head = f"for _ in range({frames}):" if frames else "while True:"
    for inputs, outputs in _wire(graph, lambda _: None):
        own = {x: counts.setdefault(x, dice.pick([1, 5, 20, 40, 40, 70])) for x in inputs + outputs}
        graph.task(
            inputs, outputs, lambda x, own=own: [*x.declarations(), head, *indented(x.frame(own))]
        )
    items = counts[graph.inputs[0]] * (frames or 2) + dice.below(30)
    return graph.case(graph.at_once(), items)


def _ring(graph):
    dice = graph.dice
    links = [graph.channel(graph.any_depth()) for _ in range(dice.between(2, 4))]
    primed = dice.between(1, 2)
    graph.channels[-1] = f"{links[-1].name} = Fifo({links[-1].element})"
    graph.channels += [f"{links[-1].name}.put({n})" for n in range(primed)]
    for number, link in enumerate(links):
        source = [] if number else [graph.port("In")]
        sink = [graph.port("Out")] if number == 1 or dice.chance(30) else []

        def write(body, source=source, sink=sink, link=link, back=links[number - 1]):
            body.inputs, body.outputs = [], sink
            gets = [line for end in (*source, back) for line in body.get(end)]
            work = [*gets, *body.block(1), *body.put(link), *(x for y in sink for x in body.put(y))]
            return [*body.declarations(), "while True:", *indented(work)]

        graph.task([*source, links[number - 1]], [link, *sink], write)
    return graph.case(graph.at_once())


def _pipeline(graph):
    dice = graph.dice
    element, stages = dice.pick(TYPES), dice.between(2, 4)
    graph.parameters |= {"source": f"InStream[{element}]", "sink": f"OutStream[{element}]"}
    graph.inputs.append(End("source", element))
    body = Body(dice, [End("x", element)], [End("y", element)])
    delay = ["line = zeros(i16, size)", "while True:", "    for i in range(size):"]
    step = [*body.get(body.inputs[0]), "a, line[i] = line[i], a", *body.put(body.outputs[0])]
    lines = [*body.declarations(), *delay, *indented(indented(step)), *indented(body.block(2))]
    graph.helpers.append("\n".join(["def stage(x, y, k, size):", *indented(lines)]))
    inner = f"[Fifo({element}) for _ in range({stages - 1})]"
    return graph.case(
        [
            f"links = {dice.pick([f'[source, *{inner}, sink]', f'[source] + {inner} + [sink]'])}",
            "with tasks():",
            f"    for s in unroll(range({stages})):",
            "        stage(links[s], links[s + 1], k, 8 >> s)",
        ]
    )


def python_case(dice):
    shapes = {_machine: 4, _bounded_machine: 2, _network: 5, _frames: 4, _ring: 3, _pipeline: 1}
    return dice.weighted(shapes)(_Graph(dice))
