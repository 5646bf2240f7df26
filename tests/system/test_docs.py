"""Runs the manual: every `python` block, and every `$` command of the README and the tutorial."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from hlsgen.cli import main
from hlsgen.compiler import STAGES
from tests.system.common import ROOT, named

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)


@pytest.mark.parametrize("page", **named([page for page in PAGES if blocks(page, "python")]))
def test_python_blocks_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    monkeypatch.chdir(tmp_path)
    for number, code in enumerate(blocks(page, "python")):
        (script := tmp_path / f"block{number}.py").write_text(code, encoding="utf-8")
        runpy.run_path(str(script), run_name="__main__")


@pytest.mark.parametrize("page", **named([ROOT / "README.md", ROOT / "docs" / "tutorial.md"]))
@pytest.mark.slow
def test_commands_work_as_written(page, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    (tmp_path / "tally.py").write_text(blocks(page, "python")[0])
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    commands = re.findall(r"^\$ (.*)", "".join(blocks(page, "console")), re.M)
    assert commands
    for command in commands:
        run = subprocess.run(
            command, shell=True, cwd=tmp_path, env=os.environ | {"PATH": path}, capture_output=True
        )
        assert run.returncode == 0, f"{command}\n{run.stderr.decode()}"


@pytest.mark.parametrize("page", **named(PAGES))
def test_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(encoding="utf-8"), flags=re.S)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_histogram_is_quoted_as_it_compiles(tmp_path):
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    excerpts = dict(re.findall(r"^```text (\w+)\n(.*?)^```", page, re.M | re.S))
    assert {"structure", *STAGES[STAGES.index("lower") :], "verilog"} <= excerpts.keys()
    dumps = [f"--dump={stage}" for stage in excerpts if stage != "verilog"]
    program = str(ROOT / "examples" / "histogram.py")
    options = ["--memory", "ram", "--ordering", "address-queue"]
    assert main(["compile", program, *options, "-o", str(tmp_path), *dumps]) == 0
    for stage, excerpt in excerpts.items():
        text = (tmp_path / f"histogram.{'v' if stage == 'verilog' else f'{stage}.ir'}").read_text()
        pieces = [piece.strip() for piece in re.split(r"\.\.\.|\n", excerpt)]
        assert [piece for piece in pieces if piece not in text] == []
