"""Breadth-first search. What the loop visits next depends on all that it has stored so far."""

import numpy as np

from hlsgen import Array, empty, kernel, u8, u16

NODES = 128
EDGES = 384
UNREACHED = 255


@kernel
def bfs(
    starts: Array[u16, NODES + 1], targets: Array[u8, EDGES], root: u8, distance: Array[u8, NODES]
) -> u16:
    """Finds each node's distance from `root`, and returns how many nodes it reached."""
    for node in range(NODES):
        distance[node] = UNREACHED
    queue = empty(u8, NODES)
    queue[0], distance[root] = root, 0
    head: u16 = 0
    tail: u16 = 1
    while head < tail:
        node = queue[head]
        head += 1
        for edge in range(starts[node], starts[node + 1]):
            neighbour = targets[edge]
            if distance[neighbour] == UNREACHED:
                distance[neighbour] = distance[node] + 1
                queue[tail] = neighbour
                tail += 1
    return tail


if __name__ == "__main__":
    random = np.random.default_rng(13)
    sources = np.sort(random.integers(0, NODES - 1, EDGES))  # no edge leaves the last node
    targets = random.integers(0, NODES, EDGES, np.uint8)
    starts = np.searchsorted(sources, np.arange(NODES + 1)).astype(np.uint16)
    for root in (0, NODES - 1):
        distance = np.zeros(NODES, np.uint8)
        reached = bfs(starts, targets, root, distance)

        expected = np.where(np.arange(NODES) == root, 0, UNREACHED)
        for _ in range(NODES):
            np.minimum.at(expected, targets, expected[sources] + 1)
        assert (distance == expected).all() and reached == (expected < UNREACHED).sum()
        print(f"from node {root}: {reached} reached")
