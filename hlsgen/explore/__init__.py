"""Sweeps a kernel's options, and finds the Pareto front of time against area."""
