"""A kernel behind AXI: a manager for each memory, and registers for control."""

from hlsgen_rtl.axi.header import c_header
from hlsgen_rtl.axi.kernel import EXTRA_LATENCY, AxiKernel

__all__ = ["EXTRA_LATENCY", "AxiKernel", "c_header"]
