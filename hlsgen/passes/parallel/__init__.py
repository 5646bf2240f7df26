"""The passes that reshape loops and arrays, so that more is done in each cycle."""
