"""Labelled traffic: with scapy, with Open vSwitch and through three routers, as tshark sees it."""

import re
import socket
from io import BytesIO
from ipaddress import ip_address

from scapy.contrib.mpls import MPLS
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether
from scapy.utils import PcapWriter

from rig.api import Api
from rig.families import IPV4, IPV6
from rig.hopctl import Hopctl
from rig.link import Cable
from rig.openvswitch import OpenVswitch, TaggedHost
from rig.packets import icmp_error, ip_bytes, only, udp
from rig.snooping import snooping, traced, tshark
from rig.taps import Tap
from rig.waiting import wait_for

FAR = {IPV4: "198.51.100.1", IPV6: "2001:db8:100::1"}


def labelled(peer, packet, *entries):
    """Entries are (label, TTL), the outermost first."""
    frame = Ether(src=peer.mac, dst=peer.router_mac, type=0x8847)
    for number, (label, ttl) in enumerate(entries, 1):
        frame /= MPLS(label=label, ttl=ttl, s=number == len(entries))
    return frame / bytes(packet)


def decoded(frames, *fields):
    file = BytesIO()
    PcapWriter(file, linktype=1, sync=True).write([frame.original for frame in frames])
    return tshark(file.getvalue(), *fields, options=["-oip.check_checksum:TRUE"])


def start(lab, *families, **settings):
    a, b = lab.peers(2, *families)
    a.config["mpls"] = True
    routes = [f"100 as 200 via inet {b.address}", f"101 via inet {b.address}", "102 dev lo"]
    routes += [f"{FAR[f]} encap mpls 300/301 via {b.address_of(2, f)}" for f in a.families]
    lab.start(routes=routes, **settings)
    return a, b


def test_tshark_reads_labels_ttls_and_extensions_as_intended(lab):
    a, b = start(lab, IPV4, IPV6)
    four, six = udp(a.address, FAR[IPV4], tos=0xB8), udp(a.address6, FAR[IPV6])
    frames = [labelled(a, p, (label, 9)) for p in (four, six) for label in (100, 101, 102)]
    sent = [only(lab.exchange(a, frame), b) for frame in [*frames, four]]

    fields = "mpls.label", "mpls.ttl", "mpls.exp", "mpls.bottom", "ip.ttl", "ipv6.hlim"
    assert decoded(sent, *fields, "ip.checksum.status", "_ws.malformed") == [
        ["200", "8", "0", "1", "64", "", "1", ""],
        ["", "", "", "", "8", "", "1", ""],
        ["300,301", "8,8", "5,5", "0,1", "8", "", "1", ""],
        ["200", "8", "0", "1", "", "64", "", ""],
        ["", "", "", "", "", "8", "", ""],
        ["300,301", "8,8", "0,0", "0,1", "", "8", "", ""],
        ["300,301", "63,63", "5,5", "0,1", "63", "", "1", ""],
    ]

    errors = [only(lab.exchange(a, labelled(a, p, (102, 1), (100, 7))), a) for p in (four, six)]
    fields = "icmp.type", "icmpv6.type", "icmp.mpls.label", "icmp.mpls.ttl", "icmp.mpls.s"
    sums = "icmp.checksum.status", "icmpv6.checksum.status", "icmp.ext.checksum.status"
    assert decoded(errors, *fields, *sums, "_ws.malformed") == [
        ["11", "", "102,100", "1,7", "0,1", "1", "", "1", ""],
        ["", "3", "102,100", "1,7", "0,1", "", "1", "1", ""],
    ]


def test_labels_are_accepted_only_while_the_interface_says_so(lab, cores):
    a, b = start(lab, cores=cores)
    hopctl, api = Hopctl(lab), Api.of(lab.router)
    packet = udp(a.address, FAR[IPV4], ttl=8)
    frame = labelled(a, packet, (101, 9))

    hopctl(f"interface set {a.name} mpls off")
    a.send(frame)
    wait_for(lambda: api.get("/v1/counters")["drops"].get("mpls_off") == 1, "the drop")

    hopctl(f"interface set {a.name} mpls on distribute on")
    assert api.get(f"/v1/interfaces/{a.name}")["mpls"] is True
    a.send(frame)
    assert ip_bytes(b.receive()) == bytes(packet)


