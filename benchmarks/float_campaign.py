"""Checks the hardware of every float operator against NumPy, bit for bit.

    python benchmarks/float_campaign.py [--count N] [--seed S] [NAME ...]

Any NaN equals any NaN. The exit status is 1 if a result differs.
"""

import argparse
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from amaranth.hdl import Cat, Module, Signal, Value
from numpy.random import Generator
from numpy.typing import NDArray

from hlsgen_rtl import arithmetic
from hlsgen_rtl.steps import Step
from hlsgen_sim import CompiledDesign

Bits = NDArray[np.uint64]
Operands = Callable[[Generator, int], Sequence[Bits]]
Iterating = arithmetic.FloatDivider | arithmetic.FloatSquareRoot
Unit = list[Step] | Callable[[], Iterating]

_BATCH = 10_000


def run_steps(steps: Sequence[Step], widths: Sequence[int], operands: Sequence[Any]) -> Any:
    """Feeds columns of operands through the steps, with registers after each."""
    m = Module()
    inputs = [Signal(width) for width in widths]
    values: Sequence[Value] = inputs
    for step in steps:
        results = step.apply(m, values)
        values = [Signal(len(result)) for result in results]
        m.d.sync += [value.eq(result) for value, result in zip(values, results, strict=True)]
    columns = [np.concatenate([bits, np.repeat(bits[:1], len(steps))]) for bits in operands]
    design = CompiledDesign(m, inputs, values)
    (found,) = design.sweep(list(zip(inputs, columns, strict=True)), values)
    return found[len(steps) :]


def run_component(unit: Iterating, widths: Sequence[int], operands: Sequence[Bits]) -> Any:
    """Feeds columns of operands through a component that is never stalled."""
    m = Module()
    m.submodules.unit = unit
    inputs = [Signal(width) for width in widths]
    m.d.comb += [unit.i.payload.eq(Cat(inputs)), unit.i.valid.eq(1), unit.o.ready.eq(1)]
    design = CompiledDesign(m, inputs, [unit.o.valid, unit.o.payload])
    found = []
    for start in range(0, len(operands[0]), _BATCH):
        columns = [np.repeat(bits[start : start + _BATCH], unit.interval) for bits in operands]
        valid, payload = design.sweep(
            list(zip(inputs, columns, strict=True)), [unit.o.valid, unit.o.payload]
        )
        found.append(payload[valid == 1])
    return np.concatenate(found)


def to_floats(bits: Bits, width: int) -> NDArray[Any]:
    return bits.astype(f"u{width // 8}").view(f"f{width // 8}")


def to_bits(numbers: NDArray[Any]) -> Bits:
    return numbers.view(f"u{numbers.itemsize}").astype(np.uint64)


def mix(rng: Generator, *choices: NDArray[Any]) -> Any:
    """Takes each element from one of the arrays at random."""
    return np.choose(rng.integers(len(choices), size=len(choices[0])), choices)


def patterns(rng: Generator, count: int, width: int) -> Bits:
    """Bits with long runs of zeros or ones, which make ties, long carries and long shifts."""
    ones = np.uint64((1 << width) - 1)
    noise = rng.integers(ones, size=count, dtype=np.uint64, endpoint=True)
    near, far = rng.integers(width + 1, size=(2, count), dtype=np.uint64)
    shapes = mix(
        rng, noise, noise >> near, noise << near, ones >> near << far, noise >> near << far
    )
    shapes |= mix(rng, 0 * far, 0 * far, np.uint64(1) << far)
    return np.asarray(mix(rng, shapes, shapes, ~shapes) & ones)


def corners(width: int) -> Bits:
    info = np.finfo(f"f{width // 8}")
    tiny, normal = info.smallest_subnormal, info.smallest_normal
    numbers = [0, tiny, normal - tiny, normal, 0.5, 1, 1 + info.eps, info.max, np.inf, np.nan]
    magnitudes = to_bits(np.array(numbers, info.dtype))
    signalling = magnitudes[-2:-1] + 1
    magnitudes = np.concatenate([magnitudes, signalling])
    return np.concatenate([magnitudes, magnitudes | np.uint64(1 << width - 1)])


