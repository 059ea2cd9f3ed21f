"""Interfaces, addresses and neighbors, changed while the router runs."""

from concurrent.futures import ThreadPoolExecutor, wait
from unittest.mock import ANY

from scapy.layers.inet import ICMP, IP

from rig.api import crash_and_resume, next_hop_of, start, under_traffic, wait_for_links
from rig.packets import FRAGMENTATION_NEEDED, arp_reply, datagram, icmp_error, number, only, udp
from rig.waiting import wait_for

INTERFACES, NEIGHBORS = "/v1/interfaces", "/v1/neighbors"
SPARE = {"name": "spare", "device": "net_tap9,iface=spare0", "addresses": ["192.0.2.1/24"]}


def learn(lab, sender, link, station):
    """Makes the router find a station by ARP."""
    address = link.address_of(station)
    sender.send(udp(sender.address, address))
    link.send(arp_reply(link.receive_arp_request(address), link.mac_of(station)))
    lab.settle(first=link)
    return address


def test_an_interface_is_shown_with_its_state_and_can_be_sent_back(lab):
    a, b = lab.peers(2)
    api = start(lab, interfaces=[{"name": "broken", "device": "net_nonesuch0"}])

    listed = {interface["name"]: interface for interface in api.get(INTERFACES)["interfaces"]}
    shown = api.get(f"{INTERFACES}/{a.name}")
    assert listed.keys() == {a.name, b.name, "broken"}
    assert listed["broken"]["state"]["link"] == "failed"
    assert shown == listed[a.name] == a.config | {"mtu": 1500, "enabled": True, "state": ANY}
    state = shown["state"]
    assert (state["link"], state["mac"], state["driver"]) == ("up", a.router_mac, "net_tap")
    assert api.put(f"{INTERFACES}/{a.name}", shown)["changes"] == []

    b.set_state("down")
    wait_for(lambda: api.get(f"{INTERFACES}/{b.name}")["state"]["link"] == "down", "the link")


