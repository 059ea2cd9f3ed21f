"""ARP, and what becomes of packets while it runs."""

import time

import pytest
from scapy.layers.inet import ICMP, IP
from scapy.layers.l2 import ARP, Ether

from rig.packets import (
    BROADCAST,
    HOST_UNREACHABLE,
    arp_reply,
    arp_request,
    datagram,
    destination_mac,
    icmp_error,
    number,
    only,
    reactions,
    serial_of,
    udp,
)

STATION = 50  # one that the config does not name


def without_requests(frames_by_peer):
    """Leaves out ARP requests, which are repeated by the clock."""
    return {
        peer: [frame for frame in frames if not (ARP in frame and frame[ARP].op == 1)]
        for peer, frames in frames_by_peer.items()
    }


def resolve(lab, sender, link, address, mac):
    """Makes the router ask for an address, answers, and returns its request."""
    sender.send(udp(sender.address, address))
    request = link.receive_arp_request(address)
    frame = only(without_requests(lab.exchange(link, arp_reply(request, mac))), link)
    assert (frame.dst, frame[IP].dst) == (mac, address)
    return request


def test_announces_its_addresses_at_start(lab):
    a, b = lab.peers(2)
    b.config["addresses"].append("192.0.2.1/24")
    announced = lab.start()

    for peer, addresses in (a, {a.router_address}), (b, {b.router_address, "192.0.2.1"}):
        assert {frame[ARP].psrc for frame in announced[peer]} == addresses
        for frame in announced[peer]:
            assert (frame.src, frame.dst) == (peer.router_mac, BROADCAST)
            assert (frame[ARP].hwsrc, frame[ARP].pdst) == (peer.router_mac, frame[ARP].psrc)


@pytest.mark.like_linux
def test_answers_for_its_address(lab):
    (a,) = lab.peers(1)
    lab.start()
    mac = a.mac_of(STATION)

    # A host that tests whether an address is free asks from 0.0.0.0 (RFC 5227).
    for address in a.address_of(STATION), "0.0.0.0":
        reply = only(lab.exchange(a, arp_request(mac, address, a.router_address)), a)
        assert (reply.src, reply.dst, reply[ARP].op) == (a.router_mac, mac, 2)
        assert (reply[ARP].hwsrc, reply[ARP].psrc) == (a.router_mac, a.router_address)
        assert (reply[ARP].hwdst, reply[ARP].pdst) == (mac, address)


@pytest.mark.like_linux
def test_answers_nothing_else(lab):
    a, b = lab.peers(2)
    lab.start()

    def request(**fields):
        frame = arp_request(a.mac, a.address, a.router_address)
        frame = Ether(bytes(frame))
        for name, value in fields.items():
            setattr(frame[ARP], name, value)
        return frame

    cases = {
        "for another station": request(pdst=a.address_of(STATION)),
        "for a station of another link": request(pdst=b.address),
        "a reply": request(op=2),
        "an unknown operation": request(op=9),
        "a wrong hardware length": request(hwlen=8),
        "cut short": Ether(src=a.mac, dst=BROADCAST, type="ARP") / bytes(request()[ARP])[:20],
    }
    assert reactions(lab, a, cases) == {}


@pytest.mark.like_linux
@pytest.mark.parametrize("through_gateway", [False, True], ids=["host", "gateway"])
def test_packets_wait_for_the_answer_and_leave_in_order(lab, through_gateway):
    a, b = lab.peers(2)
    neighbor, mac = b.address_of(STATION), b.mac_of(STATION)
    destination = "198.51.100.1" if through_gateway else neighbor
    lab.start(routes=[f"198.51.100.0/24 via {neighbor}"])

    a.send(*(datagram(i, number(a.address), number(destination)) for i in range(8)))
    request = b.receive_arp_request(neighbor)
    assert without_requests(lab.settle(first=a)) == {a: [], b: []}
    assert (request.src, request.dst, request[ARP].op) == (b.router_mac, BROADCAST, 1)
    assert (request[ARP].psrc, request[ARP].pdst) == (b.router_address, neighbor)

    released = without_requests(lab.exchange(b, arp_reply(request, mac)))[b]
    assert [serial_of(frame.original) for frame in released] == list(range(8))
    assert {(frame.src, frame.dst, frame.ttl) for frame in released} == {(b.router_mac, mac, 63)}


