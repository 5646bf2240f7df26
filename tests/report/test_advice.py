"""What a card says is true, and what it advises helps."""

import re
import runpy
from pathlib import Path

import numpy as np
import pytest

import hlsgen
from hlsgen.report.advice import findings
from tests.report import kernels
from tests.report.test_causes import N, analyse, shuffled, words

EXAMPLES = Path(__file__).parents[2] / "examples"
WAITING = {"latency": 8, "ordering": "address-queue"}


def example(name):
    return runpy.run_path(str(EXAMPLES / f"{name}.py"))[name]


def advice(found):
    return " ".join(text for finding in found for text in finding.remedies)


def matrix():
    return np.ones((8, 16), np.int32), np.zeros(8, np.int32)


def test_a_nest_at_full_rate_is_only_advised_to_widen():
    design, _, _, (outer, inner) = analyse(kernels.rows, *matrix())
    assert [loop.limit for loop in design.loops] == ["inner loop", "none"]
    assert re.findall('class="tag limit">(.*?)<', design.report()) == [
        "limited by a loop within it"
    ]
    assert outer.ii == "16" and outer.culprit == inner.loop.location
    assert "already at one iteration a cycle" in outer.verdict
    (remedy,) = outer.remedies + inner.remedies
    assert "`--parallel 4`" in remedy and "`--bus-width 128`" in remedy


def test_an_unknown_trip_count_is_not_given_as_a_rate():
    *_, (outer, inner) = analyse(kernels.ragged, *matrix(), 16)
    assert (outer.ii, inner.ii) == ("1+", "1") and outer.rate.ii > 16
    assert "can begin" not in outer.verdict and "trip counts" in outer.verdict


def test_a_slow_inner_loop_has_the_advice_and_the_loops_around_it_none():
    a = np.random.default_rng(0).integers(0, 99, 256, np.int32)
    design, _, _, (*outer, inner) = analyse(example("merge_sort"), a, 100)
    assert design.loops[0].limit == "memory order"
    assert {finding.limit for finding in outer} == {"inner loop"} and not advice(outer)
    assert not any("already" in finding.verdict for finding in outer)
    assert inner.limit == "recurrence" and inner.remedies


def test_what_keeps_runs_from_overlapping_is_named():
    def predicted(kernel):
        return advice(findings(hlsgen.compile(kernel, latency=8)._compiled, None, None))

    chained, marks = predicted(kernels.chained), predicted(kernels.marks)
    assert "needs a result of the inner loop" in chained and "only read" not in chained
    assert "only read memory" in marks and "needs a result" not in marks


def searches():
    table = np.arange(1024, dtype=np.int32)
    return table, table[::8].copy(), np.zeros(128, np.uint16), 128


def unsorted():
    return np.random.default_rng(0).integers(0, 99, 256, np.int32), 100


def strings():
    return (b"GATTACA" * 5).ljust(64), 35, (b"CATGAT" * 5).ljust(64), 30


def collisions():
    return words(), np.zeros(N, np.uint16), N


def chain():
    return shuffled(), words(), N


@pytest.mark.parametrize(
    ("kernel", "arguments", "options", "words", "change", "helps"),
    [
        ("merge_sort", unsorted, {}, "--ordering lsq", {"ordering": "lsq"}, False),
        ("merge_sort", unsorted, {"latency": 8}, "--ordering lsq", {"ordering": "lsq"}, False),
        ("edit_distance", strings, {"latency": 8}, "--ordering lsq", {"ordering": "lsq"}, False),
        ("edit_distance", strings, {}, "--latency", {"latency": 1}, False),
        (kernels.tally, collisions, {"latency": 8}, "--ordering lsq", {"ordering": "lsq"}, False),
        (kernels.tally, collisions, WAITING, "--ordering lsq", {"ordering": "lsq"}, True),
        (kernels.chase, chain, {}, "A clock below", {"mhz": 10}, False),
        (kernels.chase, chain, {"latency": 8}, "--latency", {"latency": 4}, True),
        ("binary_search", searches, {}, "A clock below", {"mhz": 10}, False),
        ("edit_distance", strings, {"mhz": 100}, "A clock below", {"mhz": 50}, True),
        ("binary_search", searches, {}, "--interleave", {"interleave": 256}, False),
        (
            "binary_search",
            searches,
            {"latency": 8, "interleave": 2},
            "--interleave",
            {"interleave": 4},
            True,
        ),
    ],
)
def test_an_option_is_advised_only_if_it_helps(kernel, arguments, options, words, change, helps):
    kernel = example(kernel) if isinstance(kernel, str) else kernel
    _, before, _, found = analyse(kernel, *arguments(), **options)
    after = hlsgen.compile(kernel, **options | change).simulate(*arguments())
    assert (after.cycles < 0.95 * before.cycles) == helps
    assert (words in advice(found)) == helps


def test_a_memory_that_stalls_is_not_put_down_to_filling_the_pipeline():
    *_, (finding,) = analyse(kernels.hostile, words(), 31, stalls=0.9)
    assert "more than predicted" in finding.measurement
    assert "fills and drains" not in finding.measurement


def test_a_quick_load_is_not_blamed_for_the_time_of_an_inner_loop():
    starts, targets = np.arange(129, dtype=np.uint16) * 3, np.arange(384, dtype=np.uint8) % 128
    arguments = starts, targets, 0, np.zeros(128, np.uint8)
    plain = ["work-queues", "predicate", "copy-in"]
    _, _, stalls, _ = analyse(example("bfs"), *arguments, disable=plain)
    (worst, _), *_ = stalls.by_cause.most_common()
    assert worst.kind == "memory order" and "`distance`" in worst.what
