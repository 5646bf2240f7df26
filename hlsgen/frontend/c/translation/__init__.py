"""From the kernel's LLVM IR to a control-flow graph."""
