"""Bridges between Linux hosts and peers, and what the API, hopctl, traces and captures show."""

import json
import signal

import jsonschema_rs
import pytest
from scapy.layers.l2 import Dot1Q, Ether

from rig import taps
from rig.api import Api, crash_and_resume
from rig.families import IPV4, IPV6
from rig.hopctl import Hopctl
from rig.link import Cable, Host
from rig.namespace import Namespace
from rig.openvswitch import OpenVswitch, Trunk
from rig.snooping import snooping, traced, tshark
from rig.taps import Tap
from rig.waiting import wait_for

BRIDGE_MAC = "02:00:00:00:bb:01"
EVERYONE = "ff:ff:ff:ff:ff:ff"
OTHER_TYPE = 0x88B5
STATIONS = "/v1/bridges/br0/stations"


class Member(Host):
    """Host N of the bridge's network, which is numbered 99."""

    def address_of(self, station, family=None):
        return (family or self.families[0]).address_of(99, self.number + 1 if station == 2 else 1)


def start(lab, members, *interfaces, cores=None, **keys):
    """br0 joins the links, and any interfaces that `keys` name too. The other links are routed."""
    for member in members:
        member.config = {key: member.config[key] for key in ("name", "device")}
    bridge = {"name": "br0", "bridge": [member.name for member in members], "mac": BRIDGE_MAC}
    config = lab.config([*interfaces, bridge | {"ipv6": False} | keys])
    config["neighbors"] = []
    lab.router.start(config | ({"cores": cores} if cores else {}))
    lab.switch.wait_until_up(*(link.name for link in lab.links))
    for host in lab.all(Host):
        host.join_router()
    api = Api.of(lab.router)

    def is_ready():
        states = [interface["state"] for interface in api.get("/v1/interfaces")["interfaces"]]
        own = [address["state"] for state in states for address in state["addresses"]]
        return {state["link"] for state in states} == {"up"} and "tentative" not in own

    wait_for(is_ready, "the interfaces")
    return api


def mac_of(number):
    return "02:cc:" + number.to_bytes(4).hex(":")


def frame(source, destination=EVERYONE, mark=b""):
    return Ether(src=source, dst=destination, type=OTHER_TYPE) / mark.ljust(46, b"\0")


def stations(api, **query):
    page = api.get(STATIONS, **query)
    found = page["stations"]
    while page["next"]:
        page = api.get(STATIONS, **query, from_=page["next"])
        found += page["stations"]
    assert len({station["mac"] for station in found}) == len(found)
    return {station["mac"]: station["member"] for station in found}


def introduce(api, peer, macs, destination=EVERYONE):
    """Speaks until all are learned, since a frame may teach nothing while hopd is behind."""

    def are_known():
        known = stations(api, member=peer.name)
        peer.send(*(frame(mac, destination) for mac in macs if mac not in known))
        return known.keys() >= set(macs)

    wait_for(are_known, "the stations")


def receive_marked(peer, mark):
    """The frames up to and including the first with these bytes in it."""
    frames = [peer.receive_any()]
    while mark not in frames[-1]:
        frames.append(peer.receive_any())
    return frames


def test_hosts_talk_across_it_and_through_the_routers_address(lab, cores):
    a, b = members = [lab.add(Member, IPV4, IPV6) for _ in range(2)]
    (outside,) = lab.hosts(1, IPV4, IPV6)
    own = [f"{a.address_of(1, family)}/{family.link_length}" for family in (IPV4, IPV6)]
    api = start(lab, members, cores=cores, addresses=own, ipv6=True)

    for family in IPV4, IPV6:
        assert "ttl=64" in a.ping(b.address_of(2, family), "-s1400")
        assert "ttl=64" in b.ping(b.address_of(1, family))
        assert "ttl=63" in outside.ping(a.address_of(2, family))
        assert "ttl=63" in b.ping(outside.address_of(2, family))
        assert a.neighbor_entry(b.address_of(2, family))["lladdr"] == b.mac
        assert b.neighbor_entry(b.address_of(1, family))["lladdr"] == BRIDGE_MAC
    assert stations(api).items() >= {a.mac: a.name, b.mac: b.name}.items()


def test_linux_is_a_host_on_it(lab):
    a, b = members = [lab.add(Member) for _ in range(2)]
    start(lab, members, addresses=[f"{a.router_address}/16"], host=True)
    tap = Tap(lab.switch, "br0")
    wait_for(lambda: tap.addresses() and tap.has_carrier(), "the TAP")

    assert tap.state()["address"] == BRIDGE_MAC
    for host in a, b:
        lab.switch.run("ping", "-n", "-c1", "-w10", "-I", "br0", host.address)


