"""The ICMP that hopd sends, and that it must not."""

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import Ether
from scapy.utils import checksum

from rig.packets import (
    BROADCAST,
    HOST_UNREACHABLE,
    NET_UNREACHABLE,
    PORT_UNREACHABLE,
    PROHIBITED,
    TIME_EXCEEDED,
    datagram,
    header_is_intact,
    icmp_error,
    ip_bytes,
    number,
    only,
    reactions,
    udp,
)

UNROUTED = "203.0.113.9"


@pytest.mark.like_linux
def test_echo(lab):
    a, b = lab.peers(2)
    lab.start()

    for address, size, ttl in (
        (a.router_address, 0, 64),
        (a.router_address, 1, 1),
        (b.router_address, 57, 1),
        (a.router_address, 1472, 255),
    ):
        payload = bytes(i % 251 for i in range(size))
        request = IP(src=a.address, dst=address, ttl=ttl) / ICMP(id=7, seq=size) / payload
        reply = only(lab.exchange(a, request), a)
        assert (reply.src, reply.dst) == (a.router_mac, a.mac)
        assert (reply[IP].src, reply[IP].dst) == (address, a.address)
        assert reply[IP].ttl >= 64
        assert header_is_intact(reply)
        assert ip_bytes(reply)[20:] == bytes(ICMP(type="echo-reply", id=7, seq=size) / payload)


@pytest.mark.like_linux
def test_a_damaged_echo_request_is_not_answered(lab):
    (a,) = lab.peers(1)
    lab.start()
    header = IP(src=a.address, dst=a.router_address, proto="icmp")

    stump = b"\x08\x00" + checksum(b"\x08\x00").to_bytes(2)
    cases = {"wrong checksum": header / ICMP(chksum=1), "cut short": header / stump}
    assert reactions(lab, a, cases) == {}


@pytest.mark.like_linux
def test_time_exceeded(lab):
    a, b = lab.peers(2)
    lab.start()

    for ttl, payload in (1, b"odd"), (0, b""), (1, bytes(1400)):
        packet = udp(a.address, b.address, payload, ttl=ttl)
        error = only(lab.exchange(a, packet), a)
        assert icmp_error(error, packet) == TIME_EXCEEDED
        assert error[IP].src == a.router_address
    assert only(lab.exchange(a, udp(a.address, b.address, ttl=2)), b)[IP].ttl == 1


@pytest.mark.like_linux
def test_unreachable_destinations(lab):
    (a,) = lab.peers(1)
    lab.start(routes=["unreachable 192.0.2.0/25", "prohibit 192.0.2.128/25"])

    for destination, expected in (
        (UNROUTED, NET_UNREACHABLE),
        ("192.0.2.1", HOST_UNREACHABLE),
        ("192.0.2.129", PROHIBITED),
        (a.router_address, PORT_UNREACHABLE),
    ):
        packet = udp(a.address, destination)
        assert icmp_error(only(lab.exchange(a, packet), a), packet) == expected


@pytest.mark.like_linux
def test_a_blackhole_is_silent(lab):
    a, b = lab.peers(2)
    lab.start(routes=["blackhole 192.0.2.0/24", f"default via {b.address}"])

    cases = {f"TTL {ttl}": udp(a.address, "192.0.2.1", ttl=ttl) for ttl in (64, 1)}
    assert reactions(lab, a, cases) == {}


@pytest.mark.like_linux
def test_errors_follow_the_routes_to_a_distant_source(lab):
    a, b = lab.peers(2)
    lab.start(routes=[f"198.51.100.0/24 via {b.address}"])

    packet = udp("198.51.100.7", a.address, ttl=1)
    error = only(lab.exchange(a, packet), b)
    assert icmp_error(error, packet) == TIME_EXCEEDED
    assert error.dst == b.mac


@pytest.mark.like_linux
def test_no_error_about_errors_later_fragments_or_group_addresses(lab):
    a, b = lab.peers(2)
    lab.start()
    quote = bytes(udp(b.address, a.address))

    cases = {}
    for fault, fields in (
        ("expired", {"dst": b.address, "ttl": 1}),
        ("unrouted", {"dst": UNROUTED}),
    ):
        header = IP(src=a.address, **fields)
        for kind in 3, 4, 5, 11, 12:
            cases[f"{fault} ICMP type {kind}"] = header / ICMP(type=kind) / quote
        cases[f"{fault} later fragment"] = IP(src=a.address, frag=8, proto="udp", **fields) / quote
        cases[f"{fault} link broadcast"] = Ether(src=a.mac, dst=BROADCAST) / header / ICMP()
    for destination in "255.255.255.255", a.address_of(0xFFFF), "224.0.0.1", "239.1.2.3":
        for ttl in 1, 64:
            cases[f"to {destination}, TTL {ttl}"] = udp(a.address, destination, ttl=ttl)
    cases["from the subnet's broadcast address"] = udp(a.address_of(0xFFFF), b.address, ttl=1)
    assert reactions(lab, a, cases) == {}

    # A first fragment and an ICMP query do get their errors.
    for packet in (
        udp(a.address, b.address, bytes(8), ttl=1, flags="MF"),
        IP(src=a.address, dst=b.address, ttl=1) / ICMP() / b"query",
    ):
        assert icmp_error(only(lab.exchange(a, packet), a), packet) == TIME_EXCEEDED


@pytest.mark.parametrize("flood", ["echo", "expiry"])
def test_a_flood_leaves_a_traceroute_from_elsewhere_answered(lab, flood):
    a, b, c = lab.peers(3)
    lab.start()
    noise = {
        "echo": bytes(IP(src=a.address, dst=a.router_address) / ICMP()),
        "expiry": datagram(0, number(a.address), number(c.address), ttl=1),
    }[flood]
    transit = [datagram(0, number(a.address), number(c.address))]

    for hop in range(40):
        probe = udp(b.address, c.address, ttl=1, id=hop)
        probe_bytes = bytes(probe)
        a.send(*[noise] * 400)
        b.send(probe_bytes)
        a.send(*[noise] * 400)
        assert icmp_error(b.receive(), probe) == TIME_EXCEEDED
        lab.spray(a, transit)  # also keeps the flood from overflowing the tap
