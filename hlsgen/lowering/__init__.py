"""From regions to a flat graph of elastic elements, with its buffers placed."""