def test_filters_see_packets_after_a_pop_and_before_a_push(lab):
    a, b = lab.peers(2)
    a.config |= {"mpls": True, "filter": {"in": "inward"}}
    b.config["filter"] = {"out": "outward"}
    lab.start(
        routes=[
            f"198.51.100.0/24 encap mpls 300 via {b.address}",
            "102 dev lo",
            f"101 via inet {b.address}",
        ],
        filters=[
            {"name": "inward", "rules": [{"action": "drop", "destination": "198.51.100.2/32"}]},
            {"name": "outward", "rules": [{"action": "reject", "destination": "198.51.100.3/32"}]},
        ],
    )
    packets = [udp(a.address, f"198.51.100.{host}") for host in (1, 2, 3)]

    sent = lab.exchange(a, *(labelled(a, packet, (102, 64)) for packet in packets))
    assert [(frame[MPLS].label, frame[IP].dst) for frame in sent[b]] == [(300, "198.51.100.1")]
    assert [icmp_error(frame, packets[2]) for frame in sent[a]] == [(3, 13)]

    def pop_without_lookup():
        return lab.exchange(a, *(labelled(a, packet, (101, 64)) for packet in packets))

    journeys, sent = traced(lab, "mpls count 3", pop_without_lookup)
    assert [frame[IP].dst for frame in sent[b]] == ["198.51.100.1", "198.51.100.2"]
    assert not sent[a]
    assert journeys[2]["steps"][-1]["reason"] == "filter_rejected"


def test_labels_come_and_go_on_a_bridge(lab):
    a, b = lab.peers(2)
    member = {"name": b.name, "device": b.config["device"]}
    b.config = {"name": "br0", "bridge": [b.name], "mpls": True} | {
        key: b.config[key] for key in ("mac", "addresses")
    }
    routes = [f"100 as 200 via inet {b.address}", f"101 via inet {a.address}"]
    lab.start(interfaces=[member], routes=[*routes, f"{FAR[IPV4]} encap mpls 300 via {b.address}"])
    packet = udp(b.address, FAR[IPV4], ttl=8)

    assert only(lab.exchange(b, labelled(b, packet, (100, 9))), b)[MPLS].label == 200
    assert ip_bytes(only(lab.exchange(b, labelled(b, packet, (101, 9))), a)) == bytes(packet)
    assert only(lab.exchange(a, udp(a.address, FAR[IPV4])), b)[MPLS].label == 300


def test_traces_and_captures_follow_the_labels(lab):
    a, b = start(lab)
    packet = udp(a.address, FAR[IPV4])
    frames = labelled(a, packet, (100, 9)), labelled(a, packet, (102, 9))

    (swapped, routed), _ = traced(lab, "mpls count 2", lambda: lab.exchange(a, *frames))
    assert swapped["packet"]["destination"] == FAR[IPV4]
    for journey, keys, labels in (swapped, [100], [200]), (routed, [102, None], [300, 301]):
        _, *routes, next_hop, sent = journey["steps"]
        assert [route.get("label") for route in routes] == keys
        assert next_hop == {"step": "next_hop", "via": b.address, "interface": b.name}
        assert sent["packet"]["labels"] == labels

    # The filter refuses it as it comes, under its label.
    with snooping(lab, f"capture host {FAR[IPV4]} count 1") as capture:
        lab.exchange(a, labelled(a, packet, (101, 9)))
        assert tshark(capture.finish(), "ip.ttl") == [["8"]]


def test_what_linux_sends_gets_its_labels_and_learns_their_mtu(lab):
    a, b = lab.peers(2)
    tap = Tap.on(b)
    lab.start(routes=[f"{FAR[IPV4]} encap mpls 300/301 via {b.address}"])
    wait_for(lambda: tap.addresses() and tap.has_carrier(), "the TAP")
    lab.switch.ip(f"route add {FAR[IPV4]} via {b.address} dev {tap.name} proto kernel")

    with lab.switch.socket(socket.AF_INET, socket.SOCK_DGRAM) as sender:
        sender.sendto(b"hello", (FAR[IPV4], 9))
        frame = b.receive_until(lambda frame: MPLS in frame)[-1]
        assert decoded([frame], "mpls.label", "mpls.ttl", "data") == [
            ["300,301", "64,64", b"hello".hex()]
        ]
        with tap.listen() as linux:  # as a Linux with such a route of its own sends it
            packet = udp(frame[IP].src, FAR[IPV4])
            own = tap.state()["address"]
            linux.send(bytes(Ether(src=own, dst=own) / MPLS(label=300, ttl=64) / packet))
        frame = b.receive_until(lambda frame: MPLS in frame)[-1]
        assert decoded([frame], "mpls.label") == [["300,301"]]
        assert bytes(frame[IP]).startswith(bytes(packet))
        sender.sendto(bytes(1500 - 28), (FAR[IPV4], 9))
    wait_for(lambda: "mtu 1492" in lab.switch.run("ip", "route", "get", FAR[IPV4]), "the MTU")
    assert not lab.settle()[a]


