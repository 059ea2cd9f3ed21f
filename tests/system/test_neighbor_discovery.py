"""Neighbor discovery, address checks, MLD and router advertisements, with Linux and scapy."""

import json

import pytest
from scapy.layers.inet import UDP
from scapy.layers.inet6 import (
    ICMPv6EchoReply,
    ICMPv6MLReport2,
    ICMPv6ND_NA,
    ICMPv6ND_NS,
    ICMPv6ND_RA,
    ICMPv6NDOptPrefixInfo,
    ICMPv6NDOptRDNSS,
    IPv6,
)
from scapy.layers.l2 import Ether
from scapy.utils import rdpcap

from rig.api import crash, crash_and_resume, launch, start
from rig.families import IPV4, IPV6
from rig.hopctl import Hopctl
from rig.packets import echo_request, neighbor_solicitation, only, reactions, udp
from rig.paths import shared_data
from rig.waiting import wait_for


def path_of(link):
    return f"/v1/interfaces/{link.name}"


def states(api, link):
    addresses = api.get(path_of(link))["state"]["addresses"]
    return {own["address"].split("/")[0]: own["state"] for own in addresses}


def shown(host, *words):
    return json.loads(host.run("ip", "-6", "-json", *words))


def address_on(host, address):
    """What Linux says of one of its addresses; empty if it lacks it."""
    (device,) = shown(host, "address", "show", "dev", "eth0")
    return next((own for own in device["addr_info"] if own["local"] == address), {})


def capture(name):
    return rdpcap(str(shared_data(f"captures/{name}.pcap")))


@pytest.mark.like_linux
def test_answers_for_the_addresses_of_the_link_alone(lab):
    """Pitfalls 12, 13 and 18."""
    a, b = lab.peers(2, IPV6)
    lab.start()

    def asking_for(target):
        return neighbor_solicitation(a.mac, a.address, target)

    for target in a.router_address, a.router_link_local:
        answer = only(lab.exchange(a, asking_for(target)), a)
        assert (answer.dst, answer.lladdr) == (a.mac, a.router_mac)
        assert (answer[IPv6].src, answer[IPv6].dst, answer.hlim) == (target, a.address, 255)
        assert (answer.tgt, answer.R, answer.S, answer.O) == (target, 1, 1, 1)

    forwarded, empty_option = asking_for(a.router_address), asking_for(a.router_address)
    forwarded.hlim = 254
    empty_option.lastlayer().len = 0
    ignored = {
        "another link's address": asking_for(b.router_address),
        "another link's link-local address": asking_for(b.router_link_local),
        "from off the link": forwarded,
        "an option of length zero": empty_option,
    }
    assert reactions(lab, a, ignored) == {}


def test_linux_finds_it_reachable_and_a_router(lab):
    """Pitfall 12, also when Linux probes by unicast, and after a change of MAC."""
    a, b = lab.hosts(2, IPV6)
    api = start(lab)

    def entry():
        return a.neighbor_entry(a.router_address)

    a.ping(b.address)
    assert (entry()["state"], "router" in entry()) == (["REACHABLE"], True)
    assert api.get(f"/v1/neighbors/{b.name}/{b.address}")["state"] == "reachable"

    a.namespace.ip(f"neighbor change {a.router_address} dev eth0 lladdr {a.router_mac} nud probe")
    wait_for(lambda: entry()["state"] == ["REACHABLE"], "the answer to a probe")
    assert "router" in entry()

    api.patch(path_of(a), {"mac": "02:00:00:00:99:99"})
    wait_for(lambda: entry()["lladdr"] == "02:00:00:00:99:99", "the announcement")
    assert "router" in entry()
    a.join_router()
    a.ping(b.address)


def test_duplicates_are_found_by_both_sides(lab):
    (host,) = lab.hosts(1, IPV6)
    api = start(lab)

    host.namespace.sysctl("ipv6/conf/eth0/accept_dad", 1)
    host.namespace.sysctl("ipv6/conf/eth0/router_solicitation_delay", 0)
    host.namespace.ip(f"address add {host.router_address}/64 dev eth0")
    wait_for(lambda: address_on(host, host.router_address).get("dadfailed"), "Linux to yield")

    api.post(f"{path_of(host)}/addresses", {"address": f"{host.address}/64"}, status=201)
    wait_for(lambda: states(api, host)[host.address] == "duplicate", "hopd to yield")
    assert [f"{host.address}/64", host.name, "duplicate"] in Hopctl(lab).rows("address")
    lab.router.logged(f"{host.address} is a duplicate, which {host.mac}")
    assert states(api, host)[host.router_address] == "ready"


def test_linux_configures_itself_and_follows_changes(lab):
    host, far = lab.hosts(2, IPV6)
    host.unnumber()
    host.config["addresses"] = ["2001:db8:a::1/64"]
    host.config |= {"mtu": 1400, "router_advertisement": {"preference": "high"}}
    host.namespace.sysctl("ipv6/conf/eth0/use_tempaddr", 0)
    api = start(lab)
    first, second = (host.link_local.replace("fe80::", f"2001:db8:{n}:0:") for n in "ab")

    (route,) = wait_for(lambda: shown(host, "route", "show", "default"), "a default route")
    assert (route["gateway"], route["pref"]) == (host.router_link_local, "high")
    assert host.run("cat", "/proc/sys/net/ipv6/conf/eth0/mtu") == "1400\n"
    wait_for(lambda: address_on(host, first), "an address")
    host.ping(far.address, "-I", first)

    api.patch(path_of(host), {"addresses": ["2001:db8:b::1/64"]})
    wait_for(lambda: address_on(host, second), "an address in the new network")
    assert address_on(host, first)["deprecated"]

    lab.router.stop()
    wait_for(lambda: not shown(host, "route", "show", "default"), "the route to go")


