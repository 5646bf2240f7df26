"""Random Python kernels and C programs, checked after every pass and in the circuit."""
