"""CRC-32, as in Ethernet and zlib: a byte at a time, from a table that becomes a ROM."""

import zlib

import numpy as np

from hlsgen import Array, i32, kernel, u8, u32

CAPACITY = 2048
POLYNOMIAL = 0xEDB88320


def remainder(byte: int) -> int:
    for _ in range(8):
        byte = (byte >> 1) ^ (POLYNOMIAL if byte & 1 else 0)
    return byte


TABLE = [remainder(byte) for byte in range(256)]


@kernel
def crc32(data: Array[u8, CAPACITY], n: i32) -> u32:
    """The checksum of the first `n` bytes."""
    crc: u32 = 0xFFFFFFFF
    for i in range(n):
        crc = TABLE[(crc ^ data[i]) & 0xFF] ^ (crc >> 8)
    return ~crc


if __name__ == "__main__":
    frame = np.random.default_rng(7).bytes(1500)
    for message in (b"123456789", frame, b""):
        checksum = crc32(message.ljust(CAPACITY), len(message))
        assert checksum == zlib.crc32(message)
        print(f"{len(message)} bytes: {checksum:08x}")
