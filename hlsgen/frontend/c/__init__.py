"""Kernels in C: clang's IR is translated for the compiler, and run natively to check it."""

from hlsgen.frontend.c.source import CSource

__all__ = ["CSource"]
