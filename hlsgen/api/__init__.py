"""The Python API: `compile`, and the design that it gives."""

from hlsgen.api.design import Design, Run, compile

__all__ = ["Design", "Run", "compile"]
