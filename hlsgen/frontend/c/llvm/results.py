"""Lets a function have several results, which stay apart while LLVM's passes run.

Packed into a struct, a pointer among them could not be traced. So the function *gives* each further
result just before it returns, and a caller *takes* them, in the same order, just after the call.
Both are calls of functions that LLVM knows nothing of, so it neither moves nor removes them.
"""

from hlsgen.frontend.c.llvm.module import Function
from hlsgen.frontend.c.llvm.syntax import Instruction, Operand
from hlsgen.frontend.c.llvm.types import Type

_GIVE, _TAKE = '@"hlsgen.give ', '@"hlsgen.take '


def give(type_: Type, operand: str, declarations: dict[str, None]) -> str:
    """The instruction. It adds what the module must declare to `declarations`."""
    declarations[f'declare void {_GIVE}{type_}"({type_}) nounwind'] = None
    return f'call void {_GIVE}{type_}"({operand})'


def take(type_: Type, declarations: dict[str, None]) -> str:
    declarations[f'declare {type_} {_TAKE}{type_}"() nounwind'] = None
    return f'call {type_} {_TAKE}{type_}"()'


def gather_results(function: Function) -> None:
    """Makes what is given further operands of the `ret`, and what is taken part of its call."""
    for label, block in function.blocks.items():
        remaining: list[Instruction] = []
        given: list[Operand] = []
        for instruction in block:
            if instruction.callee.startswith(_GIVE):
                given += instruction.operands
            elif instruction.callee.startswith(_TAKE):
                call = next(each for each in reversed(remaining) if each.callee)
                call.further_results.append(instruction)
            else:
                remaining.append(instruction)
        block[-1].operands += given
        function.blocks[label] = remaining
