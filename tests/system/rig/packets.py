"""Packets that many tests send, and ways to read what comes back."""

import struct
from ipaddress import IPv4Address

from scapy.layers.inet import ICMP, IP, UDP
from scapy.layers.l2 import ARP, Ether
from scapy.utils import checksum

BROADCAST = "ff:ff:ff:ff:ff:ff"

# ICMP types and codes.
NET_UNREACHABLE = (3, 0)
HOST_UNREACHABLE = (3, 1)
PORT_UNREACHABLE = (3, 3)
FRAGMENTATION_NEEDED = (3, 4)
PROHIBITED = (3, 13)
TIME_EXCEEDED = (11, 0)

DATAGRAM = struct.Struct("!BxH4xBBHII HHH2x 4sI")
DATAGRAM_MARK = b"hopd"


def udp(source, destination, payload=b"payload", **ip_fields):
    return IP(src=source, dst=destination, **ip_fields) / UDP(sport=40000, dport=40001) / payload


def number(address):
    return int(IPv4Address(address))


def datagram(serial, source, destination, source_port=40000, ttl=64):
    """A numbered UDP packet between addresses given as numbers; a hundred times scapy's speed."""
    head = (0x45, DATAGRAM.size, ttl, 17)
    tail = (source, destination, source_port, 40001, DATAGRAM.size - 20, DATAGRAM_MARK, serial)
    total = 0x4500 + DATAGRAM.size + (ttl << 8) + 17 + source + destination
    return DATAGRAM.pack(*head, -total % 0xFFFF, *tail)


def serial_of(frame):
    """The number of the datagram() in a frame, or None if it holds none."""
    return int.from_bytes(frame[46:50]) if frame[42:46] == DATAGRAM_MARK else None


def destination_mac(frame):
    return frame[:6].hex(":")


def arp_request(mac, address, wanted):
    return Ether(src=mac, dst=BROADCAST) / ARP(op="who-has", hwsrc=mac, psrc=address, pdst=wanted)


def arp_reply(request, mac):
    asked = request[ARP]
    return Ether(src=mac, dst=asked.hwsrc) / ARP(
        op="is-at", hwsrc=mac, psrc=asked.pdst, hwdst=asked.hwsrc, pdst=asked.psrc
    )


def ip_bytes(frame):
    """A received frame's IPv4 packet, without Ethernet's header and padding."""
    return frame.original[14 : 14 + frame[IP].len]


def padding(frame):
    return frame.original[14 + (28 if ARP in frame else frame[IP].len) :]


def header_is_intact(frame):
    return checksum(ip_bytes(frame)[: frame[IP].ihl * 4]) == 0


def icmp_error(frame, about):
    """The type and code of an ICMP error, which must be well formed and quote the packet."""
    assert header_is_intact(frame)
    message = ip_bytes(frame)[frame[IP].ihl * 4 :]
    assert checksum(message) == 0
    assert frame[IP].dst == about.src
    assert frame[IP].len <= 576  # RFC 1812, 4.3.2.3

    # The TTL, and so the checksum, may be quoted from before or after the hop.
    quote, original = message[8:], bytes(about)
    assert len(quote) >= 28
    assert quote[:8] == original[:8]
    assert quote[12:] == original[12 : len(quote)]
    return frame[ICMP].type, frame[ICMP].code


def only(frames_by_peer, peer):
    """The one frame that the router sent, which must have gone to that peer."""
    assert summarize(frames_by_peer).keys() == {peer.name}
    (frame,) = frames_by_peer[peer]
    return frame


def summarize(frames_by_peer):
    """A line for each frame, by link; empty if the router sent nothing."""
    return {
        peer.name: [frame.summary() for frame in frames]
        for peer, frames in frames_by_peer.items()
        if frames
    }


def reactions(lab, sender, cases):
    """Of the named packets, those that make the router send anything, with what it sent."""
    results = {name: summarize(lab.exchange(sender, packet)) for name, packet in cases.items()}
    return {name: sent for name, sent in results.items() if sent}
