"""Passes for kernels that talk through streams and channels."""
