"""Reads and rewrites the text of LLVM IR, since llvmlite's objects hide most of what it says."""
