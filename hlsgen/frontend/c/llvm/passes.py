"""The few things that LLVM does for us: linking, inlining, and putting loops in shape."""

import re
from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any

import llvmlite.binding as llvm

from hlsgen.errors import Refused
from hlsgen.frontend.c.llvm.syntax import NAME

ASSERTION_FAILURES = ("@__assert_fail", "@__assert_rtn")
_ROTATED_HEADER_SIZE = 400
"""Instructions in a loop's test that may be copied so as to test at the loop's end."""
_SHIFT = re.compile(
    rf"^  %({NAME}) = (shl|lshr|ashr) (?:nuw |nsw |exact )*((?:<\d+ x )?i(\d+)>?) "
    r"(<[^>]*>|[^,(]+(?:\(.*?\))?), (.+?)((?:, !\w+ !\d+)*)$",
    re.MULTILINE,
)


@cache
def _machine() -> Any:
    llvm.initialize_native_target()
    llvm.set_option("hlsgen", f"-rotation-max-header-size={_ROTATED_HEADER_SIZE}")
    return llvm.Target.from_default_triple().create_target_machine()


def _builder() -> Any:
    return llvm.create_pass_builder(_machine(), llvm.create_pipeline_tuning_options())


def _parse(text: str) -> Any:
    return llvm.parse_assembly(text, llvm.create_context())


def _run(module: Any, function: str, passes: Iterable[str]) -> None:
    manager = llvm.create_new_function_pass_manager()
    for name in passes:
        getattr(manager, f"add_{name}_pass")()
    manager.run(module.get_function(function), _builder())


def _wrap_shift_count(match: re.Match[str]) -> str:
    name, opcode, type_, width, value, count, attachments = match.groups()
    if count.isdigit() and int(count) < int(width):
        return match[0]
    opcode_of_wrap, operand = ("and", int(width) - 1)
    if int(width).bit_count() != 1:
        opcode_of_wrap, operand = ("urem", int(width))
    constant = f"splat (i{width} {operand})" if type_.startswith("<") else operand
    wrapped = f"%count.{match.start()}"
    return (
        f"  {wrapped} = {opcode_of_wrap} {type_} {count}, {constant}{attachments}\n"
        f"  %{name} = {opcode} {type_} {value}, {wrapped}{attachments}"
    )


def _define_behaviour(text: str) -> str:
    """Gives a meaning to what C leaves undefined, before any pass can take advantage of it."""
    text = _SHIFT.sub(_wrap_shift_count, text)
    return re.sub(r"(?m)^(  .* @llvm\.(?:ctlz|cttz|abs)\..*, i1 )true\)", r"\1false)", text)


def _allow_inlining(text: str) -> str:
    text = re.sub(r"(?m)^define available_externally", "define linkonce_odr", text)
    return re.sub(r"(?m)^attributes .*", lambda m: re.sub(" noinline| optnone", "", m[0]), text)


def link(units: Sequence[str]) -> str:
    context = llvm.create_context()
    first, *others = (
        llvm.parse_assembly(_allow_inlining(_define_behaviour(unit)), context) for unit in units
    )
    for other in others:
        try:
            first.link_in(other)
        except RuntimeError as error:
            raise Refused(
                f"the files cannot be linked: {str(error).strip()}",
                remedy="define each function and variable in one file only",
            ) from None
    return str(first)


def flatten(text: str, function: str, helpers: Iterable[str]) -> str:
    """Inlines `helpers`, and keeps the variables of `function` in registers where it can."""
    module = _parse(text)
    for helper in helpers:
        module.get_function(helper).add_function_attribute("alwaysinline")
    manager = llvm.create_new_module_pass_manager()
    manager.add_always_inliner_pass()
    manager.run(module, _builder())
    _run(module, function, ["sroa", "instruction_namer"])
    return re.sub(r"(?m)^  call void @llvm\.experimental\.noalias\..*\n", "", str(module))


def shape(text: str, function: str) -> str:
    """Drops assertions and dead code, and moves each loop's test to its end."""
    text = re.sub(rf"(?m)^  call void ({'|'.join(ASSERTION_FAILURES)})\(.*\n", "", text)
    module = _parse(text)
    _run(module, function, ["sccp", "simplify_cfg"])
    # A branch to a failed assertion has become an assumption, which keeps its test alive.
    module = _parse(re.sub(r"(?m)^  call void @llvm\.assume\(.*\n", "", str(module)))
    passes = ["aggressive_dce", "simplify_cfg", "loop_simplify", "loop_rotate", "simplify_cfg"]
    _run(module, function, passes)
    return str(module)


def without_debug_information(text: str) -> str:
    text = re.sub(r"(?m)^(!|    #dbg_).*\n", "", text)
    text = re.sub(r"(?m)^declare !dbg !\d+", "declare", text)
    return re.sub(r"(?m)(,? ![\w.]+ !\d+)+(?=( \{)?$)", "", text)
