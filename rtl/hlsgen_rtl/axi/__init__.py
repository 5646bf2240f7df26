"""A kernel behind AXI: a manager for each memory, and registers for control."""

from hlsgen_rtl.axi.budget import EXTRA_LATENCY, extra_latency
from hlsgen_rtl.axi.bursts import longest_useful_burst
from hlsgen_rtl.axi.header import c_header
from hlsgen_rtl.axi.kernel import AxiKernel

__all__ = ["EXTRA_LATENCY", "AxiKernel", "c_header", "extra_latency", "longest_useful_burst"]
