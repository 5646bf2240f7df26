"""Elastic components, operators and bus adapters in Amaranth, usable alone."""
