"""Facts about a function that passes and lowering rely on. None changes the function."""
