"""Lowers a loop's variables: to headers, back edges and exits."""

from collections.abc import Mapping

from hlsgen import dataflow as df
from hlsgen.ir.effects import Take
from hlsgen.ir.graph import TRUE, Constant, Region, Value
from hlsgen.ir.lookahead import Guess
from hlsgen.ir.structure import Loop, captures
from hlsgen.lowering.bundles import Bundle
from hlsgen.lowering.scope import Scope

_Members = dict[Value, tuple[Value, Value]]
"""For each wire that goes round: its initial value, and its next."""


class LoopBuilder:
    """`gate` is the key, outside the loop, of what it must wait for beside its initial values."""

    def __init__(self, loop: Loop, outer: Scope, body: Scope, gate: int) -> None:
        self.loop, self.outer, self.body, self.gate = loop, outer, body, gate
        self.fused: dict[int, _Members] = {}
        self.headers: list[tuple[df.Header, _Members]] = []
        self.bundles: list[Bundle] = []
        self.tag = Value(((loop.interleave or 1) - 1).bit_length(), "tag")
        self.used = set(captures(Region(loop.body.nodes, [], loop.body.results)))
        self.repeat = body.operand(loop.repeat)
        self.slow: list[int] = []
        """The keys of the fused bundles that take several cycles."""
        self.guessing: df.GuessingDatapath | None = None

    def _entry(self, members: _Members) -> df.Channel:
        return self.outer.gather([initial for initial, _ in members.values()], self.gate)

    def open(self, bundle: Bundle) -> None:
        self.bundles.append(bundle)
        carried = {
            v.before: (v.initial, v.after) for v in bundle.variables if v.before in self.used
        }
        constant = {value: (value, value) for value in bundle.constants}
        keys = []
        if self.loop.interleave:
            keys.append(self._header(df.Tagger(tag=self.tag), carried | constant))
        elif bundle.fused:
            keys.append(self.body.source(0, carried | constant))
            self.fused[keys[0]] = carried | constant
            self.slow += keys * bundle.is_slow
        else:
            if carried or not constant:
                keys.append(self._header(df.LoopMux(repeat=self.repeat), carried))
            if constant:
                keys.append(self._header(df.LoopConstant(repeat=self.repeat), constant))
        self.body.control = self.body.control or keys[0]

    def _header(self, header: df.Header, members: _Members) -> int:
        header.inputs, header.location = [self._entry(members)], self.loop.location
        header.choices = {
            wire: [self.outer.operand(initial), self.body.operand(after)]
            for wire, (initial, after) in members.items()
        }
        key = self.body.source(0, [*members, self.tag])
        self.body.channels[key] = self.body.add(header).output
        self.headers.append((header, members))
        return key

    def adopt(self) -> None:
        """A fused bundle is offered only once its next values can be computed."""
        body = self.body
        for key, members in self.fused.items():
            body.adopt(key, [self._test(key), *(after for _, after in members.values())])
        for key in self.slow:
            body.specialise(key, df.Recurrence())
        if body.control in self.fused and self._test(body.control) is not self.loop.repeat:
            self.guessing = df.GuessingDatapath(repeat=self.repeat)
            body.specialise(body.control, self.guessing)

    def _test(self, key: int) -> Value:
        """What a fused bundle needs to know of whether the loop goes on."""
        test = self.loop.repeat.node
        is_guessing = key == self.body.control and isinstance(test, Guess)
        return test.inputs[0] if test and is_guessing else self.loop.repeat

    def close(self, heads: Mapping[Take, df.Head]) -> None:
        """The first datapath reads these streams itself."""
        body = self.body
        for header, members in self.headers:
            self._back_edge(header, [after for _, after in members.values()])
        for bundle in self.bundles:
            if bundle.variables:
                self._exit(bundle)
        datapaths = {key: body.datapath(key) for key in self.fused}
        for key, members in self.fused.items():
            body.provide(datapaths[key], [self._test(key), *(x for _, x in members.values())])
        if heads:
            body.provide(datapaths[body.control], [take.when for take in heads])
        body.finish()
        for key, members in self.fused.items():
            datapath = datapaths[key]
            # A datapath that other tokens drive needs none to start from constants.
            is_driven = bool(datapath.inputs) and type(datapath) is df.Datapath
            is_driven |= key == body.control and any(take.stream.is_call for take in heads)
            has_entry = not (
                is_driven and all(isinstance(x, Constant) for x, _ in members.values())
            )
            variables = {
                wire: [self.outer.operand(x), after] for wire, (x, after) in members.items()
            }
            datapath.state = df.State(self._test(key), variables, has_entry, bool(self.outer.loop))
            for take, head in heads.items() if key == body.control else ():
                datapath.takes[take.output] = len(datapath.inputs)
                datapath.state.optional[len(datapath.inputs)] = take.when
                datapath.inputs.append(body.add(head).output)
            datapath.inputs += [self._entry(members)] if has_entry else []
        if self.loop.repeat != TRUE and not all(x.may_prefetch for x in heads.values()):
            self._offer_after_taking(datapaths[body.control])

    def _offer_after_taking(self, datapath: df.Datapath) -> None:
        """Else the next get could have its state token while this item is still in the stream."""
        offered, datapath.outputs = datapath.outputs, []
        inputs = [datapath.add_output(df.Channel())]
        place = self.loop.location
        self.body.add(df.Buffer(inputs=inputs, outputs=offered, location=place))

    def _branch(self, scope: Scope, values: list[Value]) -> df.Branch:
        tags = [self.tag] if self.loop.interleave else []
        # Where no iteration computes the test, a bundle could else run ahead for ever.
        is_fixed = not self.body.key_of([self.loop.repeat])
        tested = self.body.gather([self.loop.repeat, *values, *tags], self.body.control * is_fixed)
        place = self.loop.location
        return scope.add(df.Branch(inputs=[tested], condition=self.repeat, location=place))

    def _back_edge(self, header: df.Header, afters: list[Value]) -> None:
        body = self.body
        if isinstance(header, df.Tagger):
            back = self._branch(body, afters).outputs[0]
        else:
            back = body.gather([self.loop.repeat, *afters * isinstance(header, df.LoopMux)])
        # With a slot for each invocation, the back edge never stalls the body, so cannot deadlock.
        capacity = max(self.loop.interleave or 1, 2)
        edge = df.Buffer(inputs=[back], capacity=capacity, back_edge=True, location=header.location)
        header.inputs.append(body.add(edge).output)

    def _exit(self, bundle: Bundle) -> None:
        body, outer = self.body, self.outer
        last = self._branch(outer, [variable.after for variable in bundle.variables])
        last.leaves = body.loop
        results = outer.add(df.Reorder(tag=self.tag) if self.loop.interleave else df.Rename())
        results.inputs, results.location = last.outputs[1:], last.location
        results.choices = {v.output: [body.operand(v.after)] for v in bundle.variables}
        outer.channels[outer.keys[bundle.variables[0].output]] = results.output
