"""A loop that runs ahead of its test ends neither too soon nor too late, in any run.

The slow part of each iteration's test may come at any time after the iteration has begun.
"""

from amaranth.hdl import Cat, Mux, Signal

from hlsgen_rtl.lookahead import GuessingRegister, MovingBound, Window
from tests.rtl.harness import Bundle
from tests.rtl.proofs.rig import IN_ORDER, NONE_LOST, Rig, check
from tests.rtl.proofs.solver import solve

NOT_TOO_SOON = "it says 0 only from an invocation's first verdict of 0"
QUICK_PART = "it says 0 where the quick part of the test does"
BOUNDED = "it says 1 at most `most` times from a verdict of 0"
FIRST_IS_SURE = "an invocation's first decision is its first verdict"
BEGINS_CLEAN = "an iteration takes the initial value exactly if it is an invocation's first"


def decisions(rig, dut, o, begins, quick, most, depth, note=0):
    """Claims what `o` says of each iteration that `begins`, which may carry a `note` to there.

    Gives the iterations that await it, whether the oldest follows a 1, and the verdicts owed.
    """
    verdict = quick & rig.free()
    iterations = rig.ledger(begins, Cat(quick, verdict, note), depth + 2)
    owed = rig.ledger(begins, verdict, most + 2)
    as_0 = rig.fault("a verdict is heard as 0", NOT_TOO_SOON)
    as_1 = rig.fault("a verdict is heard as 1", BOUNDED)
    as_1 |= rig.fault("a first verdict is heard as 1", FIRST_IS_SURE)
    unheard = rig.fault("a verdict is not heard", NONE_LOST)
    given = Bundle(Signal(), dut.verdict.ready | unheard, Signal())
    is_prompt = rig.supply(given, owed)
    rig.set(dut.verdict.valid, given.valid & ~unheard)
    rig.set(dut.verdict.payload, given.payload & ~as_0 | as_1)

    how = {"latency": most + 5, "urgent": is_prompt, "alone": True}
    rig.set(iterations.pop, taken := rig.expect(o, iterations.any, o.payload, **how))
    looping, overshoot = rig.past(o.payload, when=taken), Signal(range(most + 1))
    has_failed = rig.wire(overshoot.any() | ~iterations.head[1])
    rig.update(overshoot, Mux(o.payload, overshoot + has_failed, 0), when=taken)
    rig.claim(NOT_TOO_SOON, has_failed, when=taken & ~o.payload)
    rig.claim(QUICK_PART, iterations.head[0], when=taken & o.payload)
    rig.claim(BOUNDED, overshoot != most, when=taken & o.payload)
    was_heard = owed.count < iterations.count
    rig.claim(FIRST_IS_SURE, was_heard & ~has_failed, when=taken & o.payload & ~looping)
    return iterations, looping, owed


def window(most, depth):
    rig = Rig(dut := Window(most, depth))
    decisions(rig, dut, dut.o, rig.offer(dut.i), dut.i.payload, most, depth)
    return rig.problem()


def guessing_register(most, depth):
    """A word's high bit tells whether it is an initial value."""
    rig = Rig(dut := GuessingRegister(2, most, depth))
    entries = rig.tokens(dut.i, 1, payload=Cat(rig.free(), 1))
    begins, is_initial = Signal(), dut.o.payload[1]
    rig.set(dut.repeat, rig.free())
    rig.set(dut.after, Cat(rig.free(), rig.fault("a next value looks initial", BEGINS_CLEAN)))
    sizes = most, depth, is_initial
    iterations, looping, owed = decisions(rig, dut, dut.decisions, begins, dut.repeat, *sizes)
    rig.claim(BEGINS_CLEAN, iterations.head[2] != looping, when=iterations.pop)

    word = Mux(is_initial, entries.head, rig.past(dut.after, when=begins))
    is_settled = ~iterations.count.any() & ~owed.count.any()
    due = entries.any | looping | iterations.count.any()
    rig.set(begins, rig.expect(dut.o, due, word, latency=2, urgent=is_settled, alone=True))
    rig.set(entries.pop, begins & is_initial)
    return rig.problem()


def moving_bound(most, signed):
    rig = Rig(dut := MovingBound(2, most, signed=signed))

    def is_below(left, right):
        return left.as_signed() < right.as_signed() if signed else left < right

    begins, drawn, last, looping = rig.offer(dut.i), rig.free(2), Signal(2), Signal()
    may_fall = ~looping | rig.fault("a bound falls", IN_ORDER)
    bound = rig.wire(Mux(may_fall | is_below(last, drawn), drawn, last))
    answer = is_below(dut.i.payload, bound)
    rig.update(Cat(last, looping), Cat(bound, answer), when=begins)
    is_prompt = rig.supply(dut.bound, rig.ledger(begins, bound, most + 1))
    rig.deliver(dut.o, rig.ledger(begins, answer, 2), latency=most + 3, urgent=is_prompt)
    return rig.problem()


def test_a_guessing_loop_ends_in_time_and_cannot_deadlock():
    check(solve({"Window": window(2, 2), "GuessingRegister": guessing_register(2, 2)}))


def test_a_moving_bound_answers_as_the_true_comparison_does():
    check(solve({signed: moving_bound(2, signed) for signed in (False, True)}))
