import sys

# cocotb does not install on these Pythons; see pyproject.toml.
_NEED_COCOTB = ["test_buses.py", "test_kernels.py", "test_udp_filter.py"]
collect_ignore = _NEED_COCOTB if sys.version_info >= (3, 15) else []
