import random

import pytest

from hlsgen.frontend.structurer import structure
from hlsgen.ir.calls import Call
from hlsgen.ir.cfg import Block, Procedure
from hlsgen.ir.graph import Compute, Constant, Value
from hlsgen.ir.interpreter import interpret
from hlsgen.ir.operations import ADD, COPY, MUL, SUB, ULT, XOR
from hlsgen.ir.text import from_text, to_text
from hlsgen.ir.verifier import verify


def random_procedure(rng):
    """Blocks that jump anywhere, so most graphs are irreducible."""
    variables = [Value(8, name) for name in "abc"]
    blocks = [Block() for _ in range(rng.randint(2, 10))]
    for block in blocks[:-1]:
        for _ in range(rng.randint(0, 3)):
            operands = [rng.choice(variables), rng.choice([*variables, Constant(8, 37)])]
            operation = rng.choice([ADD, SUB, MUL, XOR, COPY])
            operands = operands[:1] if operation is COPY else operands
            block.nodes.append(Compute(operation, operands, rng.choice(variables)))
        block.successors = rng.choices(blocks, k=rng.choice([1, 2, 2, 2]))
        if len(block.successors) == 2:
            block.condition = Value(1)
            block.nodes.append(Compute(ULT, rng.sample(variables, 2), block.condition))
    return Procedure("jumps", variables, variables[:2], blocks[0])


def walk_blocks(procedure, scalars):
    values = {variable: scalars[variable.name] for variable in procedure.parameters}
    block = procedure.entry
    for _ in range(200):
        for node in block.nodes:
            operands = [x.bits if isinstance(x, Constant) else values[x] for x in node.inputs]
            values[node.output] = node.operation.evaluate(operands, 8, node.output.width)
        if not block.successors:
            return [values[variable] for variable in procedure.results]
        block = block.successors[0 if block.condition is None or values[block.condition] else 1]
    return None


@pytest.mark.parametrize("seed", range(4))
def test_any_control_flow_keeps_its_meaning(seed):
    rng = random.Random(seed)
    compared = 0
    for _ in range(150):
        procedure = random_procedure(rng)
        function = structure(procedure)
        verify(function)
        assert to_text(from_text(to_text(function))) == to_text(function)
        for _ in range(4):
            scalars = {name: rng.randrange(256) for name in "abc"}
            if (expected := walk_blocks(procedure, scalars)) is not None:
                assert interpret(function, Call(scalars)) == expected
                compared += 1
    assert compared > 100