def floats(rng: Generator, count: int, width: int) -> Bits:
    info = np.finfo(f"f{width // 8}")
    top, bias = (1 << info.nexp) - 1, info.maxexp - 1
    exponents = mix(
        rng,
        rng.integers(top + 1, size=count),
        rng.choice([0, 0, 0, 1, 2, top - 2, top - 1, top], count),
        # Where integers lie, and where binary32 underflows and overflows.
        bias + rng.integers(-3, 120, count),
        np.clip(bias + rng.choice([*range(-153, -123), 126, 127, 128], count), 0, top),
    )
    high = (exponents | rng.integers(2, size=count) << info.nexp).astype(np.uint64)
    return np.asarray(high << np.uint64(info.nmant) | patterns(rng, count, info.nmant))


def singles(width: int, rng: Generator, count: int) -> Sequence[Bits]:
    squares = to_bits(to_floats(floats(rng, count, width), width) ** 2)
    numbers = mix(rng, *(floats(rng, count, width) for _ in range(3)), nudge(rng, squares, width))
    return [np.concatenate([corners(width), numbers])]


def pairs(width: int, rng: Generator, count: int) -> Sequence[Bits]:
    a, other, target = (floats(rng, count, width) for _ in range(3))
    x, y, z = (to_floats(bits, width) for bits in (a, other, target))
    reach = np.finfo(x.dtype).nmant + 5
    nearby = np.ldexp(np.frexp(y)[0], np.frexp(x)[1] + rng.integers(-reach, reach, count))
    # These cancel, or make a sum, product or quotient land next to a float with a pattern.
    aimed = mix(rng, x, -x, z - x, z / x, x / z)
    b = mix(rng, other, to_bits(nearby), nudge(rng, to_bits(aimed), width))
    grid = np.meshgrid(corners(width), corners(width))
    return [np.concatenate([axis.ravel(), bits]) for axis, bits in zip(grid, (a, b), strict=True)]


def nudge(rng: Generator, bits: Bits, width: int) -> Bits:
    offsets = rng.choice([-2, -1, 0, 0, 1, 2], len(bits)).astype(np.uint64)
    return np.asarray((bits + offsets) & np.uint64((1 << width) - 1))


def integers(width: int, rng: Generator, count: int) -> Sequence[Bits]:
    extremes = np.array([0, 1, (1 << width - 1) - 1, 1 << width - 1, (1 << width) - 1], np.uint64)
    return [np.concatenate([extremes, patterns(rng, count, width)])]


def with_whole(width: int, bits: int, rng: Generator, count: int) -> Sequence[Bits]:
    """Any floats, and whole numbers of magnitude `2 ** bits` at most."""
    a, _ = pairs(width, rng, count)
    whole = patterns(rng, len(a), bits).astype(np.float64) + rng.integers(2, size=len(a))
    return [a, to_bits((whole * rng.choice([-1, 1], len(a))).astype(f"f{width // 8}"))]


def truncate(width: int, x: NDArray[Any]) -> NDArray[Any]:
    """NumPy's own cast is undefined out of range, but `fmod` is exact."""
    whole = np.where(np.isfinite(x), np.trunc(x), 0).astype(np.float64)
    magnitude = np.fmod(np.abs(whole), 2.0**width).astype(f"u{width // 8}")
    return np.where(whole < 0, -magnitude, magnitude)


@dataclass(frozen=True)
class Operator:
    name: str
    unit: Unit
    operand_type: str
    operands: Operands
    reference: Callable[..., NDArray[Any]]

    def mismatches(self, count: int, seed: int) -> list[str]:
        """Tries the corner operands and `count` random ones."""
        size = np.dtype(self.operand_type).itemsize
        with np.errstate(all="ignore"):
            operands = self.operands(np.random.default_rng(seed), count)
            typed = (bits.astype(f"u{size}").view(self.operand_type) for bits in operands)
            reference = self.reference(*typed)
        expected = to_bits(reference)
        widths = [8 * size] * len(operands)
        if isinstance(self.unit, list):
            found = run_steps(self.unit, widths, operands)
        else:
            found = run_component(self.unit(), widths, operands)
        wrong = found != expected
        if reference.dtype.kind == "f":
            wrong &= ~(np.isnan(reference) & np.isnan(to_floats(found, 8 * reference.itemsize)))
        return [
            f"{self.name}({', '.join(f'{bits[index]:#x}' for bits in operands)}) "
            f"is {found[index]:#x}, not {expected[index]:#x}"
            for index in np.flatnonzero(wrong)
        ]


