"""Passes the Ethernet frames that carry UDP to one port, at a beat of 64 bits in every cycle."""

import numpy as np

from hlsgen import Array, InPackets, OutPackets, empty, kernel, u16, u64, unroll

HEADER_BEATS = 5
"""Enough to see the destination port. A frame that ends within them has no whole UDP header."""
IPV4, NO_OPTIONS, UDP = 0x0800, 0x45, 17
FRAGMENT = 0x3FFF


def byte(header: Array[u64], offset: int) -> int:
    return header[offset // 8] >> 8 * (offset % 8) & 0xFF


def field(header: Array[u64], offset: int) -> int:
    return byte(header, offset) << 8 | byte(header, offset + 1)


def is_for(port: u16, header: Array[u64]) -> bool:
    is_ipv4 = field(header, 12) == IPV4 and byte(header, 14) == NO_OPTIONS
    is_whole_udp = byte(header, 23) == UDP and field(header, 20) & FRAGMENT == 0
    return is_ipv4 and is_whole_udp and field(header, 36) == port


@kernel
def udp_filter(frames: InPackets[u64], passed: OutPackets[u64], port: u16) -> None:
    header = empty(u64, HEADER_BEATS)
    while True:
        for i in unroll(range(HEADER_BEATS)):
            header[i], last = frames.get()
            if last:
                break
        else:
            wanted = is_for(port, header)
            for beat in unroll(header):
                if wanted:
                    passed.put(beat)
            while not last:
                beat, last = frames.get()
                if wanted:
                    passed.put(beat, last)


def frame(port: int, protocol: int = UDP, size: int = 64) -> list[int]:
    data = bytearray(range(size))
    data[12:15], data[20:22], data[23] = b"\x08\x00\x45", b"\x40\x00", protocol
    data[36:38] = port.to_bytes(2, "big")
    return np.frombuffer(data, "<u8").tolist()


if __name__ == "__main__":
    traffic = [frame(53), frame(80), frame(53, protocol=6), frame(53)[:3], frame(53, size=200)] * 20
    passed: list[list[int]] = []
    udp_filter([*traffic], passed, 53)
    assert passed == [frame(53), frame(53, size=200)] * 20
    print(f"{len(passed)} of {len(traffic)} frames passed")
