"""In refusals.txt, each case is a module, a line of dashes, and a snapshot of its refusal.

After a change of wording, run this file as a module to write the messages afresh.
"""

import contextlib
import tempfile
from pathlib import Path

import pytest

from hlsgen.errors import Refused
from hlsgen.frontend.python import PythonSource
from tests.frontend.python.harness import load

SNAPSHOTS = Path(__file__).with_name("refusals.txt")
BETWEEN, WITHIN = "\n====\n", "\n----\n"
CASES = [case.partition(WITHIN)[::2] for case in SNAPSHOTS.read_text().rstrip().split(BETWEEN)]


def refusal(folder, text):
    with pytest.raises(Refused) as caught:
        PythonSource(load(folder, text, "k.py")).translate()
    with contextlib.chdir(folder):
        return str(caught.value)


@pytest.mark.parametrize(("text", "message"), CASES, ids=range(len(CASES)))
def test_refusal(tmp_path, text, message):
    assert refusal(tmp_path, text) == message


if __name__ == "__main__":
    cases = []
    for text, _ in CASES:
        with tempfile.TemporaryDirectory() as folder:
            cases.append(text + WITHIN + refusal(Path(folder), text))
    SNAPSHOTS.write_text(BETWEEN.join(cases) + "\n")