def operators(width: int) -> Iterator[Operator]:
    kind, other = f"f{width // 8}", 96 - width
    binary: dict[str, tuple[Unit, Callable[..., Any]]] = {
        "add": (arithmetic.float_add(width), np.add),
        "subtract": (arithmetic.float_add(width, subtract=True), np.subtract),
        "add_quickly": (arithmetic.float_add_quickly(width), np.add),
        "subtract_quickly": (arithmetic.float_add_quickly(width, subtract=True), np.subtract),
        "add_magnitudes": (arithmetic.float_add_magnitudes(width), lambda x, y: abs(x) + abs(y)),
        "multiply": (arithmetic.float_multiply(width, dsp_width=18), np.multiply),
        "divide": (arithmetic.float_divide(width), np.divide),
        "divider": (partial(arithmetic.FloatDivider, width), np.divide),
        "eq": (arithmetic.float_compare(width, "eq"), np.equal),
        "lt": (arithmetic.float_compare(width, "lt"), np.less),
        "le": (arithmetic.float_compare(width, "le"), np.less_equal),
        # Which zero np.fmin and np.fmax pick depends on the processor.
        "min": (
            arithmetic.float_extreme(width, maximum=False),
            lambda x, y: np.where(np.isnan(x) | (y < x), y, x),
        ),
        "max": (
            arithmetic.float_extreme(width, maximum=True),
            lambda x, y: np.where(np.isnan(x) | (y > x), y, x),
        ),
    }
    for name, (unit, reference) in binary.items():
        yield Operator(f"f{width}_{name}", unit, kind, partial(pairs, width), reference)

    unary: dict[str, tuple[Unit, Callable[..., Any]]] = {
        "square": (arithmetic.float_square(width, dsp_width=18), np.square),
        "sqrt": (arithmetic.float_sqrt(width), np.sqrt),
        "square_root": (partial(arithmetic.FloatSquareRoot, width), np.sqrt),
        f"to_f{other}": (arithmetic.float_convert(width, other), np.dtype(f"f{other // 8}").type),
        "to_i32": (arithmetic.float_to_integer(width, 32), partial(truncate, 32)),
        "to_i64": (arithmetic.float_to_integer(width, 64), partial(truncate, 64)),
    }
    for name, (unit, reference) in unary.items():
        yield Operator(f"f{width}_{name}", unit, kind, partial(singles, width), reference)

    for factor in (2, 0.5, -3, 0.1):
        constant = np.array([factor], kind)
        unit = arithmetic.float_multiply_constant(width, int(to_bits(constant)[0]), dsp_width=18)
        times = partial(np.multiply, constant)
        yield Operator(f"f{width}_times_{factor}", unit, kind, partial(singles, width), times)

    for bits in (4, 32):
        unit = arithmetic.float_multiply_whole(width, bits, dsp_width=18)
        operands = partial(with_whole, width, bits)
        yield Operator(f"f{width}_times_i{bits}", unit, kind, operands, np.multiply)

    for sign in "iu":
        for source in (32, 64):
            yield Operator(
                f"{sign}{source}_to_f{width}",
                arithmetic.integer_to_float(source, width, signed=sign == "i"),
                f"{sign}{source // 8}",
                partial(integers, source),
                np.dtype(kind).type,
            )


def main() -> int:
    known = {operator.name: operator for width in (32, 64) for operator in operators(width)}
    parser = argparse.ArgumentParser(description="Check float operators against NumPy.")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    parser.add_argument("--count", type=int, default=1_000_000, help="operands for each operator")
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.names if name not in known]:
        parser.error(f"no operator is named {', '.join(unknown)}; --help lists them")
    failed = False
    for name in arguments.names or known:
        mismatches = known[name].mismatches(arguments.count, arguments.seed)
        print(f"{name:16} {len(mismatches)} mismatches", *mismatches[:5], sep="\n  ", flush=True)
        failed |= bool(mismatches)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