def test_advertising_lasts_and_ends_with_a_lifetime_of_zero(lab):
    a, b = lab.peers(2, IPV6)
    api = start(lab)

    def next_advertisement(peer):
        return peer.receive_until(lambda frame: ICMPv6ND_RA in frame)[-1]

    settings = {"interval": 100, "managed": True, "dns": ["2001:db8::53"]}
    for peer in a, b:
        api.patch(path_of(peer), {"router_advertisement": settings})
        next_advertisement(peer)
    Hopctl(lab)(f"link set {a.name} ra on")
    crash(lab.router)
    launch(lab.router)

    for peer in a, b:
        frame = next_advertisement(peer)
        assert (frame[IPv6].src, frame.routerlifetime, frame.M) == (peer.router_link_local, 300, 1)
        assert frame[ICMPv6NDOptPrefixInfo].prefix == peer.address_of(0)
        assert frame[ICMPv6NDOptRDNSS].dns == settings["dns"]
    api.patch(path_of(a), {"enabled": False})
    api.delete(path_of(b))
    for peer in a, b:
        assert next_advertisement(peer).routerlifetime == 0


def test_an_unnumbered_link_serves_linux_in_both_families(lab):
    near, far = lab.hosts(2, IPV4, IPV6)
    near.config["addresses"] = []
    loopback = {"name": "lo", "loopback": True, "addresses": ["10.1.0.1/32", "2001:db8:f::1/128"]}
    routes = [
        f"{near.address} dev {near.name}",
        f"{near.address6} via {near.link_local} dev {near.name}",
    ]
    near.namespace.ip(f"route replace ::/0 via {near.router_link_local} dev eth0")
    start(lab, interfaces=[loopback], routes=routes)

    for target, first_hop in (far.address, "10.1.0.1"), (far.address6, "2001:db8:f::1"):
        near.ping(target)
        near.ping(first_hop)
        assert f"From {first_hop} " in near.namespace.attempt("ping", "-nc1", "-t1", target).stdout


def test_ipv6_neighbors_and_loopbacks_from_the_api_last(lab):
    a, b = lab.peers(2, IPV6)
    api = start(lab, routes=[f"{IPV6.far} via fe80::7 dev {b.name}"])
    loopback = {"name": "lo", "loopback": True, "addresses": ["2001:db8:f::1/128"]}
    api.post("/v1/interfaces", loopback, status=201)
    for peer in a, b:
        api.put(f"/v1/neighbors/{peer.name}/FE80:0::7", {"mac": peer.mac_of(7)})
    crash_and_resume(lab)

    assert api.put("/v1/interfaces/lo", api.get("/v1/interfaces/lo"))["changes"] == []
    a.send(udp(a.address, IPV6.far_address), echo_request(a.address, "2001:db8:f::1"))
    assert b.receive_until(lambda frame: UDP in frame)[-1].dst == b.mac_of(7)
    assert a.receive_until(lambda f: ICMPv6EchoReply in f)[-1][IPv6].src == "2001:db8:f::1"


def test_the_captured_probe_with_a_nonce(lab):
    """It makes a tentative address a duplicate, and one that is ready is defended."""
    (probe,) = capture("icmpv6-ns-nonce")
    a, b = lab.peers(2, IPV6)
    a.config["addresses"].append(f"{probe.tgt}/64")
    a.router_link_local = probe.tgt
    api = start(lab)
    a.hears_chatter = b.hears_chatter = True

    def is_about_it(kind):
        return lambda frame: kind in frame and frame.tgt == probe.tgt

    lab.settle()
    a.send(probe)
    defence = a.receive_until(is_about_it(ICMPv6ND_NA))[-1]
    assert (defence[IPv6].dst, defence.R, defence.S, defence.O) == ("ff02::1", 1, 0, 1)

    api.post(f"{path_of(b)}/addresses", {"address": f"{probe.tgt}/64"}, status=201)
    own_probe = b.receive_until(is_about_it(ICMPv6ND_NS))[-1]
    b.send(probe)
    wait_for(lambda: states(api, b)[probe.tgt] == "duplicate", "the duplicate")
    assert states(api, a)[probe.tgt] == "ready"
    own, captured = own_probe.original, probe.original  # but for MAC, checksum and nonce
    assert own[12:56] + own[58:80] == captured[12:56] + captured[58:80]


def test_the_captured_advertisement_and_mld_messages(lab):
    """The advertisement teaches nothing, and the query is answered."""
    frames = capture("icmpv6")
    (a,) = lab.peers(1, IPV6)
    api = start(lab)
    before = [api.get(path) for path in ("/v1/routes", "/v1/neighbors", path_of(a))]

    assert reactions(lab, a, dict(enumerate(frames))) == {}
    assert [api.get(path) for path in ("/v1/routes", "/v1/neighbors", path_of(a))] == before
    assert api.get("/v1/counters")["drops"]["bad_mld"] == 0

    query = Ether(frames[2].original)
    query.mrd, query.cksum = 0, None  # instead of ten seconds
    a.hears_chatter = True
    a.send(query)

    def answers(frame):
        """A report may also have the changes that are still being repeated."""
        record_types = bytes(frame[ICMPv6MLReport2])[8::20] if ICMPv6MLReport2 in frame else b""
        return record_types.count(2)

    report = a.receive_until(answers)[-1]
    assert (report[IPv6].src, report[IPv6].dst) == (a.router_link_local, "ff02::16")
    assert answers(report) == 4
    assert neighbor_solicitation(a.mac, a.address, a.router_address)[IPv6].dst in repr(report)
