"""Filters in a running hopd. tests/unit/core/test_filter_rules.c has the matching itself."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from scapy.layers.inet import IP, TCP, UDP, IPOption_NOP, fragment
from scapy.layers.inet6 import IPv6, IPv6ExtHdrDestOpt, IPv6ExtHdrFragment, IPv6ExtHdrHopByHop
from scapy.layers.ipsec import AH
from scapy.layers.l2 import Dot1Q, Ether

from rig.api import crash_and_resume, start, under_traffic
from rig.families import IPV4, IPV6
from rig.hopctl import Hopctl
from rig.packets import datagram, icmp_error, number, only, reactions, summarize, udp
from rig.paths import HOPD
from rig.snooping import traced

ICMP_ACCEPTED = {"action": "accept", "protocol": ["icmp", "icmpv6"]}  # the lab's own pings
NO_SSH = {"action": "drop", "protocol": ["tcp", "udp"], "destination_port": 22}


def filtered(lab, link, direction, *rules, default="accept", **settings):
    link.config["filter"] = {direction: "edge"}
    return start(lab, filters=[{"name": "edge", "rules": rules, "default": default}], **settings)


def packets_by_rule(api):
    return [count["packets"] for count in api.get("/v1/filters/edge")["state"]["rules"]]


def to_port(a, b, family, port, **fields):
    return family.header(a.address, b.address, **fields) / UDP(sport=40000, dport=port)


@pytest.mark.parametrize("direction", ["in", "out"])
def test_accepts_drops_and_rejects(lab, family, direction):
    a, b = lab.peers(2, family)
    rejects = {"action": "reject", "protocol": "udp", "destination_port": "23-25"}
    api = filtered(lab, a if direction == "in" else b, direction, NO_SSH, rejects)

    only(lab.exchange(a, to_port(a, b, family, 21)), b)
    assert reactions(lab, a, {"ssh": to_port(a, b, family, 22)}) == {}
    only(lab.exchange(b, to_port(b, a, family, 22)), a)
    rejected = to_port(a, b, family, 25)
    answer = only(lab.exchange(a, rejected), a)
    if family is IPV6 and direction == "out":
        rejected.hlim = answer.original[14 + 48 + 7]  # it may have been lowered already
    assert icmp_error(answer, rejected) == ((3, 13) if family is IPV4 else (1, 1))

    count = {"packets": 1, "bytes": len(rejected), "over_rate": 0}
    assert api.get("/v1/filters/edge")["state"]["rules"] == [count, count]
    assert 'hopd_filter_packets_total{filter="edge",rule="2",action="reject"} 1' in api.get(
        "/metrics"
    )
    (journey,), _ = traced(lab, "count 1 udp", lambda: a.send(rejected))
    ruling = {"direction": direction, "filter": "edge", "rule": "2", "action": "reject"}
    assert {"step": "filter"} | ruling in journey["steps"]


def test_nothing_carries_a_packet_past_a_port_rule(lab):
    a, b = lab.peers(2, IPV4, IPV6)
    api = filtered(lab, a, "in", NO_SSH)
    v4 = IP(src=a.address_of(2, IPV4), dst=b.address_of(2, IPV4))
    v6 = IPv6(src=a.address_of(2, IPV6), dst=b.address_of(2, IPV6))
    ssh, web = TCP(dport=22) / bytes(100), TCP(dport=80) / bytes(100)
    first, options, ah = IPv6ExtHdrFragment(m=1), IPv6ExtHdrDestOpt(), AH(nh=6, payloadlen=1)
    padded = IP(src=v4.src, dst=v4.dst, options=[IPOption_NOP()] * 8)
    ways = {
        "IPv4 options": padded,
        "first fragment": IP(src=v4.src, dst=v4.dst, flags="MF"),
        "IPv4 AH": v4 / ah,
        "extensions": v6 / IPv6ExtHdrHopByHop() / options,
        "IPv6 AH": v6 / ah,
        "first IPv6 fragment": v6 / first / options,
        "atomic fragment": v6 / IPv6ExtHdrFragment(),
    }
    assert reactions(lab, a, {name: way / ssh for name, way in ways.items()}) == {}
    assert reactions(lab, a, {name: way / web for name, way in ways.items()}).keys() == ways.keys()
    assert packets_by_rule(api) == [len(ways)]

    def chain(count):
        return options if count == 1 else options / chain(count - 1)

    evasions = {
        "tiny first fragment": fragment(v4 / web, 8)[0],
        "over the flags": fragment(v4 / web, 8)[1],
        "behind AH": IP(src=v4.src, dst=v4.dst, proto=51, frag=3) / bytes(8),
        "cut header": IP(src=v4.src, dst=v4.dst, proto=6) / bytes(12),
        "ports in the next fragment": v6 / first / IPv6ExtHdrDestOpt(nh=6),
        "over the flags, as UDP": v6 / IPv6ExtHdrFragment(offset=1, nh=17) / bytes(8),
        "ports beyond the guard": v6 / first / chain(7) / web,
        "fragment in a fragment": v6 / first / IPv6ExtHdrFragment() / web,
        "endless chain": v6 / chain(20) / web,
        "cut chain": v6 / IPv6ExtHdrDestOpt(len=9, autopad=0, nh=6) / bytes(20),
    }
    assert reactions(lab, a, evasions) == {}
    assert api.get("/v1/counters")["drops"]["filter_evasion"] == len(evasions)


def test_the_later_fragments_of_an_accepted_datagram_pass(lab):
    a, b = lab.peers(2)
    dns = {"action": "accept", "protocol": "udp", "destination_port": 53}
    filtered(lab, a, "in", ICMP_ACCEPTED, NO_SSH, dns, default="drop")

    def offsets_passed(port):
        parts = fragment(to_port(a, b, IPV4, port) / bytes(2000), 800)
        return [frame.frag * 8 for frame in lab.exchange(a, *parts)[b]]

    assert offsets_passed(53) == [0, 800, 1600]
    assert offsets_passed(22) == [800, 1600]


def test_each_vlan_has_its_own(lab):
    a, b = lab.peers(2)
    vlans = [{"name": f"v{n}", "parent": a.name, "vlan": n} for n in (10, 20)]
    vlans[0]["filter"] = {"in": "edge"}
    start(lab, interfaces=vlans, filters=[{"name": "edge", "rules": [NO_SSH]}])
    ethernet, ssh = Ether(src=a.mac, dst=a.router_mac), to_port(a, b, IPV4, 22)
    cases = {n: ethernet / Dot1Q(vlan=n) / ssh for n in (10, 20)} | {"untagged": ssh}
    assert reactions(lab, a, cases).keys() == {20, "untagged"}


def test_a_rate_limit_holds(lab):
    a, b = lab.peers(2)
    limit = {"action": "rate-limit", "protocol": "udp", "rate": "2pps", "burst": 20}
    api = filtered(lab, a, "in", limit)
    flood = [datagram(n, number(a.address), number(b.address)) for n in range(200)]
    began = time.monotonic()
    passed = len(lab.exchange(a, *flood)[b])
    assert 20 <= passed <= 21 + 2 * (time.monotonic() - began)
    assert api.get("/v1/filters/edge")["state"]["rules"][0]["over_rate"] == 200 - passed


def test_no_packet_sees_half_of_a_change_and_none_goes_uncounted(lab, cores):
    a, b = lab.peers(2)
    addresses = [f"198.51.100.{n}" for n in range(100)]
    counting = {"action": "accept", "destination": "198.51.100.0/28"}
    # Each set lets all pass. Either's classes or rule numbers with the other's would not.
    hosts = [{"action": "accept", "destination": address} for address in addresses[16:]]
    others = [{"action": "drop", "destination": f"198.51.99.{n}"} for n in range(100)]
    sets = [[ICMP_ACCEPTED, counting, *hosts, *others], [*others, *hosts, ICMP_ACCEPTED, counting]]
    route = f"198.51.100.0/24 via {b.address}"
    api = filtered(lab, a, "in", *sets[0], default="drop", cores=cores, routes=[route])

    def swap():
        for n in range(1, 11):
            api.call("PATCH", "/v1/filters/edge", {"rules": sets[n % 2]})

    _, rounds = under_traffic(lab, a, addresses, swap)
    assert packets_by_rule(api)[1:] == [16 * len(rounds), *[len(rounds)] * 84, *[0] * 100]


@pytest.mark.parametrize("name", ["v1", "br0"])
def test_no_frame_enters_a_vrf_without_the_filter_that_goes_with_it(lab, name):
    a, b = lab.peers(2)
    closed = [{"vrf": "blue", "filter": None}, {"vrf": None, "filter": {"in": "edge"}}]
    # The others make a change take longer.
    vlans = [{"name": f"v{n}", "parent": a.name, "vlan": n} for n in range(1, 300)]
    if name == "br0":
        vlans.insert(0, {"name": name, "bridge": ["v1"], "mac": "02:00:00:00:0b:01"})
    vlans[0]["vrf"] = "blue"
    filters = [{"name": "edge", "default": "drop"}]
    settings = {"vrfs": [{"name": "blue"}], "routes": ["blackhole default vrf blue"]}
    api = start(lab, interfaces=vlans, filters=filters, **settings)
    ethernet = Ether(src=a.mac, dst=vlans[0].get("mac", a.router_mac))
    data = bytes(ethernet / Dot1Q(vlan=1) / udp(a.address, b.address))

    def move():
        for n in range(1, 22):
            api.patch(f"/v1/interfaces/{name}", closed[n % 2])

    with ThreadPoolExecutor(1) as pool:
        moving = pool.submit(move)
        while not moving.done():
            for _ in range(200):
                a.socket.send(data)
            assert summarize(lab.settle(first=a)) == {}
    moving.result()
    assert summarize(lab.exchange(a, Ether(data))) == {}
    assert api.get("/v1/counters")["drops"]["filtered"] > 0


def test_a_port_whose_screens_are_taken_off_can_join_a_bridge(lab):
    a, _ = lab.peers(2)
    vlan = {"name": "v1", "parent": a.name, "vlan": 1, "filter": {"in": "edge"}, "urpf": "loose"}
    api, hopctl = start(lab, interfaces=[vlan], filters=[{"name": "edge"}]), Hopctl(lab)
    assert 'no "filter" of its own' in hopctl.error(1, "interface add br0 bridge v1")
    assert "cannot name" in hopctl.error(1, "filter create none")
    hopctl("interface set v1 filter_in none blocklist none urpf off")
    hopctl("interface add br0 bridge v1")
    assert api.get("/v1/filters/edge")["state"]["in"] == []


def test_changes_last_and_bad_ones_change_nothing(lab):
    a, b = lab.peers(2)
    api, hopctl = start(lab), Hopctl(lab)
    assert "no filter" in api.refused(
        400, "PATCH", f"/v1/interfaces/{a.name}", {"filter": {"in": "x"}}
    )
    (lab.folder / "edge.yaml").write_text("rules:\n- {action: drop, protocol: UDP, dscp: ef}\n")
    hopctl(f"filter load edge {lab.folder}/edge.yaml")
    hopctl("filter add edge drop proto tcp,udp dport 22 position 1")
    hopctl(f"interface set {a.name} filter_in edge")
    assert a.name in api.refused(409, "DELETE", "/v1/filters/edge")
    assert "exists" in api.refused(409, "POST", "/v1/filters", {"name": "edge"})
    assert "no rule 3" in api.refused(404, "DELETE", "/v1/filters/edge/rules/3")
    for keys, cause in [
        ({"destination_port": 22}, 'needs a "protocol"'),
        ({"protocol": "tpc"}, "not a protocol"),
        ({"protocol": 44}, "extension header"),
        ({"protocol": "udp", "source_port": "9-8"}, "not a port"),
        ({"protocol": "udp", "tcp_flags": "syn"}, "protocol: tcp"),
        ({"protocol": "tcp", "tcp_flags": "syn !syn"}, "at most once"),
        ({"protocol": "icmp", "icmp_type": "packet-too-big"}, "not a type of ICMP"),
        ({"protocol": "udp", "source_port": 1, "fragment": "later"}, "has no ports"),
        ({"source": "10.0.0.1/8"}, "host bits"),
        ({"source": []}, "too few"),
        ({"source": "2001:db8::/32", "protocol": "icmp"}, "write icmpv6"),
        ({"family": "ipv4", "protocol": 58}, "write icmp"),
        ({"source": "10.0.0.1", "destination": "::2"}, "one family to the other"),
        ({"action": "rate-limit"}, 'needs a "rate"'),
        ({"action": "rate-limit", "rate": "10"}, "not a rate"),
    ]:
        assert cause in api.refused(
            400, "POST", "/v1/filters/edge/rules", {"action": "drop"} | keys
        )

    crash_and_resume(lab)
    lab.settle()
    cases = {port: to_port(a, b, IPV4, port) for port in (22, 23)}
    assert reactions(lab, a, cases | {"ef": udp(a.address, b.address, tos=46 << 2)}).keys() == {23}
    assert packets_by_rule(api) == [1, 1]
    hopctl("filter del edge 1")
    assert reactions(lab, a, cases).keys() == {22, 23}
    assert packets_by_rule(api) == [1]


def test_check_refuses_what_could_not_be_built(tmp_path):
    ports = list(range(1000))
    rules = [
        {"action": "drop", "protocol": "udp", "source_port": n, "destination_port": n}
        for n in ports
    ]
    rules.append(rules[0] | {"source_port": ports[::2], "destination_port": ports[::2]})
    config = {"interfaces": [{"name": "a", "device": "net_null0"}]}
    (tmp_path / "hopd.yaml").write_text(str(config | {"filters": [{"name": "f", "rules": rules}]}))
    command = [HOPD, "--check", "--config", tmp_path / "hopd.yaml"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 1
    assert "filter f: its rules overlap" in result.stderr
