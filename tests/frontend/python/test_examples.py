"""Each example checks itself, and its translation agrees with software."""

import functools
from pathlib import Path

import pytest

from hlsgen.frontend.python import PythonSource, find_kernel, run_program
from tests.frontend.python.harness import checked

EXAMPLES = sorted((Path(__file__).parents[3] / "examples").glob("*.py"))


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.stem)
def test_example(path):
    divert = functools.cache(checked)
    assert run_program(path, [], divert) == 0
    assert divert.cache_info().currsize == 1
    assert PythonSource(find_kernel(path, None)).translate().notes == []