def test_an_added_interface_forwards_and_lasts_and_a_deleted_one_stays_away(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    (b,) = lab.peers(1)

    outcome = api.post(INTERFACES, b.config, status=201)
    assert {"path": f"interfaces/{b.name}", "to": True} in outcome["changes"]
    api.post(NEIGHBORS, b.neighbor(2), status=201)
    wait_for_links(lab)
    assert next_hop_of(lab, a, b.address) == b.mac
    crash_and_resume(lab)
    assert next_hop_of(lab, b, a.address) == a.mac

    api.delete(f"{INTERFACES}/{a.name}")
    lab.links.remove(a)
    for _ in "before", "after the restart":
        assert [interface["name"] for interface in api.get(INTERFACES)["interfaces"]] == [b.name]
        assert [entry["address"] for entry in api.get(NEIGHBORS)["neighbors"]] == [b.address]
        assert api.action(a.address) == "no_route"
        crash_and_resume(lab)


def test_other_traffic_loses_nothing_while_interfaces_and_addresses_change(lab, cores):
    a, b = lab.peers(2)
    api = start(lab, cores=cores, routes=[f"default via {b.address}"])
    spare, addresses = f"{INTERFACES}/spare", f"{INTERFACES}/{b.name}/addresses"

    def churn():
        for _ in range(3):
            api.post(INTERFACES, SPARE, status=201)
            api.post(addresses, {"address": "203.0.113.1/24"}, status=201)
            api.patch(spare, {"mtu": 1400, "mac": "02:00:00:00:99:01"})
            api.patch(spare, {"enabled": False})
            api.put(spare, {"device": "net_tap8,iface=spare1"})
            api.delete(addresses, address="203.0.113.1/24")
            api.delete(spare)

    _, rounds = under_traffic(lab, a, [b.address, "198.51.100.1"] * 32, churn)
    assert {mac for macs in rounds for mac in macs} == {b.mac}
    assert "spare" not in lab.switch.ip("link show")
    assert api.fib_is_right()


def test_traffic_moves_to_a_backup_while_its_own_interface_comes_and_goes(lab, cores):
    a, b = lab.peers(2)
    api = start(lab, cores=cores, routes=[f"default via {b.address} metric 9"])
    api.post("/v1/routes", "default via 192.0.2.7")
    packet = datagram(0, number(a.address), number("198.51.100.1"))

    def churn():
        for _ in range(3):
            api.post(INTERFACES, SPARE, status=201)
            api.put(f"{NEIGHBORS}/spare/192.0.2.7", {"mac": b.mac_of(7)})
            wait_for(lambda: sent_by(api, "spare") > 50, "traffic on the new interface")
            api.delete(f"{INTERFACES}/spare")

    with ThreadPoolExecutor(1) as pool:
        done = pool.submit(churn)
        while not done.done():
            a.send(packet)
            wait([done], timeout=0.0005)
    done.result()
    assert api.get("/v1/lookup", address="198.51.100.1")["paths"][0]["mac"] == b.mac
    assert api.fib_is_right()


def sent_by(api, name):
    (entry,) = (entry for entry in api.get("/v1/counters")["interfaces"] if entry["name"] == name)
    return entry["sent"]


def test_changes_to_an_interface_reach_the_wire(lab):
    a, b = lab.peers(2)
    api = start(lab)
    path = f"{INTERFACES}/{b.name}"

    changes = api.patch(path, {"mtu": 600})["changes"]
    assert [(change["path"], change["to"]) for change in changes] == [("interfaces/eth2/mtu", 600)]
    large = udp(a.address, b.address, bytes(1000), flags="DF")
    assert icmp_error(only(lab.exchange(a, large), a), large) == FRAGMENTATION_NEEDED
    api.patch(path, {"mtu": None})
    assert only(lab.exchange(a, large), b).dst == b.mac

    api.patch(path, {"enabled": False})
    assert api.get(path)["state"]["link"] == "disabled"
    assert api.action(b.address) == "no_route"
    api.patch(path, {"enabled": True, "mac": "02:00:00:00:99:01"})
    wait_for_links(lab)
    a.send(udp(a.address, b.address))
    assert b.receive_until(lambda frame: IP in frame)[-1].src == "02:00:00:00:99:01"


def test_an_address_answers_while_it_is_there(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    path, address = f"{INTERFACES}/{a.name}/addresses", "192.0.2.1/24"

    def icmp_types():
        frames = lab.exchange(a, IP(src=a.address, dst="192.0.2.1") / ICMP())
        return [frame[ICMP].type for frame in frames[a] if ICMP in frame]

    outcome = api.post(path, {"address": address}, status=201)
    assert outcome["changes"] == [{"path": f"interfaces/eth1/addresses/{address}", "to": True}]
    assert icmp_types() == [0]
    api.refused(409, "POST", path, {"address": address})
    api.delete(path, address=address)
    assert icmp_types() == [3]
    api.refused(404, "DELETE", path, address=address)


def test_wrong_changes_are_explained_and_change_nothing(lab):
    a, b = lab.peers(2)
    api = start(lab, routes=[f"20.0.0.0/8 dev {b.name}"])
    own, absent = f"{INTERFACES}/{a.name}", f"{INTERFACES}/nonesuch"
    neighbor = f"{NEIGHBORS}/{a.name}/{a.address}"
    before = api.get("/v1/config")

    for status, method, path, body, hint in [
        (404, "GET", absent, None, "nonesuch"),
        (404, "PATCH", absent, {"mtu": 1400}, "nonesuch"),
        (404, "DELETE", absent, None, "nonesuch"),
        (404, "POST", f"{absent}/addresses", {"address": "192.0.2.1/24"}, "nonesuch"),
        (409, "POST", INTERFACES, a.config, a.name),
        (409, "POST", INTERFACES, SPARE | {"device": "net_nonesuch0"}, "net_nonesuch0"),
        (400, "POST", INTERFACES, {"name": "spare"}, "device"),
        (400, "POST", INTERFACES, SPARE | {"device": a.config["device"]}, "net_tap0"),
        (400, "POST", INTERFACES, [SPARE], ""),
        (400, "POST", INTERFACES, '{"name": ', ""),
        (400, "PUT", own, a.config | {"name": "other"}, "name"),
        (400, "PATCH", own, {"mtu": 20}, "68"),
        (400, "PATCH", own, {"adresses": []}, "addresses"),
        (400, "POST", f"{own}/addresses", {"address": "192.0.2.1"}, "192.0.2.1"),
        (400, "POST", f"{own}/addresses", {"address": b.config["addresses"][0]}, b.router_address),
        (400, "DELETE", f"{own}/addresses", None, "address"),
        (400, "DELETE", f"{INTERFACES}/{b.name}", None, b.name),
        (409, "POST", NEIGHBORS, a.neighbor(2), a.address),
        (400, "POST", NEIGHBORS, a.neighbor(1), a.router_address),
        (404, "POST", NEIGHBORS, a.neighbor(3) | {"interface": "nonesuch"}, "nonesuch"),
        (400, "PUT", neighbor, {"mac": "ff:ff:ff:ff:ff:ff"}, "ff:ff"),
        (400, "PUT", neighbor, a.neighbor(3), "address"),
        (404, "GET", f"{NEIGHBORS}/{a.name}/10.1.0.9", None, "10.1.0.9"),
        (404, "PATCH", f"{NEIGHBORS}/{a.name}/10.1.0.9", {"mac": a.mac}, "10.1.0.9"),
        (404, "DELETE", f"{NEIGHBORS}/{a.name}/10.1.0.9", None, "10.1.0.9"),
    ]:
        assert hint in api.refused(status, method, path, body), (method, path, body)
    assert api.get("/v1/config") == before
    assert next_hop_of(lab, a, b.address) == b.mac
    crash_and_resume(lab)
    assert api.get("/v1/config") == before


def test_a_static_neighbor_is_added_changed_and_deleted(lab):
    a, b = lab.peers(2)
    api = start(lab)
    address = b.address_of(7)
    path = f"{NEIGHBORS}/{b.name}/{address}"

    outcome = api.post(NEIGHBORS, b.neighbor(7), status=201)
    assert outcome["changes"] == [{"path": f"neighbors/{b.name}/{address}", "to": b.mac_of(7)}]
    assert api.get(path) == b.neighbor(7) | {"state": "static"}
    assert next_hop_of(lab, a, address) == b.mac_of(7)
    for change, station in (api.put, 8), (api.patch, 9):
        change(path, {"mac": b.mac_of(station)})
        assert next_hop_of(lab, a, address) == b.mac_of(station)

    api.delete(path)
    api.refused(404, "GET", path)
    assert next_hop_of(lab, a, address) is None


def test_learned_neighbors_are_listed_and_forgotten(lab):
    a, b = lab.peers(2)
    api = start(lab)
    first, second, third = learn(lab, a, b, 7), learn(lab, a, b, 8), learn(lab, b, a, 9)

    def states(**query):
        return {n["address"]: n["state"] for n in api.get(NEIGHBORS, **query)["neighbors"]}

    assert states(interface=b.name) == {
        b.address: "static",
        first: "reachable",
        second: "reachable",
    }
    assert api.get(f"{NEIGHBORS}/{b.name}/{first}")["mac"] == b.mac_of(7)
    assert api.delete(f"{NEIGHBORS}/{b.name}/{first}")["changes"] == []
    assert api.delete(NEIGHBORS, interface=b.name) == {"removed": 1}
    assert states().keys() == {a.address, b.address, third}
    assert api.delete(NEIGHBORS) == {"removed": 1}
    assert states() == {a.address: "static", b.address: "static"}
    assert next_hop_of(lab, a, second) is None
