"""Sends probes in rounds, and holds whatever comes out, or does not, against the model."""

import select
import socket
import struct
import time
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cache

from scapy.layers.inet6 import ICMPv6ND_NS
from scapy.layers.l2 import ARP, Ether

from rig.families import IPV4, IPV6
from rig.link import (
    ETH_P_ALL,
    PACKET_AUXDATA,
    PACKET_IGNORE_OUTGOING,
    SO_RCVBUFFORCE,
    SOL_PACKET,
)
from rig.packets import ETHERTYPES, arp_reply, datagram, neighbor_advertisement, number, serial_of

from .model import (
    BLOCKABLE,
    CHURNED,
    CONFIGURED,
    FILTERED_PORTS,
    LABELS,
    LOST,
    STRANGER_MAC,
    UNTOUCHED,
    Judge,
    Probe,
    Way,
)
from .network import ASKED, BRIDGE_TAG, INLET_TAG, ROUTER_MAC

# A tap holds 1,000 frames and a round awaits its sentinels, so a busy machine loses none.
PROBES, SENTINELS = 160, 40
ROUND_SECONDS = 0.04
FREE_PORTS = range(2000, 60000)
FREE_SOURCES = {IPV4: "172.17.0.1", IPV6: "fd01::1"}
MPLS, DOT1Q = b"\x88\x47", b"\x81\x00"
AUXILIARY = struct.Struct("IIIHHHH")  # tpacket_auxdata, whose last but one is the VLAN tag

number_of = cache(number)


class Misrouted(AssertionError):
    pass


class Lost(AssertionError):
    pass


@dataclass
class Flight:
    probe: Probe
    packet: bytes
    sent: float
    has_arrived: bool = False


def mac_bytes(text):
    return bytes.fromhex(text.replace(":", ""))


def strip_labels(frame):
    """The labels, and the frame as it would be without them."""
    if frame[12:14] != MPLS:
        return (), frame
    labels, at = [], 14
    while not labels or not frame[at - 2] & 1:
        labels.append(int.from_bytes(frame[at : at + 3]) >> 4)
        at += 4
    return tuple(labels), frame[:12] + ETHERTYPES[IPV6 if frame[at] >> 4 == 6 else IPV4] + frame[
        at:
    ]


def is_intact(packet, sent, hops):
    if sent[0] >> 4 == 6:
        return packet[:7] == sent[:7] and packet[7] == sent[7] - hops and packet[8:] == sent[8:]
    return (
        (packet[:8], packet[8], packet[9]) == (sent[:8], sent[8] - hops, sent[9])
        and packet[12 : len(sent)] == sent[12:]
        and int.from_bytes(packet[:20]) % 0xFFFF == 0
    )