@pytest.mark.like_linux
def test_the_waiting_queue_is_bounded(lab):
    a, b = lab.peers(2)
    lab.start()
    neighbor, count = b.address_of(STATION), 1000

    # From many sources, so that the queue sets the limit and not the policer.
    packets = [datagram(i, number(a.address) + i, number(neighbor)) for i in range(count)]
    a.send(packets[0])
    requests = [b.receive_arp_request(neighbor)]
    for start in range(1, count, 100):
        requests += lab.exchange(a, *packets[start : start + 100])[b]
    assert len(requests) <= 3

    released = without_requests(lab.exchange(b, arp_reply(requests[0], b.mac_of(STATION))))[b]
    serials = [serial_of(frame.original) for frame in released]
    assert 0 < len(serials) < count / 2
    assert serials == sorted(serials)


@pytest.mark.like_linux
def test_an_unanswered_request_ends_in_host_unreachable(lab):
    a, b = lab.peers(2)
    lab.start()
    packet = udp(a.address, b.address_of(STATION))

    started = time.monotonic()
    a.send(packet)
    assert icmp_error(a.receive(), packet) == HOST_UNREACHABLE
    assert 2.5 < time.monotonic() - started < 6
    requests = lab.settle()[b]
    assert [request[ARP].pdst for request in requests] == [packet.dst] * 3

    # The packet is gone, so a late answer releases nothing.
    assert reactions(lab, b, {"late answer": arp_reply(requests[0], b.mac_of(STATION))}) == {}


def test_a_scan_evicts_no_neighbor_in_use(lab):
    a, b = lab.peers(2)
    lab.start()
    neighbor, mac = b.address_of(STATION), b.mac_of(STATION)
    resolve(lab, a, b, neighbor, mac)

    scanner, subnet, user = number("198.18.0.0"), number(b.address_of(0)), number(a.address)
    in_use = [datagram(0, user, number(neighbor))]
    for start in range(256, 65536, 256):
        a.send(*(datagram(1, scanner + i, subnet + i) for i in range(start, start + 255)))
        assert destination_mac(lab.spray(a, in_use)[0]) == mac


@pytest.mark.like_linux
@pytest.mark.parametrize("operation", ["who-has", "is-at"])
def test_follows_an_announced_mac_but_keeps_a_static_one(lab, operation):
    a, b = lab.peers(2)
    gateway, new_mac = b.address_of(STATION), b.mac_of(STATION + 1)
    lab.start(routes=[f"198.51.100.0/24 via {gateway}"])
    resolve(lab, a, b, gateway, b.mac_of(STATION))

    def mac_used_for(address):
        return only(without_requests(lab.exchange(a, udp(a.address, address))), b).dst

    for address in gateway, b.address:
        announcement = ARP(op=operation, hwsrc=new_mac, hwdst=new_mac, psrc=address, pdst=address)
        lab.exchange(b, Ether(src=new_mac, dst=BROADCAST) / announcement)
    assert mac_used_for(gateway) == new_mac
    assert mac_used_for("198.51.100.1") == new_mac
    assert mac_used_for(b.address) == b.mac


@pytest.mark.like_linux
def test_works_on_a_31(lab):
    a, b = lab.peers(2)
    # The far end has the last address of one subnet, and the first of the other.
    pairs = {"192.0.2.0": "192.0.2.1", "192.0.2.255": "192.0.2.254"}
    b.config["addresses"] += [f"{own}/31" for own in pairs]
    lab.start()
    mac = b.mac_of(STATION)

    for own, other in pairs.items():
        assert resolve(lab, a, b, other, mac)[ARP].psrc == own
        assert only(lab.exchange(b, arp_request(mac, other, own)), b)[ARP].psrc == own
        reply = only(lab.exchange(b, IP(src=other, dst=own) / ICMP()), b)
        assert (reply[IP].src, reply[IP].dst, reply[ICMP].type) == (own, other, 0)


@pytest.mark.like_linux
def test_asks_from_its_address_in_the_targets_subnet(lab):
    a, b = lab.peers(2)
    b.config["addresses"] += ["192.0.2.1/24", "198.51.100.1/24"]
    lab.start()

    for target, sender in (
        ("198.51.100.9", "198.51.100.1"),
        ("192.0.2.9", "192.0.2.1"),
        (b.address_of(STATION), b.router_address),
    ):
        assert resolve(lab, a, b, target, b.mac_of(STATION))[ARP].psrc == sender
