"""Whole programs: each call is compared with the native run, and `main` checks what it knows."""

from pathlib import Path

import pytest

from hlsgen.frontend.c import CSource
from tests.frontend.c.support import run

PROGRAMS = sorted((Path(__file__).parent / "programs").glob("*.c"))


@pytest.mark.parametrize("path", PROGRAMS, ids=lambda path: path.stem)
def test_program(path):
    status, calls = run(CSource([path]))
    assert status == 0
    assert calls > 0
