"""Adds the hardware that elements share, and links them to it.

It comes after buffering, so nothing stands between an access and its arbiter.
"""

from collections import defaultdict

from hlsgen import dataflow as df
from hlsgen.ir.graph import Value
from hlsgen.ir.storage import Ends, Memory, Stream


def connect(graph: df.Graph) -> None:
    taggers = {tagger.tag: tagger for tagger in graph.all(df.Tagger)}
    for reorder in graph.all(df.Reorder):
        reorder.add_link(taggers[reorder.tag])
    _address_queues(graph)
    ends: dict[Stream, list[df.Element]] = defaultdict(list)
    users: dict[Memory, list[df.Element]] = defaultdict(list)
    for element in graph.elements:
        if isinstance(element, df.Put | df.Get):
            ends[element.stream].append(element)
        elif isinstance(element, df.Access | df.Allocate | df.Queued):
            users[element.memory].append(element)
    for stream in graph.streams:
        if ends[stream] and isinstance(store := _stream(graph, stream, ends[stream]), df.Decoupler):
            users[store.memory].append(store)
    for memory in graph.memories:
        if users[memory]:
            _memory(graph, memory, users[memory])
    for load in graph.all(df.Load):
        # With no other user the word cannot change, and its address takes less to keep.
        is_smaller = load.memory.address_width < load.memory.width
        load.rereads = load.as_register and len(users[load.memory]) == 1 and is_smaller


def _address(memory: Memory) -> Value:
    return Value(memory.address_width, f"{memory.name}_address")


def _data(memory: Memory, strobes: bool = False) -> list[Value]:
    strobe = Value(memory.word_size, f"{memory.name}_strobe")
    return [Value(memory.width, f"{memory.name}_data"), *[strobe] * strobes]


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
    puts = [x for x in ends if isinstance(x, df.Put)]
    gets = [x for x in ends if isinstance(x, df.Get)]
    place, item = stream.location, Value(stream.width, f"{stream.name}_item")
    store: df.Element
    if stream.ends is not Ends.BOTH:
        store, given = df.StreamPins(stream=stream, location=place), item
    elif puts and (memory := puts[0].memory):
        store, given = df.Decoupler(stream=stream, memory=memory, location=place), _address(memory)
    else:
        store, given = df.Fifo(stream=stream, location=place), item
    if puts:
        merge = graph.add(df.Merge(stream=stream, location=place))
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
    stores = [x for x in users if isinstance(x, df.Store | df.QueuedData)]
    strobes = any(store.operands[-1].width > 1 for store in stores)
    readers: list[df.Element] = [x for x in users if isinstance(x, df.Load | df.Decoupler)]
    writers: list[df.Element] = [x for x in users if isinstance(x, df.Store)]
    if any(isinstance(x, df.Allocate) for x in users):
        queue = _load_store_queue(graph, memory, users, strobes)
        readers += [queue] * any(isinstance(x, df.QueuedLoad) for x in users)
        writers += [queue] * bool(stores)
    place = memory.arrays[0].location if memory.arrays else graph.location
    arbiter = graph.add(df.Arbiter(memory=memory, strobes=strobes, location=place))
    # A RAM's first input always wins, and it should be the read that frees most: the last.
    for reader in reversed(readers):
        reader.add_link(arbiter, [_address(memory)])
        arbiter.add_link(reader, _data(memory))
    for writer in writers:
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
    payloads: dict[type[df.Element], list[Value]] = {
        df.Allocate: [],
        df.QueuedLoad: [_address(memory)],
        df.QueuedAddress: [_address(memory)],
        df.QueuedData: _data(memory, strobes),
    }
    for kind, wires in payloads.items():
        for user in users:
            if isinstance(user, kind):
                user.add_link(queue, wires)
    for user in users:
        if isinstance(user, df.QueuedLoad):
            queue.add_link(user, _data(memory))
    return graph.add(queue)
