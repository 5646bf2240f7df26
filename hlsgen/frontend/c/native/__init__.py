"""Runs the program natively in a child process, and checks each call against that run."""
