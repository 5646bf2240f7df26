"""The graph IR: nodes with ports, nested in regions. Neither it nor its text is stable."""
