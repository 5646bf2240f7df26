"""What each pass does to the simulated circuit. Every call is checked against software."""

import numpy as np
import pytest

import hlsgen
from hlsgen import Array, Decoupled, Fifo, compiler, empty, i32, kernel, u8, unroll
from hlsgen.errors import Deadlock, Mismatch, Refused
from hlsgen.lowering import lower, materialise, pipeline

N = 64
LATENCY = 20
Words = Array[i32, N]


def compiled(function, **options):
    return hlsgen.compile(
        function, **{"latency": LATENCY, "mhz": 0, "max_cycles": 50_000} | options
    )


def cycles(function, **options):
    """On arrays `a` and `b` of indices."""
    a, b = np.random.default_rng(1).integers(0, N, (2, N), np.int32)
    return compiled(function, **options).simulate(a, b).cycles


@kernel
def gather(a: Words, b: Words) -> i32:
    total: i32 = 0
    for i in range(N):
        total += a[b[i]]
    return total


@kernel
def gather_in_two_loops(a: Words, b: Words) -> i32:
    loads = Decoupled(a, depth=32)
    for i in range(N):
        loads.request(b[i])
    total: i32 = 0
    for _ in range(N):
        total += loads.response()
    return total


@kernel
def scale(a: Words, b: Words) -> None:
    for i in range(N):
        a[i] = a[i] * 3 + 1


@kernel
def overwrite(a: Words, b: Words) -> None:
    for i in range(N):
        a[i] = 0
        a[i] = b[i]


@kernel
def clamp(a: Words, b: Words) -> i32:
    total: i32 = 0
    for i in range(N):
        if b[i] < 60:
            a[i] = i
        total += a[i]
    return total


@kernel
def unused_chase(a: Words, b: Words) -> i32:
    at: i32 = 0
    total: i32 = 0
    unread = empty(i32, N)
    for i in range(N):
        unread[i] = at = a[at]
        total += b[i]
    return total


@kernel
def accumulate(a: Words, b: Words) -> None:
    for i in range(N):
        a[0] += b[i]


@kernel
def prefix_sum(a: Words, b: Words) -> None:
    for i in range(1, N):
        a[i] = a[i - 1] + b[i]


@kernel
def accumulate_somewhere(a: Words, b: Words) -> None:
    """The word can be promoted only once its address has left the loop."""
    at = b[0]
    for i in range(N):
        a[at ^ 1] += b[i]


@kernel
def unrolled_hash(a: Words, b: Words) -> i32:
    x: i32 = a[0]
    for i in unroll(range(N)):
        x = (x ^ i) + 7
    return x


@kernel
def scratch(a: Words, b: Words) -> i32:
    pair = empty(i32, 2)
    pair[0] = pair[1] = 1
    for i in range(N):
        if i & 1:
            pair[0] += pair[1]
        else:
            pair[1] ^= pair[0]
    return pair[0]


@kernel
def halve_or_add(a: Words, b: Words) -> i32:
    x: i32 = a[0]
    for _ in range(N):
        if x & 1:
            x += 5
        else:
            x >>= 1
    return x


@kernel
def thirds(a: Words, b: Words) -> i32:
    x: i32 = 1000
    for i in range(N):
        x = x // 3 + i
    return x


@kernel
def chases(a: Words, b: Words) -> None:
    for i in range(N):
        at: i32 = i
        for _ in range(5):
            at = a[at]
        b[i] = at


@pytest.mark.parametrize(
    ("name", "function", "gain", "options"),
    [
        ("decouple-state", scale, 5, {}),
        ("forward-stores", clamp, 1.2, {"latency": 1}),
        ("dead-stores", overwrite, 1.3, {}),
        ("promote", accumulate, 1.5, {}),
        ("reuse-loads", prefix_sum, 1.5, {}),
        ("hoist", accumulate_somewhere, 1.5, {}),
        ("unroll", unrolled_hash, 5, {"latency": 1}),
        ("registers", scratch, 1.5, {}),
        ("if-convert", halve_or_add, 1.2, {"mhz": 150}),
        ("strength", thirds, 2, {"mhz": 50}),
        ("interleave", chases, 5, {}),
    ],
)
def test_a_pass_saves_cycles(name, function, gain, options):
    # A static region does the work of some passes over again.
    without = cycles(function, disable=[name, "static"], **options)
    assert without > gain * cycles(function, disable="static", **options)


def test_dead_node_elimination_saves_the_wait_for_dead_loads(monkeypatch):
    assert cycles(unused_chase) < 2 * N
    assert cycles(unused_chase, disable="dead-nodes") < 2 * N
    monkeypatch.setattr(lower, "remove_dead_elements", lambda _: None)
    assert cycles(unused_chase, disable="dead-nodes") > N * LATENCY


