"""hopd and nftables get the same rules and the same captured packets, and must count alike."""

import json
import random
import socket
from ipaddress import ip_address, ip_network

import pytest
from scapy.utils import RawPcapReader

from differential import wire
from rig.api import start
from rig.families import IPV4, IPV6
from rig.namespace import Namespace
from rig.paths import shared_data
from rig.waiting import wait_for

RULES, WINDOW = 60, 200
ETHERTYPES = {4: b"\x08\x00", 6: b"\x86\xdd"}
FLAGS = ["fin", "syn", "rst", "psh", "ack"]


def routable(address):
    """No filter sees what the router would not forward anyway."""
    address = ip_address(address.packed)
    is_special = address.is_multicast or address.is_link_local or address.is_loopback
    if is_special or address.is_unspecified or address.packed[0] in (0, 255):
        return (b"\x64" if address.version == 4 else b"\x3f\xff") + address.packed[
            1 if address.version == 4 else 2 :
        ]
    return address.packed


def captured_packets():
    for path in sorted(shared_data("captures").glob("*.pcap*")):
        with RawPcapReader(str(path)) as reader:
            packets = [wire.Packet.in_frame(wire.untagged(frame)) for frame, _ in reader]
        for packet in packets:
            if packet and len(packet.data) <= 1500:
                addresses = routable(packet.source) + routable(packet.destination)
                data = wire.patched(packet.data, 12 if packet.version == 4 else 8, addresses)
                data = wire.patched(data, 8 if packet.version == 4 else 7, b"\x40")
                yield wire.Packet(wire.with_header_checksum(data) if packet.version == 4 else data)


def rule_near(packet, rng):
    """A rule that fits the packet or just misses it: hopd's keys, and nftables' IP and the rest."""
    ip, rule, outer, inner = "ip" if packet.version == 4 else "ip6", {}, [], []
    for key, word in ("source", "saddr"), ("destination", "daddr"):
        address = getattr(packet, key)
        if key == "source" or rng.random() < 0.6:
            length = address.max_prefixlen - rng.choice([0, 0, 1, 3, 8, 20])
            rule[key] = str(ip_network((address, length), strict=False))
            outer.append(f"{ip} {word} {rule[key]}")
    if rng.random() < 0.2:
        rule["dscp"] = rng.choice([0, 48])
        outer.append(f"{ip} dscp {rule['dscp']}")
    rule["protocol"] = packet.protocol
    outer.append(f"meta l4proto {packet.protocol}")
    if packet.fragment[0]:
        rule["fragment"] = "later"
        outer.append("ip frag-off & 0x1fff != 0")
    elif packet.protocol in (1, 58):
        rule["icmp_type"] = packet.message[0]
        inner.append(f"@th,0,8 {packet.message[0]}")
    elif packet.protocol in (6, 17):
        key, word, at = rng.choice([("source_port", "sport", 0), ("destination_port", "dport", 2)])
        low = max(0, int.from_bytes(packet.message[at : at + 2]) + rng.choice([-9, 0, 0, 1]))
        rule[key] = f"{low}-{min(65535, low + rng.choice([1, 8, 9]))}"
        inner.append(f"th {word} {rule[key]}")
    if packet.protocol == 6 and rng.random() < 0.7:
        one, other = rng.sample(FLAGS, 2)
        rule["tcp_flags"] = f"{one} !{other}"
        inner.append(f"tcp flags & ({one} | {other}) == {one}")
    return rule | {"action": rng.choice(["accept", "drop"])}, " ".join(outer), " ".join(inner)


def script_of(rules):
    lines = []
    for number, (rule, outer, inner) in enumerate(rules):
        end = f"counter name c{number} {rule['action']}"
        lines.append(f"{outer} {inner} {end}")
        # As docs/filters.md says. Without its tracking, nftables has to be told.
        if inner and rule["action"] == "accept":
            lines.append(f"{outer} ip frag-off & 0x1fff != 0 {end}" * outer.startswith("ip "))
    counters = [f"counter c{number} {{}}" for number in range(len(rules) + 1)]
    hook = "chain judge { type filter hook ingress device judged priority 0;"
    default = f"counter name c{len(rules)} drop"
    return "\n".join(["table netdev oracle {", *counters, hook, *lines, default, "}", "}", ""])


def counted_by_nftables(lab, rules, frames):
    linux = Namespace()
    lab.cleanup.callback(linux.close)
    linux.ip("link add feed type veth peer name judged", "link set feed up", "link set judged up")
    linux.wait_until_up("feed", "judged")
    linux.run("nft", "-f", "-", input=script_of(rules))
    with linux.socket(socket.AF_PACKET, socket.SOCK_RAW) as feed:
        feed.bind(("feed", 0))
        for frame in frames:
            feed.send(frame)

    def all_counted():
        items = json.loads(linux.run("nft", "-j", "list", "counters"))["nftables"]
        found = {item["counter"]["name"]: item["counter"] for item in items if "counter" in item}
        counts = [(found[f"c{n}"]["packets"], found[f"c{n}"]["bytes"]) for n in range(len(found))]
        return sum(packets for packets, _ in counts) == len(frames) and counts

    return wait_for(all_counted, "nftables' counters")


@pytest.mark.parametrize("seed", [1, *(pytest.param(n, marks=pytest.mark.slow) for n in (2, 3, 4))])
def test_counts_what_nftables_counts(lab, seed):
    rng, packets = random.Random(seed), list(captured_packets())
    kinds = {}
    for packet in packets:
        kinds.setdefault((packet.version, packet.protocol, packet.fragment[0] > 0), []).append(
            packet
        )
    models = [rng.choice(rng.choice([packets, *kinds.values()])) for _ in range(RULES)]
    rules = [rule_near(packet, rng) for packet in models]
    (a,) = lab.peers(1, IPV4, IPV6)
    edge = {"name": "edge", "rules": [rule for rule, _, _ in rules], "default": "drop"}
    api = start(lab, filters=[edge], routes=["blackhole default", "blackhole ::/0"])
    macs = wire.mac_bytes(a.router_mac) + wire.mac_bytes(a.mac)
    frames = [macs + ETHERTYPES[packet.version] + packet.data for packet in packets]
    expected = counted_by_nftables(lab, rules, frames)

    api.call("PATCH", f"/v1/interfaces/{a.name}", {"filter": {"in": "edge"}})

    def counted():
        state = api.get("/v1/filters/edge")["state"]
        return [(count["packets"], count["bytes"]) for count in [*state["rules"], state["default"]]]

    for first in range(0, len(frames), WINDOW):
        for frame in frames[first : first + WINDOW]:
            a.socket.send(frame)
        due = min(first + WINDOW, len(frames))
        wait_for(lambda due=due: sum(n for n, _ in counted()) == due, "hopd's counters")

    assert counted() == expected
    assert len(frames) > 1000
    assert sum(packets > 0 for packets, _ in expected) > RULES // 4
    actions = [rule["action"] for rule in edge["rules"]] + ["drop"]
    dropped = sum(n for (n, _), action in zip(expected, actions, strict=True) if action == "drop")
    assert api.get("/v1/counters")["drops"]["filtered"] == dropped
