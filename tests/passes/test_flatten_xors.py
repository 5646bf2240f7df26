"""Random networks: their forms, their trees and the trees' hardware, against the interpreter."""

import random
from collections import Counter

import pytest
from amaranth.hdl import Const, Module, Signal
from amaranth.sim import Simulator

from hlsgen.analysis.ranges import Ranges
from hlsgen.analysis.xor_networks import Networks
from hlsgen.ir import operations as op
from hlsgen.ir.graph import Compute, Constant, Value
from hlsgen.ir.text import from_text
from hlsgen.target import units
from hlsgen.target.options import Options
from tests.passes.support import results, transformed

ORDERS = ["ult", "ule", "slt", "sle"]


class Network:
    """The text of a kernel. Most of its operations are affine, and some only nearly so."""

    def __init__(self, seed, size, is_loop):
        self.draw = draw = random.Random(seed)
        self.width = width = draw.choice([3, 8, 13, 32, 70])
        self.lines, self.words = [], ["%x", "%y"] + ["%s"] * is_loop
        self.words.append(self.emit("zext", "%n"))
        for _ in range(size):
            self.words.append(self.step())
        if is_loop:
            self.lines = [
                f"%r:{width}, %q:{width}, %c:2 = loop %y, 0:{width}, 0:2 {{",
                f"^ %s:{width}, %t:{width}, %i:2",
                *self.lines,
                *("%j:2 = add %i, 1:2", "%more:1 = ne %j, 3:2"),
                *(f"yield %more, {self.words[-1]}, {draw.choice(self.words)}, %j", "}"),
            ]
        yielded = ["%r", "%q"] if is_loop else [self.words[-1], *draw.sample(self.words, 3)]
        head = f"kernel f(%x:{width}, %y:{width}, %n:2) {{"
        self.text = "\n".join([head, *self.lines, f"yield {', '.join(yielded)}", "}"])

    def emit(self, name, *operands, width=None):
        texts = (
            x if isinstance(x, str) else f"{x & op.mask(self.width)}:{self.width}" for x in operands
        )
        result = f"%v{len(self.lines)}"
        self.lines.append(f"{result}:{width or self.width} = {name} {', '.join(texts)}")
        return result

    def word(self):
        return self.draw.choice(self.words[-3:] if self.draw.random() < 0.7 else self.words)

    def bit(self):
        draw, x = self.draw, self.word()
        one = 1 << draw.randrange(self.width)
        match draw.randrange(5):
            case 0:
                return self.emit("trunc", x, width=1)
            case 1:
                masked = self.emit("and", x, one | (draw.random() < 0.1))
                return self.emit(draw.choice(["eq", "ne"]), masked, draw.choice([0, one]), width=1)
            case 2:
                sides = (self.emit("and", each, one) for each in (x, self.word()))
                return self.emit(draw.choice(["eq", "ne"]), *sides, width=1)
            case 3:
                return self.emit(
                    *draw.choice([("slt", x, 0), ("slt", -1, x), ("sle", 0, x)]), width=1
                )
        low = self.emit("and", x, 2 * one - 1)
        sides = draw.sample([low, one - draw.randrange(2)], 2)
        return self.emit(draw.choice(ORDERS), *sides, width=1)

    def step(self):
        draw, emit, width, x = self.draw, self.emit, self.width, self.words[-1]
        constant, count = draw.getrandbits(width), draw.randrange(1, width)
        match draw.randrange(12):
            case 0:
                term = emit(
                    draw.choice(["shl", "lshr", "ashr"]), self.word(), draw.randrange(width + 2)
                )
            case 1:
                term = emit(draw.choice(["and", "or", "xor"]), self.word(), constant)
            case 2:
                parts = emit("shl", x, count), emit("lshr", self.word(), width - count)
                return emit(draw.choice(["or", "add"]), *parts)
            case 3:
                low = emit("trunc", self.word(), width=count)
                term = emit(draw.choice(["zext", "sext"]), low)
            case 4:
                return emit("select", self.bit(), *draw.sample([emit("xor", x, constant), x], 2))
            case 5:
                term = emit("select", self.bit(), constant, draw.getrandbits(width))
            case 6:
                term = emit("and", emit("sub", 0, emit("zext", self.bit())), constant)
            case 7:
                term = emit("mul", emit("zext", self.bit()), constant)
            case 8:
                term = emit("mul", emit("and", self.word(), 0x11111111), draw.randrange(20))
            case 9:
                sides = (
                    emit(draw.choice(["and", "or"]), self.word(), m) for m in (constant, ~constant)
                )
                term = emit(draw.choice(["and", "or", "add"]), *sides)
            case 10 if draw.random() < 0.3:
                term = emit(draw.choice(["add", "sub", "and", "or"]), self.word(), self.word())
            case 11 if draw.random() < 0.5:
                both = emit("concat", self.word(), self.word(), width=2 * width)
                term = emit("trunc", emit("lshr", both, count, width=2 * width))
            case _:
                term = self.word()
        return emit("xor", x, term)

    def calls(self):
        for _ in range(8):
            x, y = (self.draw.getrandbits(self.width) for _ in "xy")
            yield {"x": x, "y": y, "n": self.draw.randrange(4)}


