"""Adds the hardware that elements share, and links them to it.

It comes after buffering, so nothing stands between an access and its arbiter.
"""

from collections import defaultdict

from hlsgen import dataflow as df
from hlsgen.dataflow.roles import Service
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Ends, Memory, MemoryKind, Stream


def connect(graph: df.Graph) -> None:
    taggers = {tagger.tag: tagger for tagger in graph.all(df.Tagger)}
    for reorder in graph.all(df.Reorder):
        reorder.add_link(taggers[reorder.tag])
    _address_queues(graph)
    _calls(graph)
    _progress_counters(graph)
    _units(graph)
    users: dict[Memory | Stream, list[df.Element]] = defaultdict(list)
    for element in graph.elements:
        if element.attachment:
            users[element.attachment.resource].append(element)
    for stream in graph.streams:
        if users[stream] and (store := _stream(graph, stream, users[stream])).attachment:
            users[store.attachment.resource].append(store)
    for memory in graph.memories:
        if users[memory]:
            _memory(graph, memory, users[memory])
    for load in graph.all(df.Load):
        # With no other user the word cannot change, and its address takes less to keep.
        is_smaller = load.memory.address_width < load.memory.width
        is_alone = len(users[load.memory]) == 1
        load.rereads = load.as_register and load.queues and is_alone and is_smaller
        load.rereads &= load.memory.kind is not MemoryKind.LINE


def _asking(users: list[df.Element], service: Service) -> list[df.Element]:
    return [x for x in users if x.attachment and x.attachment.service is service]


def _can_wait(user: df.Element) -> bool:
    return not isinstance(user, df.Tap)


def _address(memory: Memory) -> Value:
    return Value(memory.address_width, f"{memory.name}_address")


def _data(memory: Memory, strobes: bool = False) -> list[Value]:
    strobe = Value(memory.word_size, f"{memory.name}_strobe")
    return [Value(memory.width, f"{memory.name}_data"), *[strobe] * strobes]


def _calls(graph: df.Graph) -> None:
    entries = {entry.subroutine: entry for entry in graph.all(df.Entry)}
    exits = {exit_.subroutine: exit_ for exit_ in graph.all(df.Exit)}
    for call in graph.all(df.Call):
        arguments, results = (
            [Value(value.width, value.name) for value in values]
            for values in (entries[call.subroutine].parameters, call.results)
        )
        call.add_link(entries[call.subroutine], arguments)
        exits[call.subroutine].add_link(call, results)


def _progress_counters(graph: df.Graph) -> None:
    counters: dict[int, df.Progress] = {}
    for user in [*graph.all(df.Advance), *graph.all(df.Await)]:
        if user.progress not in counters:
            counters[user.progress] = graph.add(df.Progress(location=user.location))
        counters[user.progress].advances += isinstance(user, df.Advance)
        user.add_link(counters[user.progress], [Value(user.operands[0].width, "progress")])


def _units(graph: df.Graph) -> None:
    units = {unit.number: unit for unit in graph.all(df.SharedUnit)}
    sites = (element for element in graph.elements if isinstance(element, df.Site))
    for site in sorted(sites, key=lambda site: site.rank):
        unit = units[site.unit]
        site.add_link(unit, [Value(x.width, x.name) for x in unit.parameters])
        unit.add_link(site, [Value(unit.result.width, f"{unit.subject}_result")])
    unused = {unit for unit in units.values() if not unit.receives}
    graph.elements = [element for element in graph.elements if element not in unused]


def _address_queues(graph: df.Graph) -> None:
    queues = {announce.queue: announce for announce in graph.all(df.Announce)}
    for load in graph.all(df.Load):
        for number in load.checks:
            load.add_link(queues[number], [_address(load.memory)])
    for store in graph.all(df.Store):
        if store.queue is not None:
            queues[store.queue].add_link(store, [_address(store.memory)])


