"""Affine loop nests, for the passes that do several iterations at once and feed them with data."""