@pytest.mark.parametrize("function", [gather, gather_in_two_loops], ids=["plain", "explicit"])
def test_converted_loads_keep_many_requests_in_flight(function):
    assert cycles(function) <= N + 2 * LATENCY + 20


def test_a_port_has_only_the_fields_that_it_needs():
    ports = set(compiled(overwrite).component().signature.members)
    assert {"a_req_data", "b_req_addr"} <= ports
    assert not {"b_req_data", "b_req_write"} & ports
    assert not any(name.startswith("b_") for name in compiled(scale).component().signature.members)


def test_without_decoupling_requests_that_outnumber_the_depth_deadlock():
    with pytest.raises(Deadlock, match="channel `loads` is full"):
        cycles(gather_in_two_loops, disable="decouple-state")


def test_a_deadlock_names_the_channel_and_the_remedy():
    def deferring(depth):
        @kernel
        def count_then_copy(a: Words, b: Words) -> None:
            items = Fifo(i32, depth=depth)
            count: i32 = 0
            while count < N and a[count] >= 0:
                items.put(a[count])
                count += 1
            for i in range(count):
                b[i] = items.get()

        return count_then_copy

    cycles(deferring(N))
    with pytest.raises(Deadlock, match=r"(?s)`items` is full.*items\.put.*raise its depth from 4"):
        cycles(deferring(4))


def test_a_channel_with_one_end_is_refused_at_its_line():
    @kernel
    def unread(x: i32) -> None:
        items = Fifo(i32, depth=2)
        items.put(x)

    with pytest.raises(Refused, match=r"(?s)nothing reads channel `items`.*items\.put"):
        compiled(unread)


@kernel
def histogram(a: Words, b: Words) -> None:
    for i in range(N):
        a[b[i]] += i


@kernel
def few_bins(a: Array[i32, 4], b: Array[u8, N]) -> None:
    for i in range(N):
        a[b[i] & 3] += i


@kernel
def few_bins_apart(a: Array[i32, 4], b: Array[u8, N]) -> None:
    """The load is made more often than the store, so nothing can be forwarded to it."""
    for i in range(N):
        old = a[b[i] & 3]
        if b[i] > 3:
            a[b[i] & 3] = old + i


@kernel
def chase_and_mark(a: Words, b: Words) -> None:
    for i in range(N):
        a[a[b[i]]] = i


@pytest.mark.parametrize(
    ("function", "ordering"),
    [
        (histogram, "address-queue"),
        (few_bins, "address-queue"),
        (few_bins_apart, "lsq"),
        (chase_and_mark, "in-order"),
    ],
)
def test_auto_says_which_ordering_it_picks(function, ordering):
    assert f"({ordering})" in str(compiled(function))


@pytest.mark.parametrize("ordering", ["in-order", "address-queue", "lsq"])
def test_updates_are_right_at_every_collision_distance(ordering):
    design = compiled(histogram, ordering=ordering, stalls=0.3, latency=6)
    for distance in range(1, 33):
        design.simulate(np.zeros(N, np.int32), np.arange(N, dtype=np.int32) % distance)


@kernel
def two_groups(a: Words, b: Words) -> None:
    for i in range(N):
        a[b[i] & 3] += i
        if i & 2:
            a[i & 3] *= 3


def test_a_load_store_queue_needs_lazy_forks(monkeypatch):
    cycles(two_groups, ordering="lsq", disable="copy-in")
    monkeypatch.setattr(materialise, "make_forks_lazy", lambda _: None)
    for module in compiler, pipeline:
        monkeypatch.setattr(module, "verify_channels", lambda _: None)
    with pytest.raises((Mismatch, Deadlock)):
        cycles(two_groups, ordering="lsq", disable="copy-in")


@pytest.mark.parametrize(
    ("options", "note"),
    [
        ({"ordering": "lsq", "disable": "decouple-state"}, "`--ordering lsq` has no effect"),
        ({"unroll": 2, "disable": "unroll"}, "`--unroll 2` has no effect"),
        ({"interleave": 4, "disable": "interleave"}, "`--interleave 4` has no effect"),
    ],
)
def test_an_option_that_needs_a_disabled_pass_gets_a_note(options, note):
    assert note in str(compiled(gather, **options))
    assert "note" not in str(compiled(gather, disable=options["disable"]))


def test_an_ordering_that_cannot_be_had_gets_a_note():
    @kernel
    def requested(a: Words, b: Words) -> None:
        loads = Decoupled(a)
        for i in range(N):
            loads.request(i)
            a[b[i]] += loads.response()

    assert "`--ordering lsq` does not apply to `a`" in str(compiled(requested, ordering="lsq"))
