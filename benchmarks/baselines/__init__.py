"""Kernels written directly in Amaranth, as small and fast as we could make them.

They are what compiled circuits are compared with. `python -m benchmarks.baselines` measures them.
"""

from benchmarks.baselines.dot import dot
from benchmarks.baselines.gcd import gcd
from benchmarks.baselines.histogram import histogram
from benchmarks.baselines.matvec import matvec
from benchmarks.baselines.merge_sort import merge_sort
from benchmarks.baselines.spmv import spmv

BASELINES = {make.__name__: make for make in (dot, histogram, gcd, matvec, merge_sort, spmv)}
