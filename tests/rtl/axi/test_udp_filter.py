"""The example's Verilog, on frames that scapy builds and judges."""

import random

import pytest
from scapy.layers.inet import ICMP, IP, TCP, UDP, IPOption_NOP, fragment
from scapy.layers.inet6 import IPv6
from scapy.layers.l2 import ARP, Dot1Q, Ether

import hlsgen
from tests.rtl.axi.frames import filtered
from tests.system.common import ROOT

PORT = 5353
ETHER = Ether(src="02:00:00:00:00:01", dst="02:00:00:00:00:02")
IPV4 = IP(src="192.0.2.1", dst="192.0.2.2")


def frames():
    datagram = UDP(sport=7, dport=PORT)
    packets = [
        *(IPV4 / datagram / bytes(range(size)) for size in (0, 1, 18, 22, 23, 200)),
        IPV4 / UDP(sport=PORT, dport=PORT + 256),
        IPV4 / TCP(dport=PORT),
        IPV4 / ICMP(),
        ARP(hwsrc=ETHER.src, psrc=IPV4.src, pdst=IPV4.dst),
        Dot1Q() / IPV4 / datagram,
        IPv6(src="2001:db8::1", dst="2001:db8::2") / datagram,
        IP(src=IPV4.src, dst=IPV4.dst, options=[IPOption_NOP()] * 4) / datagram,
        IP(src=IPV4.src, dst=IPV4.dst, version=5) / datagram,
        IP(src=IPV4.src, dst=IPV4.dst, ihl=2) / datagram,
        *fragment(IPV4 / datagram / bytes(100), fragsize=32),
    ]
    whole = [bytes(ETHER / packet) for packet in packets]
    cut_short = [whole[2][:size] for size in (1, 8, 14, 30, 34, 38, 40)]
    mixed = (whole + cut_short) * 3
    random.Random(2).shuffle(mixed)
    return [frame + bytes(-len(frame) % 8) for frame in mixed]


def is_wanted(frame):
    if len(frame) < 42 or (packet := Ether(frame)).type != 0x800:
        return False
    ip = packet[IP]
    is_plain = (ip.version, ip.ihl, ip.frag) == (4, 5, 0) and not ip.flags.MF
    return is_plain and ip.proto == 17 and ip[UDP].dport == PORT


@pytest.mark.parametrize("pauses", [0, 0.4])
def test_just_the_wanted_frames_pass(pauses, tmp_path):
    verilog = hlsgen.compile(ROOT / "examples" / "udp_filter.py", mhz=100).verilog()
    wanted = list(filter(is_wanted, sent := frames()))
    assert len(wanted) == 18
    assert filtered(verilog, PORT, sent, pauses, tmp_path) == wanted
