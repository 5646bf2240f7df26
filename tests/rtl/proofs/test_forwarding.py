"""A load with forwarding gives what it would if each iteration's store ended before the next began.

The memory reads and answers when it likes, and a store's data may come at any time.
"""

from amaranth.hdl import Mux

from hlsgen_rtl.forwarding import Forwarder, StoreMatcher
from hlsgen_rtl.handshake import fires, link
from tests.rtl.proofs.rig import IN_ORDER, NONE_LOST, Rig, check
from tests.rtl.proofs.solver import solve
from tests.rtl.proofs.test_address_queue import ADDRESS_WIDTH, WIDTH, Words


def against_sequential(depth):
    matcher, forwarder = StoreMatcher(ADDRESS_WIDTH, depth), Forwarder(WIDTH, depth)
    rig = Rig(matcher, forwarder)
    actual, ideal = Words(rig), Words(rig)

    # The program.
    rig.offer(matcher.i)
    begins, data = rig.wire(fires(matcher.i)), rig.free(WIDTH)
    loaded, stored = matcher.i.payload[:ADDRESS_WIDTH], matcher.i.payload[ADDRESS_WIDTH:]
    due = rig.ledger(begins, ideal[loaded], depth + 1)
    ideal.write(stored, data, when=begins)
    addresses, words = (rig.ledger(begins, x, depth) for x in (stored, data))

    # The circuit.
    link(rig.m, matcher.distance, forwarder.distance)
    with rig.m.If(rig.fault("a match is missed", IN_ORDER)):
        rig.set(forwarder.distance.payload, 0)
    is_prompt = rig.supply(forwarder.stored, words)
    writes = rig.wire(fires(forwarder.stored))
    rig.set(addresses.pop, writes)
    rig.set(matcher.leaves, writes | rig.fault("an address leaves too soon", IN_ORDER))
    actual.write(addresses.head, forwarder.stored.payload, when=writes)

    # A read of the word that is being written gives anything.
    read = matcher.address
    rig.set(read.ready, rig.free())
    word = Mux(writes & (addresses.head == read.payload), rig.free(WIDTH), actual[read.payload])
    is_prompt &= read.ready & rig.supply(forwarder.word, rig.ledger(fires(read), word, depth))
    rig.deliver(forwarder.o, due, latency=5, urgent=is_prompt)
    rig.claim(NONE_LOST, matcher.i.ready, when=~due.count.any() & ~words.count.any())
    return rig.problem()


def test_agreement_with_sequential_execution():
    check(solve({"depth 2": against_sequential(2)}))
