"""Programs that some tests need and pip cannot install."""

import os
import shutil

import pytest


def require(program, find=shutil.which):
    """The path of `program`. Without it a test is skipped, or fails in CI."""
    path = find(program)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return path
