import re

import numpy as np
import pytest

import hlsgen
from hlsgen.report.advice import findings
from hlsgen.report.profile import Profile
from hlsgen.report.stalls import Stalls
from tests.report import kernels

N = 512


def words():
    return np.arange(N, dtype=np.int32)


def shuffled():
    return np.random.default_rng(0).permutation(N).astype(np.uint16)


def analyse(kernel, *arguments, **options):
    design = hlsgen.compile(kernel, **options)
    design.simulate(*arguments)
    profile = Profile(design._compiled, design._outcomes())
    stalls = Stalls(profile)
    return design, profile, stalls, findings(design._compiled, profile, stalls)


@pytest.mark.parametrize(
    ("kernel", "arguments", "options", "limit", "named"),
    [
        (kernels.three_reads, (words, shuffled, words), {}, "port", "a"),
        (kernels.chase, (shuffled, words), {}, "recurrence", "following"),
        (kernels.tally, (words, shuffled), {"ordering": "in-order"}, "memory order", "bins"),
    ],
    ids=["port", "recurrence", "order"],
)
def test_names_the_cause_and_its_line(kernel, arguments, options, limit, named):
    given = [make() for make in arguments]
    design, profile, stalls, (finding,) = analyse(kernel, *given, N, latency=6, **options)
    line = kernels.marked_line(kernel)
    assert (finding.limit, finding.culprit.line) == (limit, line)
    assert finding.rate.iterations == N
    assert finding.rate.ii == profile.cycles / N
    # Stalls spread back over every line, and all that matter are traced to this one.
    worst = [cause for cause, cycles in stalls.by_cause.most_common() if cycles > N / 4]
    assert worst[0].kind == limit
    assert {cause.location.line for cause in worst} == {line}
    card = design.report().partition("<article")[2].partition("</article>")[0]
    assert re.search(f'<span class="tag limit">limited by (a )?{limit}</span>', card)
    assert f"<code>{named}</code>" in card
    assert f'<span class="culprit"><a href="#L0-{line}">line {line}</a>' in card
    assert "To try" in card


def test_collisions_explain_a_rate_below_the_prediction():
    index = np.zeros(N, np.uint16)
    *_, (finding,) = analyse(kernels.tally, words(), index, N, latency=6, ordering="address-queue")
    assert finding.rate.ii > 2 * finding.report.ii
    cause, _ = finding.causes[0]
    assert (cause.kind, cause.location.line) == ("memory order", kernels.marked_line(kernels.tally))
    assert "--ordering lsq" in finding.remedies[0]


def test_a_shallow_channel_is_blamed_from_both_ends():
    *_, (filler, reader) = analyse(kernels.shallow, words(), N, latency=20)
    assert filler.causes[0][0].kind == "full channel"
    cause, _ = reader.causes[0]
    assert cause.kind == "empty channel"
    assert cause.location.line == kernels.marked_line(kernels.shallow)


def test_a_short_call_is_put_down_to_filling_the_pipeline():
    *_, (finding,) = analyse(kernels.hostile, words(), 4, latency=30)
    assert "fills and drains, with 4.0 iterations for each call" in finding.measurement


@pytest.mark.parametrize("memory", ["port", "ram"])
def test_counts_iterations_and_accesses_in_a_nest(memory):
    a, out = np.ones((8, 16), np.int32), np.zeros(8, np.int32)
    _, profile, _, found = analyse(kernels.rows, a, out, memory=memory)
    assert [finding.rate.iterations for finding in found] == [8, 128]
    used = {(x.name, writes): profile.port_cycles(x, writes) for x, writes in profile.accesses}
    assert used == {("a", False): 128, ("out", True): 8}


def test_a_loop_is_not_charged_for_its_neighbour():
    given = words(), shuffled(), N
    _, profile, _, (short, long) = analyse(kernels.clear_then_count, *given, disable=["copy-in"])
    assert short.rate.is_bound and short.rate.ii < 2
    assert long.rate.cycles > 0.9 * profile.cycles


def test_a_loop_that_never_ran_has_no_rate():
    design, _, _, (finding,) = analyse(kernels.hostile, words(), 0)
    assert finding.rate is None
    assert "never entered" in design.report()


@pytest.mark.parametrize(
    ("kernel", "helps"),
    [(kernels.tally, True), (kernels.three_reads, False)],
    ids=["a read and a write", "only reads"],
)
def test_a_ram_is_advised_only_where_it_is_quicker(kernel, helps):
    before, after = (hlsgen.compile(kernel, memory=x, mhz=0) for x in ("port", "ram"))
    (finding,) = findings(before._compiled, None, None)
    assert finding.limit == "port"
    assert (after.loops[0].ii < before.loops[0].ii) == helps
    assert any("--memory ram" in remedy for remedy in finding.remedies) == helps