def _stream(graph: df.Graph, stream: Stream, ends: list[df.Element]) -> df.Element:
    """Gives the element that stores its items."""
    puts, gets = _asking(ends, Service.PUT), _asking(ends, Service.GET)
    polls = _asking(ends, Service.ASK_FULL)
    place, item = stream.location, Value(stream.width, f"{stream.name}_item")
    store: df.Element
    if stream.ends is not Ends.BOTH:
        # A ready may wait for its valid, so `full` needs slots of its own to look at.
        is_machine = graph.is_free_running and any(isinstance(x, df.Head) for x in gets)
        is_asked = any(isinstance(x, df.Poll) for x in puts + polls)
        store = df.StreamPins(
            stream=stream, is_registered=is_machine or stream.is_call or is_asked, location=place
        )
        given = item
    elif puts and puts[0].access:
        memory, _ = puts[0].access
        store, given = df.Decoupler(stream=stream, memory=memory, location=place), _address(memory)
    else:
        store, given = df.Fifo(stream=stream, location=place), item
    if puts or polls:
        merge = graph.add(df.Merge(stream=stream, polls=len(polls), location=place))
        for poll in polls:
            poll.add_link(merge)
        for put in puts:
            put.add_link(merge, [given])
        merge.add_link(store, [given])
    graph.add(store)
    if gets:
        store.add_link(offer := graph.add(df.Offer(stream=stream, location=place)), [item])
        for get in gets:
            offer.add_link(get, [item])
    return store


def _memory(graph: df.Graph, memory: Memory, users: list[df.Element]) -> None:
    strobes = any(x.attachment and x.attachment.strobes for x in users)
    readers, writers = _asking(users, Service.READ), _asking(users, Service.WRITE)
    if _asking(users, Service.ALLOCATE):
        queue = _load_store_queue(graph, memory, users, strobes)
        readers += [queue] * bool(_asking(users, Service.QUEUE_LOAD))
        writers += [queue] * bool(_asking(users, Service.QUEUE_DATA))
    place = memory.arrays[0].location if memory.arrays else graph.location
    arbiter = graph.add(df.Arbiter(memory=memory, strobes=strobes, location=place))
    # A RAM's first input always wins. That must be a static region's, which cannot wait, and
    # else should be the read that frees most: the last.
    readers.reverse()
    for reader in sorted(readers, key=_can_wait):
        reader.add_link(arbiter, [Value(memory.request_width, f"{memory.name}_address")])
        arbiter.copies.append(reader.port.number if reader.port else 0)
        arbiter.add_link(reader, _data(memory))
    for writer in sorted(writers, key=_can_wait):
        writer.add_link(arbiter, [_address(memory), *_data(memory, strobes)])


def _load_store_queue(
    graph: df.Graph, memory: Memory, users: list[df.Element], strobes: bool
) -> df.LoadStoreQueue:
    allocations = [x for x in users if isinstance(x, df.Allocate)]
    groups: dict[int, list[bool]] = {allocation.group: [] for allocation in allocations}
    for user in users:
        if isinstance(user, df.Queued) and user.access:
            groups[user.group].append(user.access[1])
    queue = df.LoadStoreQueue(
        memory=memory,
        groups=list(groups.values()),
        update=max(allocation.update for allocation in allocations),
        strobes=strobes,
        location=memory.arrays[0].location if memory.arrays else graph.location,
    )
    payloads: dict[Service, list[Value]] = {
        Service.ALLOCATE: [],
        Service.QUEUE_LOAD: [_address(memory)],
        Service.QUEUE_ADDRESS: [_address(memory)],
        Service.QUEUE_DATA: _data(memory, strobes),
    }
    for service, wires in payloads.items():
        for user in _asking(users, service):
            user.add_link(queue, wires)
    for user in _asking(users, Service.QUEUE_LOAD):
        queue.add_link(user, _data(memory))
    return graph.add(queue)
