"""Random graphs of tasks, and state machines."""
