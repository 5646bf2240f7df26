"""The engines. Each runs a circuit a cycle at a time behind a block of pins."""
