"""Judges sampled output by what a scenario says of each destination."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

from .errors import WrongOutput
from .frames import (
    HEAD_SIZE,
    IPV4,
    IPV6,
    SHORTEST_FRAME,
    TTL,
    mac_bytes,
    network_offset,
    tag_bytes,
)

ENOUGH_SAMPLES = 500
ENOUGH_REPEATS = 10
SHARE_TOLERANCE = 0.03  # of a share, on top of five standard deviations


class Sample(NamedTuple):
    port: int
    size: int
    frame: bytes  # its start, if it is long


class Check(Protocol):
    def inspect(self, samples: Sequence[Sample]) -> None:
        """Raises WrongOutput. Evidence adds up from call to call."""

    def lacks(self) -> str | None:
        """What it has not yet seen enough of."""


@dataclass(frozen=True)
class Exit:
    """One right way for a packet to leave."""

    port: int
    source_mac: str
    destination_mac: str
    vlans: tuple[int, ...] = ()

    def ethernet(self) -> bytes:
        return mac_bytes(self.destination_mac) + mac_bytes(self.source_mac) + tag_bytes(self.vlans)


Exits = Callable[[bytes], Sequence[Exit]]  # for a destination address


class Packet:
    """A sampled frame, read as UDP or TCP in IP."""

    def __init__(self, sample: Sample) -> None:
        start = network_offset(sample.frame)
        self.ethernet, self.type = sample.frame[: start - 2], sample.frame[start - 2 : start]
        ip = sample.frame[start:].ljust(48, b"\0")
        if self.type == IPV4:
            self.header, self.ttl, self.protocol = ip[:20], ip[8], ip[9]
            self.addresses, length = ip[12:20], int.from_bytes(ip[2:4])
        else:
            self.header, self.ttl, self.protocol = ip[:40], ip[7], ip[6]
            self.addresses, length = ip[8:40], 40 + int.from_bytes(ip[4:6])
        self.udp = ip[len(self.header) : length]
        self.end = start + length
        self.destination = self.addresses[len(self.addresses) // 2 :]
        self.flow = self.addresses + self.udp[:4]

    def is_routers_own(self) -> bool:
        """ARP, ICMP of either family, or anything for a group."""
        return self.type == b"\x08\x06" or self.protocol in (1, 58) or bool(self.ethernet[0] & 1)


def sums_to_zero(data: bytes) -> bool:
    return int.from_bytes(data + bytes(len(data) % 2)) % 0xFFFF == 0


def header_fault(packet: Packet, size: int) -> str | None:
    if (packet.type, packet.header[0] >> 4) not in ((IPV4, 4), (IPV6, 6)):
        return "type"
    if not packet.end <= size <= max(packet.end, SHORTEST_FRAME):
        return "size"
    if packet.ttl != TTL - 1:
        return "TTL"
    if packet.type == IPV4 and not sums_to_zero(packet.header):
        return "header checksum"
    # It shows that addresses and ports are untouched, where the wire wrote all of the packet.
    pseudo_header = packet.addresses + packet.protocol.to_bytes(2) + len(packet.udp).to_bytes(2)
    if packet.end <= HEAD_SIZE and not sums_to_zero(pseudo_header + packet.udp):
        return "UDP checksum"
    return None


class ForwardingCheck:
    """Each packet leaves by one of its exits, a flow always by the same, and all get equal shares.

    `ports_only` is for programs that know no neighbors.
    """

    def __init__(self, exits: Exits, ports_only: bool = False) -> None:
        self.exits, self.ports_only = exits, ports_only
        self.samples = self.repeats = 0
        self.choices: dict[bytes, int] = {}
        self.shares: defaultdict[int, Counter[int]] = defaultdict(Counter)  # by number of exits

    def inspect(self, samples: Sequence[Sample]) -> None:
        own = 0
        for sample in samples:
            packet = Packet(sample)
            if packet.is_routers_own():
                own += 1
            elif fault := self.fault(sample, packet):
                raise WrongOutput(f"wrong {fault} on port {sample.port}: {sample.frame.hex()}")
        if own > 2 + len(samples) // 50:
            raise WrongOutput(f"{own} of {len(samples)} sampled frames are not forwarded ones")
        self.samples += len(samples) - own
        self.inspect_shares()

    def fault(self, sample: Sample, packet: Packet) -> str | None:
        exits = self.exits(packet.destination)
        on_port = [choice for choice, way in enumerate(exits) if way.port == sample.port]
        if not on_port:
            return "port"
        if self.ports_only:
            return None
        choice = next((n for n in on_port if exits[n].ethernet() == packet.ethernet), None)
        if choice is None:
            return "MACs or tags"
        if len(exits) > 1 and not self.keeps_path(packet.flow, choice, len(exits)):
            return "path for a flow that took another before"
        return header_fault(packet, sample.size)

    def keeps_path(self, flow: bytes, choice: int, ways: int) -> bool:
        if flow in self.choices:
            self.repeats += 1
        else:
            self.shares[ways][choice] += 1
        return self.choices.setdefault(flow, choice) == choice

    def inspect_shares(self) -> None:
        for ways, flows in self.shares.items():
            fair, counts = flows.total() / ways, [flows[choice] for choice in range(ways)]
            if any(abs(n - fair) > SHARE_TOLERANCE * fair + 5 * math.sqrt(fair) for n in counts):
                raise WrongOutput(f"uneven shares: the paths took {counts} flows")

    def lacks(self) -> str | None:
        if self.samples < ENOUGH_SAMPLES * max(self.shares, default=1):
            return "frames"
        return "flows that came twice" if self.shares and self.repeats < ENOUGH_REPEATS else None