def test_with_open_vswitch_both_ways(lab):
    """Host ── hopd ══ Open vSwitch ── host. No IP crosses the middle link without labels."""
    (near,) = lab.hosts(1, IPV4, IPV6)
    core, ovs = lab.add(Cable, IPV4, IPV6), OpenVswitch(lab)
    far = TaggedHost(lab, core.number, (IPV4, IPV6))
    far.boot()
    lab.cleanup.callback(far.close)
    far.namespace.finish_checksums("eth0")
    core.config |= far.config | {"mpls": True}
    bridge = ovs.bridge("br0")
    ovs.vsctl(f"add-port {bridge} {core.name} -- add-port {bridge} {far.veth}")
    flows = ["priority=0,actions=normal", "priority=9,icmp6,nw_ttl=255,actions=normal"]
    for kind, number, label in ("ip", "0x0800", 4), ("ipv6", "0x86dd", 6):
        flows += [
            f"priority=5,in_port={core.name},{kind},actions=drop",
            f"priority=5,in_port={core.name},mpls,mpls_label=20{label},mpls_bos=1,mpls_ttl=63,"
            f"actions=pop_mpls:{number},output:{far.veth}",
            f"priority=5,in_port={far.veth},{kind},actions=push_mpls:0x8847,"
            f"set_field:10{label}->mpls_label,output:{core.name}",
        ]
    for flow in flows:
        ovs.run(f"ovs-ofctl -O OpenFlow13 add-flow {bridge} {flow}")
    lab.start(
        routes=[
            f"{far.address} encap mpls 204 via {far.address} dev {core.name} onlink",
            f"{far.address6} encap mpls 206 via {far.link_local} dev {core.name}",
            f"104 via inet {near.address}",
            "106 dev lo",
        ]
    )

    for host, other in (near, far), (far, near):
        for address in other.address, other.address6:
            assert " ttl=63 " in host.ping(address)


def chain_config(number):
    """Of router 1, 2 or 3. Link N is 10.N.0.0/24 and 2001:db8:N::/64, with its left end at 1."""

    def interface(link, end):
        addresses = [f"10.{link}.0.{end}/24", f"2001:db8:{link}::{end}/64"]
        is_core = link in (1, 2)
        return {"name": f"link{link}", "device": "", "addresses": addresses, "mpls": is_core}

    def push(far_link, label, link, end):
        return [
            f"10.{far_link}.0.0/24 encap mpls {label} via 10.{link}.0.{end}",
            f"2001:db8:{far_link}::/64 encap mpls {label} via 2001:db8:{link}::{end}",
        ]

    # The middle one has no IP route beyond its links. It swaps one way, and pops the other.
    routes = {
        1: push(3, 100, 1, 2),
        2: ["100 as 101 via inet 10.2.0.2", "200 via inet 10.1.0.1"],
        3: ["101 dev lo", *push(0, 200, 2, 1)],
    }
    return {
        "interfaces": [interface(number - 1, 2), interface(number, 1)],
        "routes": routes[number],
    }


def test_three_routers_in_a_row(site):
    left, right = (
        site.linux(
            f"default via 10.{link}.0.{3 - end}",
            f"default via 2001:db8:{link}::{3 - end}",
            **{f"link{link}": [f"10.{link}.0.{end}/24", f"2001:db8:{link}::{end}/64"]},
        )
        for link, end in ((0, 1), (3, 2))
    )
    routers = [site.router(chain_config(number)) for number in (1, 2, 3)]
    for router in routers:
        router.wait_until_ready()

    def hops(host, address):
        host.ping(address)
        text = host.namespace.run("traceroute", "-n", "-e", "-q1", "-N1", "-w10", "-m5", address)
        found = re.findall(r"^ \d+  (\S+)(?: <MPLS:L=(\d+),E=0,S=1,T=1>)?", text, re.MULTILINE)
        return [(ip_address(hop), label) for hop, label in found]

    for at, full_size in ("10.{}.0.{}".format, "-s1472"), ("2001:db8:{}::{}".format, "-s1452"):
        there = [(at(0, 2), ""), (at(1, 2), "100"), (at(2, 2), "101"), (at(3, 2), "")]
        back = [(at(3, 1), ""), (at(2, 1), "200"), (at(1, 1), ""), (at(0, 1), "")]
        for host, due in (left, there), (right, back):
            assert hops(host, due[-1][0]) == [(ip_address(a), label) for a, label in due]
        ping = left.namespace.attempt("ping", "-n", "-c1", "-w10", "-Mdo", full_size, at(3, 2))
        assert re.search(r"mtu ?= ?1496", ping.stdout), ping.stdout
