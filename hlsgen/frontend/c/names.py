"""Mangled names, and what they tell of a function."""

import ctypes
import re
from functools import cache

from hlsgen.errors import Refused
from hlsgen.frontend.c import clang
from hlsgen.frontend.c.llvm.syntax import plain

_OUTPUT = r"std::(?:basic_)?ostream\b"
_PRINTS = re.compile(
    rf"^{_OUTPUT}[^(]*::|(?:operator<< ?|std::endl|std::flush)(?:<.*>)?\({_OUTPUT}"
)
_OPERATOR = re.compile(r"\boperator(?:\(\)| [^(]+|[^\w( ]+)")
_TYPES = re.compile(r"<[^<>]*>|\([^()]*\)(?: const)?|\[abi:\w+\]")
_THROWS = re.compile(r"std::__throw_|std::terminate\(")


@cache
def _runtime() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(clang.CPP_RUNTIME)
    except OSError:
        raise Refused("C++ needs libstdc++", remedy=clang.INSTALL_CPP) from None


@cache
def demangled(symbol: str) -> str:
    """With its parameters' types, if it is mangled."""
    name = plain(symbol)
    if not name.startswith("_Z"):
        return name
    demangle = _runtime()["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    # LLVM tells two of one name apart by a suffix.
    # Before GCC 13 it knows `_Float16` only by the code of an older type.
    stem = name.partition(".")[0].replace("DF16_", "Dh")
    if not (address := demangle(stem.encode(), None, None, None)):
        return name
    text = ctypes.string_at(address).decode()
    # The process's own `free`: an allocator that is preloaded replaces the one behind libstdc++.
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text


def qualified(symbol: str) -> str:
    """As a user would name it: with its namespace or class, but with no types."""
    text = demangled(symbol).replace("(anonymous namespace)::", "")
    operator = ""
    if found := _OPERATOR.search(text):
        text, operator = text[: found.start()], found[0]
    while (shorter := _TYPES.sub("", text)) != text:
        text = shorter
    return text.rpartition(" ")[2] + operator


def identifier(symbol: str) -> str:
    """Its own name, without its namespace or class."""
    return qualified(symbol).rpartition("::")[2]


def writes_to_ostream(symbol: str) -> bool:
    return symbol.startswith("@_Z") and bool(_PRINTS.search(demangled(symbol)))


def throws(symbol: str) -> bool:
    return symbol.startswith("@_Z") and bool(_THROWS.match(demangled(symbol)))