class Traffic:
    def __init__(self, switch, history, random, patience):
        self.history, self.random, self.patience = history, random, patience
        self.socket = switch.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        self.socket.setsockopt(SOL_PACKET, PACKET_AUXDATA, 1)
        self.flights = {}  # by serial number
        self.oldest = 0
        self.earlier = []  # the last round's
        self.tally = Counter()

    def close(self):
        self.socket.close()

    def choose(self, clusters):
        cluster = self.random.choice(clusters)
        destination = self.random.choice(list(cluster.matches))
        return Probe(
            cluster, FREE_SOURCES[cluster.family], destination, self.random.choice(FREE_PORTS)
        )

    def choose_any(self):
        choice = self.random.choice
        probe = self.choose(choice([CHURNED, CHURNED, CHURNED, CONFIGURED]))
        return probe._replace(
            **choice(
                [
                    *[{}] * 5,
                    {"source": choice(BLOCKABLE[probe.cluster.family])},
                    {"source_port": choice(FILTERED_PORTS)},
                    {"tag": INLET_TAG},
                    {"tag": BRIDGE_TAG},
                    {"label": choice(LABELS)},
                ]
            )
        )

    def send(self, probe):
        serial = self.tally["sent"]
        self.tally["sent"] += 1
        packet = datagram(serial, number_of(probe.source), probe.destination, probe.source_port)
        head = mac_bytes(STRANGER_MAC if probe.tag == BRIDGE_TAG else ROUTER_MAC)
        head += bytes([2, 0xCC, 0, 0, 0, probe.source_port % 256])
        if probe.tag:
            head += DOT1Q + probe.tag.to_bytes(2)
        if probe.label:
            head += MPLS + (probe.label << 12 | 1 << 8 | 64).to_bytes(4)
        else:
            head += ETHERTYPES[probe.cluster.family]
        flight = self.flights[serial] = Flight(probe, packet, time.monotonic())
        self.socket.sendto(head + packet, ("eth1", 0))
        return flight

    def answer(self, port, frame):
        """As the one gateway that is not static."""
        request, reply = Ether(frame), None
        if ARP in request and request[ARP].pdst == ASKED.address(IPV4):
            reply = arp_reply(request, ASKED.mac)
        elif ICMPv6ND_NS in request and request.tgt == ASKED.address(IPV6):
            reply = neighbor_advertisement(request, ASKED.mac)
        if reply:
            with suppress(OSError):  # the link may have gone down
                self.socket.sendto(bytes(reply), (port, 0))

    def receive(self):
        frame, [(_, _, auxiliary)], _, (port, *_) = self.socket.recvmsg(2048, 64)
        seen = time.monotonic()
        labels, frame = strip_labels(frame)
        if (serial := serial_of(frame)) is None:
            if port == ASKED.interface:
                self.answer(port, frame)
            return
        way = Way(port, AUXILIARY.unpack(auxiliary)[5] & 0xFFF, frame[:6].hex(":"), labels)
        flight = self.flights.get(serial)
        if not flight or flight.has_arrived:
            raise Misrouted(f"packet {serial} came out twice or much too late, by {way}")
        flight.has_arrived = True
        probe = flight.probe
        fates = Judge(self.history, probe, flight.sent, seen).fates()
        if way not in fates:
            raise Misrouted(f"{probe} took {way}, and not one of {fates}")
        # A swap leaves the packet's TTL alone, and a pop followed by a push does not.
        hops = [0] if probe.tag == BRIDGE_TAG else [0, 1] if probe.label and labels else [1]
        if not any(is_intact(frame[14:], flight.packet, count) for count in hops):
            raise Misrouted(f"{probe} was damaged on {way}: {frame.hex()}")
        self.tally["arrived"] += 1
        self.tally["had one way only"] += len(fates) == 1

    def receive_until(self, deadline):
        while (left := deadline - time.monotonic()) > 0:
            if select.select([self.socket], [], [], left)[0]:
                self.receive()

    def await_all(self, flights):
        for flight in flights:
            while not flight.has_arrived:
                left = max(flight.sent + self.patience - time.monotonic(), 0)
                if not select.select([self.socket], [], [], left)[0]:
                    raise Lost(f"{flight.probe} never came out")
                self.receive()

    def run_round(self):
        """The sentinels are of so many flows that each queue has some, behind its probes."""
        start = time.monotonic()
        flights = [self.send(self.choose_any()) for _ in range(PROBES)]
        self.await_all([self.send(self.choose(UNTOUCHED)) for _ in range(SENTINELS)])
        # A sentinel can overtake the probes of its own burst, but not those of the last round.
        now = time.monotonic()
        for flight in self.earlier:
            if not flight.has_arrived:
                if LOST in Judge(self.history, flight.probe, flight.sent, now).fates():
                    self.tally["rightly dropped"] += 1
                else:
                    self.await_all([flight])
        self.earlier = flights
        self.receive_until(start + ROUND_SECONDS)
        self.forget(start - self.patience)

    def forget(self, before):
        while self.flights and self.flights[self.oldest].sent < before:
            del self.flights[self.oldest]
            self.oldest += 1