@pytest.mark.parametrize("seed", range(4))
def test_every_form_equals_its_value(seed):
    checked = 0
    for number in range(25):
        network = Network(f"{seed} {number}", 12, is_loop=False)
        function = from_text(network.text)
        nodes = function.body.nodes
        unbounded = Counter({node.output: len(nodes) * 3 for node in nodes})
        forms = Networks(nodes, unbounded, Ranges(function)).roots
        checked += len(forms) / len(nodes)
        for call in network.calls():
            known = {x: call[x.name] for x in function.body.arguments}
            for node in nodes:
                operands = [x.bits if isinstance(x, Constant) else known[x] for x in node.inputs]
                widths = node.inputs[0].width, node.output.width
                known[node.output] = node.operation.evaluate(operands, *widths)
            for value, form in forms.items():
                total = form.constant
                for leaf in form.matrices:
                    for bit, column in enumerate(form.columns(leaf)):
                        total ^= column * (known[leaf] >> bit & 1)
                assert total == known[value], network.text
    assert checked / 25 > 0.9


@pytest.mark.parametrize("is_loop", [False, True])
@pytest.mark.parametrize("mhz", [0, 50, 200])
def test_flattening_keeps_the_results(mhz, is_loop):
    flattened = 0
    for number in range(25):
        network = Network(f"{mhz} {number}", 20, is_loop)
        after = transformed(network.text, "flatten-xors", "dead-nodes", mhz=mhz)
        before = from_text(network.text)
        flattened += any(getattr(x, "operation", None) is op.PARITIES for x in after.body.walk())
        for call in network.calls():
            assert results(after, **call) == results(before, **call), network.text
    assert flattened >= 15


@pytest.mark.parametrize(("feeds_back", "is_flattened"), [(False, True), (True, False)])
def test_a_chain_stays_if_each_term_waits_for_the_last_link(feeds_back, is_flattened):
    lines = ["kernel f(%x0:8, %y0:8, %z:8) {"]
    for n in range(16):
        lines.append(f"%x{n + 1}:8 = add %x{n}, {f'%y{n}' if feeds_back else '%z'}")
        lines.append(f"%y{n + 1}:8 = xor %y{n}, %x{n + 1}")
    after = transformed("\n".join([*lines, "yield %y16", "}"]), "flatten-xors", mhz=100)
    assert any(node.operation is op.PARITIES for node in after.body.nodes) == is_flattened


def dense(inputs, width):
    matrix = Constant(inputs * width, random.Random(0).getrandbits(inputs * width))
    return Compute(op.PARITIES, [Value(inputs), matrix], Value(width))


@pytest.mark.parametrize(("mhz", "steps"), [(50, 1), (200, 2), (400, 3)])
def test_deep_trees_are_cut_into_steps_that_fit_the_clock(mhz, steps):
    options = Options(mhz=mhz)
    delays = [options.delay(step.path) for step in units.steps(dense(96, 16), options)]
    assert len(delays) == steps
    assert max(delays) <= max(options.budget, options.gate)


@pytest.mark.parametrize("is_constant", [True, False])
@pytest.mark.parametrize(("inputs", "width", "mhz"), [(1, 3, 50), (21, 9, 50), (70, 12, 400)])
def test_the_hardware_gives_what_the_operation_means(inputs, width, mhz, is_constant):
    node, m, word = dense(inputs, width), Module(), Signal(inputs)
    matrix = node.inputs[1]
    if not is_constant:
        node.inputs[1] = Value(matrix.width)
    values = [word, Const(matrix.bits, matrix.width)]
    for step in units.steps(node, Options(mhz=mhz)):
        (bits,) = step.apply(m, values)
        values = [Signal(len(bits))]
        m.d.comb += values[0].eq(bits)

    async def bench(context):
        for number in [op.mask(inputs), *(1 << n for n in range(inputs))]:
            context.set(word, number)
            assert context.get(values[0]) == op.PARITIES.evaluate(
                [number, matrix.bits], inputs, width
            )

    simulator = Simulator(m)
    simulator.add_testbench(bench)
    simulator.run()


def test_trees_share_their_gates():
    node = dense(64, 32)
    apart = (node.inputs[1].bits.bit_count() - 32) / 3
    assert units.luts(node) < 0.85 * apart
