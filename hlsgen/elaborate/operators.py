"""Builds an operator: a join, a datapath, and a controller for any pipeline or loop variables."""

from amaranth.hdl import Cat, Module, Signal
from amaranth.hdl import Value as Bits

from hlsgen.elaborate.wiring import Wiring, width_of
from hlsgen.ir.graph import Constant, Value
from hlsgen.lowering.elements import Operator, State
from hlsgen.target import units
from hlsgen_rtl.buffers import Pipeline
from hlsgen_rtl.forks import Join
from hlsgen_rtl.handshake import data_register, fires, link
from hlsgen_rtl.loops import LoopRegister


def build_operator(w: Wiring, operator: Operator) -> None:
    m = w.add(operator, Module())
    state = operator.state
    m.submodules.join = join = Join(0, len(operator.joined) + bool(state and state.has_entry))
    for channel, i in zip(operator.joined, join.i, strict=False):
        w.take(channel, i)
    datapath = _Datapath(w, operator, m)
    if operator.latency:
        m.submodules.pipeline = pipeline = Pipeline(operator.latency)
        link(m, join.o, pipeline.i)
        w.give(pipeline.o, operator.output)
        w.busy.append(pipeline.busy)
        datapath.enable = pipeline.enable
    else:
        w.give(join.o, operator.output)
    datapath.compute()
    if state:
        _keep_state(w, operator, state, datapath, join)
    for wire in w.dataflow.wires[operator.output]:
        if operator.latency or wire not in operator.origins:
            w.m.d.comb += w.bits(operator.output, wire).eq(datapath.read(wire, operator.latency))


def _keep_state(
    w: Wiring, operator: Operator, state: State, datapath: "_Datapath", join: Join
) -> None:
    m = datapath.m
    initial = [first for first, _ in state.variables.values()]
    after = Cat(datapath.read(after, 0) for _, after in state.variables.values())
    repeat = datapath.read(state.repeat, 0)
    if state.has_entry:
        register = LoopRegister(width_of(state.variables), gapless=state.runs_again)
        m.submodules.variables = register
        w.take(operator.inputs[-1], register.i, initial)
        m.d.comb += [join.i[-1].valid.eq(register.o.valid), register.o.ready.eq(join.i[-1].ready)]
        m.d.comb += [register.after.eq(after), register.repeat.eq(repeat)]
        w.busy.append(register.busy)
        current: Bits = register.o.payload
    else:
        start, position = 0, 0
        for value in initial:
            assert isinstance(value, Constant)
            start, position = start | value.bits << position, position + value.width
        current = Signal(position, name="variables", init=start)
        with m.If(fires(join.o) & ~repeat):
            m.d.sync += current.eq(start)
        with m.Elif(fires(join.o)):
            m.d.sync += current.eq(after)
    m.d.comb += Cat(datapath.read(wire, 0) for wire in state.variables).eq(current)


class _Datapath:
    def __init__(self, w: Wiring, operator: Operator, m: Module) -> None:
        self.w, self.operator, self.m = w, operator, m
        self.enable: Bits | None = None
        self.ready: dict[Value, tuple[int, list[Bits]]] = {
            wire: (0, [Signal(wire.width, name="variable")])
            for wire in (operator.state.variables if operator.state else ())
        }
        """For each value: the cycle that computes it, and its bits then and in each cycle after."""

    def _register(self, bits: Bits) -> Bits:
        assert self.enable is not None
        register = data_register(len(bits), "stage")
        with self.m.If(self.enable):
            self.m.d.sync += register.eq(bits)
        return register

    def read(self, value: Value, cycle: int) -> Bits:
        operator = self.operator
        if isinstance(value, Constant) or not value.width or value in operator.steady:
            return self.w.bits(None, operator.steady.get(value, value))
        if value not in self.ready:
            self.ready[value] = 0, [self.w.bits(operator.inputs[operator.origins[value]], value)]
        first, delayed = self.ready[value]
        while len(delayed) <= cycle - first:
            delayed.append(self._register(delayed[-1]))
        return delayed[cycle - first]

    def compute(self) -> None:
        for node in self.operator.body:
            cycles = self.operator.cycles[node]
            now = cycles[0]
            values = [self.read(value, now) for value in node.inputs]
            for step, cycle in zip(units.steps(node, self.w.options), cycles, strict=True):
                if cycle > now:
                    values, now = [self._register(bits) for bits in values], cycle
                results = step.apply(self.m, values)
                values = [Signal(bits.shape(), name=node.operation.name) for bits in results]
                self.m.d.comb += [
                    named.eq(bits) for named, bits in zip(values, results, strict=True)
                ]
            result = Signal(node.output.width, name=node.operation.name)
            self.m.d.comb += result.eq(values[0])
            self.ready[node.output] = now, [result]
