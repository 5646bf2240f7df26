import pytest

from hlsgen_rtl.loops import Admit, LoopConstant, LoopMux, LoopRegister, Reorder
from tests.rtl.harness import BACKWARDS, Bench, Bundle, Traffic, Turns

WIDTHS = [0, 8, 70]


def loops(run, width):
    """The values of a variable, for each run of a loop."""
    return [run.words(width, run.rng.choice([1, 1, 2, 3, 6])) for _ in range(30)]


def repeats(values):
    return [1] * (len(values) - 1) + [0]


@pytest.mark.parametrize("width", WIDTHS)
def test_loop_mux(width):
    mux = LoopMux(width)
    back = Bundle(mux.back.valid, mux.back.ready, mux.back.payload, mux.repeat)

    def model(run):
        given, wanted = {mux.i: [], back: []}, []
        for values in loops(run, width):
            given[mux.i].append(values[0])
            given[back] += zip(values[1:] + run.words(width, 1), repeats(values), strict=True)
            wanted += values
        return Traffic(given, {mux.o: wanted})

    paths = ["repeat -> *", "*.valid -> o.valid", "*.payload -> o.payload", "o.ready -> *.ready"]
    run = Bench(mux, model).check([*paths, "back.valid -> i.ready"]).unstalled()
    assert run.latency(mux.i, mux.o) == 0
    assert run.is_full_rate(mux.o)


@pytest.mark.parametrize("width", WIDTHS)
def test_loop_constant(width):
    constant = LoopConstant(width)
    i, repeat, o = constant.i, constant.repeat, constant.o

    def model(run):
        given, wanted = {i: [], repeat: []}, []
        for values in loops(run, width):
            given[i].append(values[0])
            given[repeat] += repeats(values)
            wanted += values[:1] * len(values)
        return Traffic(given, {o: wanted}, busy=lambda: run.count(i) > run.tokens[repeat].count(0))

    paths = ["repeat.* -> o.valid", "repeat.* -> *.ready", "o.ready -> repeat.ready"]
    bench = Bench(constant, model).check(paths)
    run = bench.unstalled()
    assert run.latency(i, o) == 1
    again = zip(run.times[repeat], run.tokens[repeat], strict=True)
    assert sorted([t + 1 for t in run.times[i]] + [t for t, bit in again if bit]) == run.times[o]
    assert run.times[o][-1] <= run.count(o) + run.count(i)  # A loop's exit costs a cycle at most.
    assert bench.blocked(o).count(i) == 1


@pytest.mark.parametrize("gapless", [True, False])
@pytest.mark.parametrize("width", WIDTHS)
def test_loop_register(width, gapless):
    register = LoopRegister(width, gapless=gapless)
    i, o = register.i, register.o

    def model(run):
        runs = loops(run, width)
        wanted = [value for values in runs for value in values]
        bits = [bit for values in runs for bit in repeats(values)]

        def drive():
            place, is_taken = run.count(o), run[o.valid] and run[o.ready]
            run[register.repeat] = bits[place] if is_taken else run.rng.getrandbits(1)
            continues = is_taken and bits[place]
            run[register.after] = wanted[place + 1] if continues else run.rng.getrandbits(width)

        return Traffic(
            {i: [values[0] for values in runs]},
            {o: wanted},
            drive=drive,
            busy=lambda: run.count(i) > bits[: run.count(o)].count(0),
        )

    bench = Bench(register, model).check([*BACKWARDS, "repeat -> i.ready"] if gapless else [])
    run = bench.unstalled()
    assert (run.latency(i, o), bench.blocked(o).count(i)) == (1, 1)
    assert run.times[o][-1] == run.count(o) + (0 if gapless else run.count(i) - 1)


TAGGED = [(0, 1), (0, 4), (8, 1), (8, 2), (70, 8)]


@pytest.mark.parametrize(("width", "runs"), TAGGED)
def test_admit(width, runs):
    admit = Admit(width, runs)
    i, back, o = admit.i, admit.back, admit.o

    def model(run):
        merged, retired, turns = [], 0, Turns(run, [i, back], o)

        def drive():
            run[admit.retired] = retired < run.count(i) and run.rng.random() < 0.3

        def watch():
            nonlocal retired
            admitted = run.count(i) - run.fired(i)
            has_credit = admitted - retired < runs
            assert run[o.valid] == (run[back.valid] or (run[i.valid] and has_credit))
            if winner := turns.winner(barred=[] if has_credit else [i]):
                merged.append(run[winner.payload] | (admitted % runs << width) * (winner is i))
            retired += run[admit.retired]

        given = {i: run.words(width, 40), back: run.words(len(back.payload), 40)}
        return Traffic(given, {o: merged}, drive=drive, watch=watch)

    paths = ["*.valid -> *", "*.payload -> o.payload", "o.ready -> *.ready"]
    Bench(admit, model).check(paths)


@pytest.mark.parametrize(("width", "runs"), TAGGED)
def test_reorder(width, runs):
    reorder = Reorder(width, runs)
    i, o = reorder.i, reorder.o

    def model(run):
        words, tagged, sent = run.words(width), [], []

        def watch():
            arrived = sent[: run.count(i) - run.fired(i)]
            assert run[o.valid] == (run.count(o) - run.fired(o) in arrived)
            assert run[i.ready]
            admitted = range(run.count(o), min(run.count(o) + runs, len(words)))
            if circulating := [number for number in admitted if number not in sent]:
                sent.append(number := run.rng.choice(circulating))
                tagged.append(number % runs << width | words[number])

        return Traffic(
            {i: tagged}, {o: words}, watch=watch, busy=lambda: run.count(i) > run.count(o)
        )

    assert Bench(reorder, model).check([]).blocked(o).count(i) == runs