def test_linux_gets_a_vlans_frames_under_the_bridges_mac(lab):
    a, b = lab.peers(2)
    trunk = {"name": "trunk", "parent": b.name, "vlan": 10}
    start(lab, [a], trunk, bridge=[a.name, "trunk"], host=True)
    tap = Tap(lab.switch, "br0")
    wait_for(lambda: tap.state() and tap.has_carrier(), "the TAP")

    with tap.listen() as linux:
        b.send(Ether(src=b.mac, dst=BRIDGE_MAC) / Dot1Q(vlan=10, type=0x88CC) / b"LLDP".ljust(46))
        assert taps.receive_marked(linux, b"LLDP")[-1].dst == BRIDGE_MAC


def test_a_flood_of_new_sources_evicts_no_active_station(lab):
    flooder, server, client = members = lab.peers(3)
    api = start(lab, members, max_stations=480)
    active = [mac_of(number) for number in range(50)]
    introduce(api, server, active)
    introduce(api, flooder, [flooder.mac])

    template = bytes(frame(flooder.mac, active[0]))
    for first in range(1000, 6000, 250):
        for number in range(first, first + 250):
            flooder.socket.send(template[:8] + number.to_bytes(4) + template[12:])
        receive_marked(server, template[:8] + (first + 249).to_bytes(4))
    wait_for(lambda: api.get("/v1/bridges/br0")["refused"], "a refusal")
    assert api.get("/v1/bridges/br0")["stations"] == 420
    assert stations(api, member=server.name).keys() == set(active)

    introduce(api, client, [client.mac], active[0])
    flooded = api.get("/v1/bridges/br0")["flooded"]
    for mac in active:
        client.send(frame(client.mac, mac, b"to" + mac.encode()))
        receive_marked(server, b"to" + mac.encode())
    server.send(frame(active[0], client.mac, b"answer"))
    receive_marked(client, b"answer")
    assert api.get("/v1/bridges/br0")["flooded"] == flooded


def test_the_api_and_hopctl_list_page_and_flush(lab):
    a, b = members = lab.peers(2)
    api, hopctl = start(lab, members), Hopctl(lab)
    many, few = [mac_of(n) for n in range(200)], [mac_of(n) for n in range(500, 503)]
    introduce(api, a, many)
    introduce(api, b, few)

    everything = dict.fromkeys(many, a.name) | dict.fromkeys(few, b.name)
    assert stations(api, limit=7) == everything
    assert stations(api, limit=1, member=b.name) == dict.fromkeys(few, b.name)
    assert stations(api, mac=few[1].upper()) == {few[1]: b.name}
    assert stations(api, mac=BRIDGE_MAC) == {}
    document = api.get("/v1/openapi.json")
    for name, path in ("stations", STATIONS), ("bridges", "/v1/bridges"):
        schema = {"$ref": f"#/components/schemas/{name}", "components": document["components"]}
        jsonschema_rs.validate(schema, api.get(path))

    assert [row[:2] for row in hopctl.rows("bridge stations br0")[1:]] == [
        [mac, member] for mac, member in sorted(everything.items())
    ]
    shown = hopctl.rows("bridge")
    assert shown[1][:6] == ["br0", "up", "300", "203", "65536", "203"]
    assert shown[-2:] == [["br0", a.name, "up", "200"], ["br0", b.name, "up", "3"]]
    assert 'hopd_bridge_stations{bridge="br0"} 203\n' in api.get("/metrics")

    assert hopctl(f"bridge flush br0 member {a.name}") == "200 stations forgotten\n"
    assert stations(api).keys() == set(few)
    assert api.delete(STATIONS) == {"removed": 3}
    assert hopctl.error(1, f"bridge stations {a.name}") == f'there is no bridge "{a.name}"'
    assert api.refused(404, "GET", STATIONS, member="br0") == 'bridge br0 has no member "br0"'
    assert "no station's" in api.refused(400, "GET", STATIONS, mac=EVERYONE)


def test_it_changes_while_running_and_lasts(lab):
    a, b, c = lab.peers(3)
    del c.config["addresses"]
    api, hopctl = start(lab, [a, b]), Hopctl(lab)
    introduce(api, a, [a.mac])
    introduce(api, b, [b.mac])

    hopctl(f"interface add trunk parent {c.name} vlan 10")
    hopctl(f"interface set br0 bridge {a.name},trunk max_stations 100")
    assert stations(api) == {a.mac: a.name}
    a.send(frame(a.mac, b.mac, b"to the trunk"))
    assert receive_marked(c, b"to the trunk")
    assert api.get("/v1/interfaces/trunk")["state"]["bridged_by"] == "br0"
    assert "take it out first" in hopctl.error(1, "interface del trunk")
    assert "move that to br0" in hopctl.error(1, f"address add 192.0.2.1/24 dev {a.name}")

    crash_and_resume(lab)
    bridge = api.get("/v1/bridges/br0")
    assert (bridge["max_stations"], len(bridge["members"])) == (100, 2)

    config = json.loads(lab.router.config_path.read_text())
    config["interfaces"][-1]["ageing"] = 1
    lab.router.config_path.write_text(json.dumps(config))
    introduce(api, a, [a.mac])
    lab.router.process.send_signal(signal.SIGHUP)
    wait_for(lambda: api.get("/v1/bridges/br0")["aged"], "the station to age")

    hopctl("interface del br0")
    assert api.get("/v1/bridges") == {"bridges": []}


