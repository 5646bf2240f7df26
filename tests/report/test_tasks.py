"""The page names what truly holds a kernel's tasks back."""

import html
import re

import numpy as np
import pytest
from playwright.sync_api import sync_playwright

import hlsgen
from hlsgen.report.advice import findings
from hlsgen.report.bottleneck import Kind
from hlsgen.report.fills import chart
from hlsgen.report.network import network_of
from hlsgen.report.profile import Profile
from hlsgen.report.stalls import Stalls
from hlsgen.report.summary import to_json
from hlsgen.report.tasks import tasks_of
from hlsgen_sim.gauges import Fill
from tests.report import kernels, networks
from tests.report.networks import add_rows, divide, pipeline, poll, relay, repeat
from tests.system.common import ROOT
from tests.system.stream_kernels import checksum
from tests.tools import require


def streams(items=256):
    return list(range(items)), []


def arrays():
    return np.arange(networks.WORDS, dtype=np.int32), np.zeros(networks.WORDS, np.int32)


class Analysis:
    def __init__(self, kernel, arguments, stalls=0.0, **options):
        self.design = design = hlsgen.compile(kernel, **options)
        self.cycles = design.simulate(*arguments, stalls=stalls).cycles
        compiled, outcomes = design._compiled, design._outcomes()
        self.profile = Profile(compiled, outcomes)
        self.stalls = Stalls(self.profile)
        self.tasks = tasks_of(compiled, self.profile, outcomes)
        self.findings = findings(compiled, self.profile, self.stalls, self.tasks)

    @property
    def verdict(self):
        found = self.tasks.bottleneck
        return found.kind, *(x.name for x in found.streams or found.tasks)


@pytest.fixture(scope="module")
def slow_middle():
    return Analysis(pipeline(relay, divide, relay), streams(64))


@pytest.mark.parametrize(
    ("stages", "stalls", "verdict"),
    [
        ((divide, relay, relay), 0.3, (Kind.TASK, "first")),
        ((relay, relay, divide, 300), 0, (Kind.TASK, "third")),
        ((relay, divide, poll), 0, (Kind.TASK, "second")),
        ((relay, relay, relay), 0, (Kind.NONE,)),
        ((add_rows, relay, relay), 0, (Kind.PORT, "samples")),
        ((add_rows, relay, relay), 0.5, (Kind.PORT, "samples")),
        ((relay, relay, repeat), 0, (Kind.PORT, "out")),
        ((relay, relay, repeat), 0.5, (Kind.PORT, "out")),
    ],
    ids=["first", "deep", "polling", "even", "input", "slow input", "output", "slow output"],
)
def test_names_the_limit_of_a_pipeline(stages, stalls, verdict):
    assert Analysis(pipeline(*stages), streams(), stalls).verdict == verdict


@pytest.mark.parametrize(
    ("make", "sizes", "arguments", "verdict"),
    [
        (networks.skip, (16, 32), streams, (Kind.DEPTH, "bypass")),
        (networks.ring, (2, 8), streams, (Kind.FEEDBACK, "forth", "middle", "back")),
        (networks.fetching, (4, 32), arrays, (Kind.DEPTH, "words")),
    ],
    ids=["skip", "feedback", "decoupled"],
)
def test_following_the_remedy_lifts_the_limit(make, sizes, arguments, verdict):
    before, after = (Analysis(make(size), arguments(), latency=20) for size in sizes)
    assert (before.verdict, after.verdict) == (verdict, (Kind.NONE,))
    assert after.cycles < 0.9 * before.cycles
    assert not any(x.remedies for x in before.findings + after.findings)


@pytest.mark.parametrize("kernel", [networks.loops, networks.chasing], ids=["unit", "memory"])
def test_loops_joined_by_a_channel_are_tasks(kernel):
    assert Analysis(kernel, arrays(), latency=8).verdict == (Kind.TASK, "loop 2")


@pytest.mark.parametrize("items", [0, 5])
def test_a_short_run_blames_nothing(items):
    analysis = Analysis(pipeline(relay, relay, relay), streams(items))
    assert analysis.verdict == (Kind.NONE,)
    assert "too short to tell" in analysis.design.report()


