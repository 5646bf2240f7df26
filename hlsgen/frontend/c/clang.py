"""Runs the clang that the `ziglang` wheel carries."""

import importlib.util
import platform
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from hlsgen.errors import Location, Refused

_LANGUAGE = (
    *("-fwrapv", "-fsigned-char", "-fno-strict-aliasing", "-ffp-contract=off", "-fno-math-errno"),
    # zig defines NDEBUG, which would silence a test bench's assertions.
    *("-O2", "-UNDEBUG", "-D__NO_INLINE__", "-U_FORTIFY_SOURCE"),
    # Older compilers only warn of these, so real programs have them.
    *("-Wno-incompatible-pointer-types", "-Wno-implicit-function-declaration", "-Wno-implicit-int"),
    "-fno-color-diagnostics",
)
UNOPTIMISED = (
    *("-Xclang", "-disable-llvm-passes", "-Xclang", "-disable-lifetime-markers"),
    *("-g", "-fno-discard-value-names", "-Wunknown-pragmas", "-Wsource-uses-openmp"),
)
_IGNORED_PRAGMA = re.compile(
    r"^(.+):(\d+):\d+: warning: .*\[-W(?:unknown-pragmas|source-uses-openmp)\]$", re.MULTILINE
)


@dataclass(frozen=True)
class Unit:
    """One compiled file."""

    ir: str
    ignored_pragmas: list[Location]


def _zig_directory() -> Path:
    package = importlib.util.find_spec("ziglang")
    if package is None or package.origin is None:
        raise Refused(
            "C needs clang, which comes with the `c` extra", remedy='pip install "hlsgen[c]"'
        )
    return Path(package.origin).parent


def _target() -> tuple[str, list[str]]:
    """This machine's triple, and the folders of its C library's headers, as `zig cc` has them."""
    machine = platform.machine().replace("arm64", "aarch64")
    if machine not in ("x86_64", "aarch64") or sys.platform not in ("linux", "darwin"):
        raise Refused(
            f"C kernels are not supported on {sys.platform} for {machine}",
            remedy="use Linux (WSL, on Windows) or macOS, on x86-64 or AArch64",
        )
    if sys.platform == "darwin":
        return f"{machine}-apple-macos", ["any-darwin-any"]
    family = machine.removesuffix("_64")
    folders = [f"{family}-linux-gnu", "generic-glibc", f"{family}-linux-any", "any-linux-any"]
    return f"{machine}-unknown-linux-gnu", folders


def _run(file: Path, flags: Sequence[str]) -> subprocess.CompletedProcess[str]:
    """`zig clang` is clang itself. Unlike `zig cc`, it leaves nothing in a cache."""
    zig = _zig_directory()
    triple, folders = _target()
    headers = [zig / "lib/include", *(zig / "lib/libc/include" / folder for folder in folders)]
    command = [str(zig / "zig"), "clang", "-target", triple, "-nostdinc", "-fPIC"]
    command += [f"-isystem{folder}" for folder in headers]
    command += ["-D__GLIBC_MINOR__=31", *_LANGUAGE, *flags, "-x", "c", str(file)]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, encoding="utf-8", errors="replace"
    )
    if done.returncode:
        raise Refused(f"clang cannot compile {file.name}:\n{done.stderr.rstrip()}")
    return done


def compile_file(file: Path, flags: Sequence[str]) -> Unit:
    done = _run(file, ["-S", "-emit-llvm", "-o", "-", *flags])
    pragmas = [Location(path, int(line)) for path, line in _IGNORED_PRAGMA.findall(done.stderr)]
    return Unit(done.stdout, pragmas)


def declared_lengths(file: Path, flags: Sequence[str], function: str) -> dict[str, int]:
    """The outer length of each parameter that is declared as an array, which the IR forgets.

    Clang prints its syntax tree as C, with macros expanded and lengths worked out.
    """
    source = _run(file, ["-fsyntax-only", "-Xclang", "-ast-print", *flags]).stdout
    header = re.search(rf"(?m)^\S.*?(?<![\w$]){re.escape(function)}\((.*)\).* \{{$", source)
    lengths = {}
    for parameter in header[1].split(",") if header else []:
        declarator = re.search(r"([\w$]+)\W*$", parameter.partition("[")[0])
        if declarator and (length := _outer_length(parameter, declarator[1], source)):
            lengths[declarator[1]] = length
    return lengths


def _outer_length(declaration: str, name: str, source: str) -> int | None:
    if sized := re.search(rf"(?<![\w$]){re.escape(name)}\[(?:\w+ )*(\d+)\]", declaration):
        return int(sized[1])
    if re.search(r"[*\[(]", declaration):
        return None
    for word in declaration.split()[:-1]:
        if alias := re.search(rf"(?m)^typedef (.*\b{re.escape(word)}(\[.*\])?);$", source):
            # `typedef struct s s;` must not be followed for ever.
            return _outer_length(alias[1], word, source[: alias.start()])
    return None