def test_traces_and_captures_see_its_frames_and_no_others(lab):
    a, b, c = members = lab.peers(3)
    api = start(lab, members, {"name": "apart", "parent": a.name, "vlan": 10, "ipv6": False})
    introduce(api, b, [b.mac])
    apart = Ether(src=a.mac, dst=b.mac) / Dot1Q(vlan=10, type=OTHER_TYPE) / bytes(46)
    frames = apart, frame(a.mac, b.mac), frame(a.mac, c.mac), frame(EVERYONE, b.mac)

    journeys, _ = traced(lab, "interface br0 count 3", lambda: a.send(*frames))
    known, unknown, forged = ({step["step"]: step for step in j["steps"]} for j in journeys)
    assert known["bridge"] == {
        "step": "bridge",
        "bridge": "br0",
        "to": "member",
        "interface": b.name,
    }
    assert known["sent"]["port"] == b.name
    assert (unknown["bridge"]["to"], unknown["flooded"]["members"]) == ("all", 2)
    assert forged["dropped"]["reason"] == "bad_source_mac"

    with snooping(lab, "trace interface br0 count 1") as trace:
        a.send(frames[2])
        lines = [" ".join(line.split()) for line in trace.finish().decode().splitlines()]
    assert {"bridge br0, to all members", "flooded to 2 members"} <= set(lines)

    with snooping(lab, "capture interface br0 count 5") as capture:
        a.send(*frames[:3])
        seen = tshark(capture.finish(), "eth.dst", "vlan.id")
    assert sorted(seen) == 2 * [[b.mac, ""]] + 3 * [[c.mac, ""]]

    with snooping(lab, "capture interface br0 drops count 1") as capture:
        a.send(*frames)
        assert tshark(capture.finish(), "eth.src") == [[EVERYONE]]


@pytest.mark.slow
def test_it_joins_a_port_to_a_vlan_of_an_aggregate_that_speaks_lacp(lab):
    trunk = Trunk(OpenVswitch(lab))
    tagged, plain = trunk.host(10), lab.add(Member)
    del tagged.config["addresses"]
    untagged = {"name": "br1", "bridge": [trunk.name], "ipv6": False}
    start(lab, [plain], trunk.config, tagged.config, untagged, bridge=[plain.name, tagged.name])
    trunk.wait_until_using(trunk.members)
    plain.namespace.ip("address add 10.10.0.3/16 dev eth0")

    for pulled, other in trunk.members, reversed(trunk.members):
        pulled.set_state("down")
        trunk.wait_until_using([other])
        assert "ttl=64" in plain.ping(tagged.address, "-s1472", "-Mdo")
        pulled.set_state("up")
        trunk.wait_until_using(trunk.members)
    assert stations(trunk.api) == {plain.mac: plain.name, tagged.mac: tagged.name}


@pytest.mark.slow
def test_switches_with_spanning_tree_see_a_loop_through_it(lab):
    """Two Linux bridges are joined directly, and through hopd."""
    cables = [lab.add(Cable) for _ in range(2)]
    api = start(lab, cables)
    switches = [Namespace(), Namespace()]
    for switch in switches:
        lab.cleanup.callback(switch.close)
    switches[0].ip(f"link add direct type veth peer name direct netns {switches[1].path}")
    for number, (switch, cable) in enumerate(zip(switches, cables, strict=True), 1):
        lab.switch.ip(
            f"link add veth{number} up type veth peer name to_hopd netns {switch.path}",
            f"link add cable{number} up type bridge mcast_snooping 0",
            f"link set veth{number} master cable{number}",
            f"link set {cable.name} master cable{number}",
        )
        switch.ip(
            f"link add sw up type bridge stp_state 1 priority {number}"
            " forward_delay 200 hello_time 100 max_age 600",
            f"address add 192.0.2.{number}/24 dev sw",
            "link set direct up master sw",
            "link set to_hopd up master sw",
            "link set dev direct type bridge_slave cost 1",
        )

    def states():
        ports = json.loads(switches[1].run("bridge", "-json", "link"))
        return {port["ifname"]: port["state"] for port in ports}

    def is_reachable():
        return switches[1].attempt("ping", "-n", "-c1", "-W1", "192.0.2.1").returncode == 0

    wait_for(lambda: states() == {"direct": "forwarding", "to_hopd": "blocking"}, "the block", 60)
    wait_for(is_reachable, "the direct way", 60)
    assert "DUP" not in switches[0].run("ping", "-n", "-c3", "-i0.05", "192.0.2.2")
    assert api.get("/v1/bridges/br0")["flooded"] < 1000, "no storm"

    switches[0].ip("link set direct down")
    wait_for(lambda: states()["to_hopd"] == "forwarding", "the way through hopd", 60)
    wait_for(is_reachable, "an answer through hopd", 60)
