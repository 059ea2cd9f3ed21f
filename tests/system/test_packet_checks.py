"""What a router checks in each packet, and what it changes."""

import pytest
from scapy.layers.inet import ICMP, IP, UDP, IPOption
from scapy.layers.l2 import Dot1Q, Ether

from rig.packets import (
    BROADCAST,
    TIME_EXCEEDED,
    arp_request,
    datagram,
    icmp_error,
    ip_bytes,
    number,
    only,
    padding,
    reactions,
    serial_of,
    udp,
)

FAR = "198.51.100.1"


@pytest.fixture
def links(lab):
    """With a default route, only a check can keep a packet from being forwarded."""
    a, b = lab.peers(2)
    lab.start(routes=[f"default via {b.address}"])
    return a, b


@pytest.mark.like_linux
def test_only_the_macs_the_ttl_and_the_checksum_change(lab, links):
    a, b = links

    for fields in (
        {},
        {"tos": 0xB9, "flags": "DF", "ttl": 255, "payload": bytes(1472)},
        {"flags": "MF", "frag": 100},
        {"proto": 253},
        {"options": [IPOption(b"\x9e\x04xx")]},
    ):
        packet = udp(a.address, FAR, **fields)
        frame = only(lab.exchange(a, packet), b)
        packet.ttl -= 1
        assert (frame.src, frame.dst) == (b.router_mac, b.mac)
        assert ip_bytes(frame) == bytes(packet)


@pytest.mark.like_linux
def test_every_checksum_is_updated_rightly(lab, links):
    a, _ = links
    source, destination = number("198.18.0.0"), number(FAR)

    def packets(ttl):
        return [datagram(i, source + i, destination, ttl=ttl) for i in range(65536)]

    assert [frame[14:50] for frame in lab.spray(a, packets(64))] == packets(63)


@pytest.mark.like_linux
def test_a_damaged_header_is_dropped(lab, links):
    a, b = links

    cases = {}
    for path, fields in (
        ("transit", {"dst": FAR}),
        ("expiring", {"dst": FAR, "ttl": 1}),
        ("local", {"dst": a.router_address}),
    ):
        for fault in (
            {"version": 6},
            {"version": 0},
            {"ihl": 4},
            {"ihl": 0},
            {"ihl": 15},
            {"len": 19},
            {"len": 0},
            {"len": 61},
            {"len": 65535},
            {"chksum": 0x1234},
        ):
            cases[f"{path} {fault}"] = IP(src=a.address, **fields, **fault) / ICMP() / bytes(32)
        cases[f"{path}, cut short"] = bytes(IP(src=a.address, **fields))[:19]
    assert reactions(lab, a, cases) == {}

    # Among good packets too, at every place of a burst.
    damaged = list(map(bytes, cases.values()))
    mixed = []
    for serial in range(200):
        mixed.append(datagram(serial, number(a.address), number(FAR)))
        mixed += [damaged[serial % len(damaged)]] * (serial % 3)
    sent = lab.exchange(a, *mixed)
    assert sent[a] == []
    assert [serial_of(frame.original) for frame in sent[b]] == list(range(200))


@pytest.mark.like_linux
def test_martians_are_dropped(lab, links):
    a, _ = links

    cases = {}
    for address in "0.0.0.0", "127.0.0.1", "127.255.255.254", "224.0.0.5", "255.255.255.255":
        cases[f"from {address}"] = udp(address, FAR)
        cases[f"to {address}"] = udp(a.address, address)
        cases[f"ping from {address}"] = IP(src=address, dst=a.router_address) / ICMP()
    del cases["ping from 0.0.0.0"]  # a host without an address may ask its own link
    assert reactions(lab, a, cases) == {}


@pytest.mark.like_linux
def test_only_frames_for_the_routers_mac_are_routed(lab, links):
    a, b = links
    packet = udp(a.address, FAR)
    dhcp = IP(src="0.0.0.0", dst="255.255.255.255") / UDP(sport=68, dport=67) / bytes(240)

    cases = {
        "another station": Ether(src=a.mac, dst=a.mac_of(9)) / packet,
        "the router's other port": Ether(src=a.mac, dst=b.router_mac) / packet,
        "first byte differs": Ether(src=a.mac, dst="06" + a.router_mac[2:]) / packet,
        "last byte differs": Ether(src=a.mac, dst=a.router_mac[:-2] + "81") / packet,
        "broadcast": Ether(src=a.mac, dst=BROADCAST) / packet,
        "multicast": Ether(src=a.mac, dst="01:00:5e:00:00:01") / packet,
        "ping by another MAC": (
            Ether(src=a.mac, dst=a.mac_of(9)) / IP(src=a.address, dst=a.router_address) / ICMP()
        ),
        "DHCP": Ether(src=a.mac, dst=BROADCAST) / dhcp,
        "another EtherType": Ether(src=a.mac, dst=a.router_mac, type=0x88B5) / packet,
        "an unknown VLAN": Ether(src=a.mac, dst=a.router_mac) / Dot1Q(vlan=7) / packet,
        "broadcast to the other subnet": udp(a.address, b.address_of(0xFFFF)),
    }
    assert reactions(lab, a, cases) == {}


@pytest.mark.like_linux
def test_padding_is_not_taken_for_payload(lab, links):
    a, b = links
    pad = b"\xee" * 17

    echo = IP(src=a.address, dst=a.router_address) / ICMP() / b"x"
    reply = only(lab.exchange(a, bytes(echo) + pad), a)
    assert ip_bytes(reply)[20:] == bytes(ICMP(type="echo-reply") / b"x")
    assert not any(padding(reply))

    expiring = udp(a.address, FAR, b"x", ttl=1)
    error = only(lab.exchange(a, bytes(expiring) + pad), a)
    assert icmp_error(error, expiring) == TIME_EXCEEDED
    assert b"\xee\xee\xee" not in error.original

    transit = only(lab.exchange(a, bytes(udp(a.address, FAR, b"x")) + pad), b)
    assert ip_bytes(transit) == bytes(udp(a.address, FAR, b"x", ttl=63))


@pytest.mark.like_linux
def test_short_frames_leak_no_old_buffer_contents(lab, links):
    a, b = links
    # More of these than a pool's cache holds leave their bytes in the buffers.
    filler = b"\xee" * 200
    lab.spray(a, [datagram(i, number(a.address), number(FAR)) + filler for i in range(5000)])
    for _ in range(20):
        lab.exchange(a, IP(src=a.address, dst=a.router_address) / ICMP() / filler)

    made = [
        only(lab.exchange(a, arp_request(a.mac, a.address, a.router_address)), a),
        only(lab.exchange(a, IP(src=a.address, dst=a.router_address) / ICMP()), a),
        only(lab.exchange(a, udp(a.address, FAR, b"", ttl=1)), a),
    ]
    a.send(udp(a.address, b.address_of(9)))
    made.append(b.receive_arp_request(b.address_of(9)))
    for frame in made:
        assert not any(padding(frame))
        assert b"\xee\xee\xee" not in frame.original
