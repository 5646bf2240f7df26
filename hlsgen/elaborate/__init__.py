"""From a dataflow graph to an Amaranth component."""
