"""A load and a store, ordered by an address queue, agree with an in-order memory in any run.

The program is any sequence of the two. A state token passes along it, from a load's gate and
from a store's announcement, as in a compiled circuit. A store's data may come at any later time.
"""

from itertools import product

from amaranth.hdl import Cat, Mux, Signal

from hlsgen_rtl.access import AddressQueue, DecoupledLoad, StateGate
from hlsgen_rtl.handshake import fires, link
from hlsgen_rtl.memory import RamPort, RequestPort
from hlsgen_rtl.ports import MemoryPort
from tests.rtl.proofs.rig import IN_ORDER, Rig, check
from tests.rtl.proofs.solver import solve

ADDRESS_WIDTH, WIDTH = 1, 1
LOADS_IN_FLIGHT, REQUESTS_IN_FLIGHT = 2, 2

SAME_CONTENTS = "when nothing is pending, memory is as the program left it"


class Words:
    def __init__(self, rig):
        self._rig, self.bits = rig, Signal(WIDTH << ADDRESS_WIDTH)

    def __getitem__(self, address):
        return self.bits.word_select(address, WIDTH)

    def write(self, address, word, when):
        self._rig.update(self[address], word, when)


def ram(rig, pins, words):
    """A read of the word that is being written gives anything."""
    collides = pins["wr_en"] & (pins["wr_addr"] == pins["rd_addr"])
    is_defined = rig.past(pins["rd_en"] & ~collides)
    rig.set(pins["rd_data"], Mux(is_defined, rig.past(words[pins["rd_addr"]]), rig.free(WIDTH)))
    words.write(pins["wr_addr"], pins["wr_data"], when=pins["wr_en"])


def request_port(rig, pins, words):
    """It takes requests when it likes, and answers them in order, after any latency."""
    accepts = pins["req_valid"] & pins["req_ready"]
    answers = rig.ledger(accepts, words[pins["req_addr"]], REQUESTS_IN_FLIGHT)
    rig.set(pins["req_ready"], rig.free())
    rig.set(pins["resp_valid"], rig.free() & answers.count.any())
    rig.set(pins["resp_data"], answers.head)
    rig.set(answers.pop, pins["resp_valid"])
    words.write(pins["req_addr"], pins["req_data"], when=accepts & pins["req_write"])


def against_in_order_memory(protocol, depth):
    port = MemoryPort("a", protocol, ADDRESS_WIDTH, WIDTH, reads=True, writes=True)
    is_ram = protocol == "ram"
    adapter = RamPort(port, 1, 1) if is_ram else RequestPort(port, 1, 1, REQUESTS_IN_FLIGHT)
    queue = AddressQueue(ADDRESS_WIDTH, depth, 1)
    load = DecoupledLoad(ADDRESS_WIDTH, WIDTH, LOADS_IN_FLIGHT)
    load_gate, store_gate = StateGate(ADDRESS_WIDTH, 1), StateGate(ADDRESS_WIDTH + WIDTH, 0)
    rig = Rig(adapter, queue, load, load_gate, store_gate)
    actual, ideal = Words(rig), Words(rig)
    (ram if is_ram else request_port)(rig, adapter.pins, actual)

    # The circuit.
    blind = rig.fault("a load ignores the queue", IN_ORDER)
    blind |= rig.fault("the queue ignores the address on offer", IN_ORDER) & ~queue.busy
    hasty = rig.fault("an address leaves before it is written", SAME_CONTENTS)
    rig.set(queue.probe[0], load_gate.i.payload)
    rig.set(load_gate.blocked, queue.hit[0] & ~blind)
    rig.set(store_gate.blocked, ~queue.o.valid)
    rig.set(queue.o.ready, fires(store_gate.o) | hasty)
    link(rig.m, load_gate.o, load.i)
    link(rig.m, load.request, adapter.reads[0])
    link(rig.m, adapter.responses[0], load.response)
    link(rig.m, store_gate.o, adapter.writes[0])

    # The program. A load may begin in the very cycle that the store before it is announced.
    loading, announcing, word = Signal(), Signal(), rig.free(WIDTH)
    rig.set(Cat(load_gate.done.ready, queue.announced.ready), rig.free(2))
    load_is_done = ~loading | fires(load_gate.done)
    stores = rig.offer(queue.i, when=load_is_done)
    is_announced = ~(announcing | stores) | fires(queue.announced)
    loads = rig.offer(load_gate.i, when=load_is_done & is_announced)
    rig.update(loading, loads | ~load_is_done)
    rig.update(announcing, ~is_announced)

    data = rig.ledger(stores, word, depth + 1)
    was_waiting = rig.past(store_gate.i.valid & ~store_gate.i.ready)
    rig.set(store_gate.i.valid, was_waiting | data.any & rig.free())
    rig.set(store_gate.i.payload, Cat(queue.o.payload, data.head))
    rig.set(data.pop, fires(store_gate.i))

    ideal.write(queue.i.payload, word, when=stores)
    follows = stores & (queue.i.payload == load_gate.i.payload)
    due = rig.ledger(loads, Mux(follows, word, ideal[load_gate.i.payload]), LOADS_IN_FLIGHT + 1)
    rig.deliver(load.o, due, urgent=0)
    rig.claim(SAME_CONTENTS, actual.bits == ideal.bits, when=~data.count.any())
    return rig.problem()


def test_agreement_with_an_in_order_memory():
    problems = {case: against_in_order_memory(*case) for case in product(["ram", "port"], [0, 2])}
    check(solve(problems))