def test_only_the_slow_task_is_given_advice(slow_middle):
    assert slow_middle.verdict == (Kind.TASK, "second")
    assert [x.task for x in slow_middle.findings if x.remedies] == ["second"]
    assert [x.task for x in slow_middle.findings if x.excuse] == ["first", "third"]
    table = slow_middle.design.report().partition('id="stalls"')[2].partition("</section>")[0]
    assert "udiv" in table and "channel" not in table


def test_the_wait_after_the_last_item_is_left_out():
    analysis = Analysis(networks.skip(32), streams(32))
    (outcome,) = analysis.design._outcomes()
    assert max(x.stalls for x in outcome.activity.values()) > analysis.cycles
    profile = analysis.profile
    assert max((profile.transfers + profile.stalls).values()) <= analysis.cycles
    # Its puts never waited, and its get only for the first row.
    assert not any(x.kind == "full channel" for x in analysis.stalls.by_cause)
    assert max(map(int, re.findall(r"(\d+)%", analysis.design.report()))) <= 100


def test_input_after_the_last_item_out_is_measured():
    analysis = Analysis(networks.rare, streams())
    (finding,) = analysis.findings
    assert analysis.cycles < 10
    assert finding.rate.iterations == 256 and finding.rate.keeps_up_with(1)


def test_a_state_machine_that_waits_for_its_ports_says_so():
    packets = [bytes(range(8))] * 40
    (free,) = Analysis(checksum, ([*packets], [])).findings
    assert free.is_at_full_rate and not free.remedies
    (held,) = Analysis(checksum, (packets, []), stalls=0.4).findings
    assert held.causes and all(cause.stream for cause, _ in held.causes)
    assert all("outside the circuit" in text for text in held.remedies)


def test_a_chart_ends_with_the_call_and_fits_a_rounded_depth():
    assert chart(Fill(4, [1, 1, 8], 9), depth=5, cycles=10) == (10, 8, 8, "M0 8V7H8V0H10V8")


def test_without_a_simulation_it_draws_the_graph_alone():
    require("dot")
    design = hlsgen.compile(networks.ring(1))
    section = design.report().partition('id="tasks"')[2].partition("</section>")[0]
    labels = [html.unescape(x).strip() for x in re.findall(r">([^<]+)</text>", section)]
    assert {"samples", "mix", "relay_2", "back", "depth 16", "out"} <= set(labels)
    assert section.count("stroke-dasharray") == 1
    assert not re.search("busy|<figure|blamed", section)
    assert 'id="task&#45;graph"' in design._repr_html_()


def test_the_channels_that_relays_add_are_not_shown():
    design = hlsgen.compile(ROOT / "examples" / "fft.py")
    names = {x.name for x in network_of(design._compiled).streams}
    assert len(names) == 2 + 7 + 2 * 8 and len(design._compiled.function.streams) > len(names)
    assert to_json(design._compiled)["channels"].keys() == names - {"samples", "bins"}


def test_one_loop_is_no_network():
    for kernel in checksum, kernels.rows:
        assert 'id="tasks"' not in hlsgen.compile(kernel).report()


def test_without_graphviz_it_keeps_the_verdict(slow_middle, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    for text in slow_middle.design.report(), slow_middle.design._repr_html_():
        assert "<code>second</code> holds the rest back" in text


def test_names_stay_text():
    require("dot")
    analysis, name = Analysis(networks.loops, arrays()), '<b>"&amp;\\N'
    analysis.tasks.network.tasks[0].name = analysis.tasks.network.streams[0].name = name
    svg, _ = analysis.tasks.drawing()
    labels = [html.unescape(x).strip() for x in re.findall(r">([^<]+)</text>", str(svg))]
    assert labels.count(name) == 2


def test_a_long_pipeline_opens_at_its_slow_task(tmp_path):
    require("dot")
    path = tmp_path / "report.html"
    path.write_text(Analysis(networks.chain(9), streams(64)).design.report(), encoding="utf-8")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=require("chromium"))
        tab, problems = browser.new_page(viewport={"width": 800, "height": 600}), []
        tab.on("pageerror", lambda error: problems.append(str(error)))
        tab.goto(path.as_uri())
        blamed = tab.locator(".drawing .blamed")
        assert "divide" in blamed.text_content()
        assert 0 < blamed.bounding_box()["x"] < 700
        assert tab.locator(".fills svg").count() == 9
        browser.close()
    assert not problems
