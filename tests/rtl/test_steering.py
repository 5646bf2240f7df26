import pytest

from hlsgen_rtl.steering import Arbiter, Branch, Mux
from tests.rtl.harness import BACKWARDS, FORWARDS, Bench, Bundle, Traffic, Turns


@pytest.mark.parametrize("width", [0, 8, 70])
def test_branch(width):
    branch = Branch(width)
    i = Bundle(branch.i.valid, branch.i.ready, branch.i.payload, branch.condition)
    outputs = branch.if_false, branch.if_true

    def model(run):
        tokens = list(zip(run.words(width), run.words(1), strict=True))
        wanted = {o: [word for word, way in tokens if way == n] for n, o in enumerate(outputs)}
        return Traffic({i: tokens}, wanted)

    paths = ["i.valid -> if_*.valid", "i.payload -> if_*.payload", "if_*.ready -> i.ready"]
    paths += ["condition -> *.valid", "condition -> i.ready"]
    run = Bench(branch, model).check(paths).unstalled()
    assert run.is_full_rate(i)
    assert sorted(run.times[branch.if_true] + run.times[branch.if_false]) == run.times[i]


@pytest.mark.parametrize("width", [0, 8, 70])
def test_mux(width):
    mux = Mux(width)

    def model(run):
        words, selects = run.words(width), run.words(1)
        given = {mux.select: selects, mux.if_false: [], mux.if_true: []}
        for word, select in zip(words, selects, strict=True):
            given[mux.if_true if select else mux.if_false].append(word)
        return Traffic(given, {mux.o: words})

    paths = ["select.* -> *", "if_*.valid -> o.valid", "if_*.payload -> o.payload"]
    paths += ["if_*.valid -> select.ready", "o.ready -> *.ready"]
    run = Bench(mux, model).check(paths).unstalled()
    assert run.is_full_rate(mux.o)
    assert run.times[mux.o] == run.times[mux.select]


@pytest.mark.parametrize("may_stall", [True, False])
@pytest.mark.parametrize(("width", "inputs"), [(0, 3), (8, 1), (8, 2), (70, 6), (4, 18)])
def test_arbiter(width, inputs, may_stall):
    arbiter = Arbiter(width, inputs, may_stall=may_stall)

    def model(run):
        merged, turns = [], Turns(run, arbiter.i, arbiter.o)

        def watch():
            waiting = [i for i in arbiter.i if run[i.valid]]
            chosen = [i for n, i in enumerate(arbiter.i) if run[arbiter.chosen] >> n & 1]
            assert len(chosen) == run[arbiter.o.valid] == bool(waiting)
            gone = [i for i in arbiter.i if run.fired(i)]
            assert gone == chosen * run.fired(arbiter.o)
            merged.extend(run[i.payload] for i in gone)
            if may_stall:
                turns.winner()
            else:
                assert chosen == waiting[:1]

        given = {i: run.words(width, 25) for i in arbiter.i}
        eager = [] if may_stall else [arbiter.o]
        return Traffic(given, {arbiter.o: merged}, watch=watch, eager=eager)

    bench = Bench(arbiter, model).check([*FORWARDS, *BACKWARDS, "i.valid -> *"])
    assert bench.unstalled().is_full_rate(arbiter.o)
