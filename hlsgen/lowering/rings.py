"""Lowers a loop's variables: to headers, back edges and exits."""

from hlsgen.ir.graph import Constant, Region, Value
from hlsgen.ir.structure import Loop, captures
from hlsgen.lowering import elements as el
from hlsgen.lowering.bundles import Bundle
from hlsgen.lowering.scope import Scope


class RingBuilder:
    """The headers, back edges and exits of one loop."""

    def __init__(self, loop: Loop, outer: Scope, body: Scope, gate: int) -> None:
        self.loop, self.outer, self.body, self.gate = loop, outer, body, gate
        self.fused: dict[int, dict[Value, tuple[Value, Value]]] = {}
        self.headers: list[tuple[el.Header, dict[Value, tuple[Value, Value]]]] = []
        self.bundles: list[Bundle] = []
        self.tag = Value(((loop.interleave or 1) - 1).bit_length(), "tag")
        self.used = set(captures(Region(loop.body.nodes, [], loop.body.results)))

    def _entry(self, members: dict[Value, tuple[Value, Value]]) -> Value:
        return self.outer.gather([initial for initial, _ in members.values()], self.gate)

    def open(self, bundle: Bundle) -> None:
        self.bundles.append(bundle)
        carried = {
            v.before: (v.initial, v.after) for v in bundle.variables if v.before in self.used
        }
        constant = {value: (value, value) for value in bundle.invariants}
        first = not self.body.control
        if self.loop.interleave:
            keys = [self._header(el.Admit, carried | constant)]
        elif bundle.fused:
            keys = [self.body.source(0, carried | constant)]
            self.fused[keys[0]] = carried | constant
        else:
            keys = [self._header(el.LoopMux, carried)] if carried or not constant else []
            keys += [self._header(el.LoopConstant, constant)] if constant else []
        if first:
            self.body.control = keys[0]

    def _header(self, kind: type[el.Header], members: dict[Value, tuple[Value, Value]]) -> int:
        choices = {
            wire: (self.outer.operand(initial), self.body.operand(after))
            for wire, (initial, after) in members.items()
        }
        header = self.body.add(kind([self._entry(members)], 1, self.loop.location), choices=choices)
        header.repeat = self.body.operand(self.loop.repeat)
        key = self.body.source(0, [*members, self.tag])
        self.body.channels[key] = header.output
        self.headers.append((header, members))
        return key

    def adopt(self) -> None:
        for key, members in self.fused.items():
            self.body.adopt(key, [self.loop.repeat, *(after for _, after in members.values())])

    def close(self) -> None:
        body, repeat = self.body, self.loop.repeat
        for header, members in self.headers:
            self._back_edge(header, [after for _, after in members.values()])
        for bundle in self.bundles:
            if bundle.variables:
                self._exit(bundle)
        operators = {key: body.operator(key) for key in self.fused}
        for key, members in self.fused.items():
            body.provide(operators[key], [repeat, *(after for _, after in members.values())])
        body.finish()
        for key, members in self.fused.items():
            operator = operators[key]
            # An operator that other tokens drive needs none to start from constants.
            has_entry = not operator.inputs or not all(
                isinstance(x, Constant) for x, _ in members.values()
            )
            variables = {
                wire: (self.outer.operand(x), after) for wire, (x, after) in members.items()
            }
            operator.state = el.State(repeat, variables, has_entry, self.outer.ring is not None)
            operator.inputs += [self._entry(members)] if has_entry else []

    def _back_edge(self, header: el.Header, afters: list[Value]) -> None:
        body, repeat, place = self.body, self.loop.repeat, self.loop.location
        if isinstance(header, el.Admit):
            header.tag = self.tag
            branch = el.Branch([body.gather([repeat, self.tag, *afters])], 2, place)
            back = body.add(branch, condition=header.repeat).outputs[0]
        else:
            back = body.gather(
                [repeat] if isinstance(header, el.LoopConstant) else [repeat, *afters]
            )
        # With a place for every run, the back edge never stalls the body, so it cannot deadlock.
        capacity = max(self.loop.interleave or 1, 2)
        header.inputs.append(
            body.add(el.Buffer([back], 1, place), capacity=capacity, back_edge=True).output
        )

    def _exit(self, bundle: Bundle) -> None:
        body, outer, place = self.body, self.outer, self.loop.location
        values = [self.loop.repeat, *(variable.after for variable in bundle.variables)]
        last = el.Branch([body.gather(values + [self.tag] * bool(self.loop.interleave))], 2, place)
        outer.add(last, condition=body.operand(self.loop.repeat), leaves=body.ring)
        results: el.Merging
        if self.loop.interleave:
            results = outer.add(el.Reorder(last.outputs[1:], 1, place), admit=self.headers[0][0])
        else:
            results = outer.add(el.Rename(last.outputs[1:], 1, place))
        results.choices = {v.output: (body.operand(v.after),) for v in bundle.variables}
        outer.channels[outer.keys[bundle.variables[0].output]] = results.output
