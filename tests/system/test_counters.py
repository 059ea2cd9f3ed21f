"""What /v1/counters says of interfaces, queues, workers, next hops and tables."""

import re
import threading

import pytest
from bench.wire.books import BOOKS, check_books
from bench.wire.errors import WrongOutput
from scapy.layers.l2 import Dot1Q, Ether

from rig.api import nth_prefix, start, table_of, text_of, wait_for_links
from rig.hopctl import Hopctl
from rig.packets import datagram, number, udp
from rig.ports import VethPeer, balanced_counters
from rig.waiting import wait_for


def row(api, name):
    (found,) = (row for row in balanced_counters(api)["interfaces"] if row["name"] == name)
    return found


def spray(lab, sender, destination, count):
    source, first = number(sender.address), number(destination)
    return lab.spray(sender, [datagram(i, source, first, 1024 + i) for i in range(count)])


def test_ports_queues_and_workers(lab, cores):
    a, b = lab.peers(2)
    api = start(lab, cores=cores)
    before = row(api, a.name)
    frames = spray(lab, a, b.address, 1000)

    after = row(api, a.name)
    assert after["received"] - before["received"] == 1000
    assert after["received_bytes"] - before["received_bytes"] == sum(map(len, frames))
    assert (after["kind"], after["up"], after["missed"]) == ("port", True, 0)
    counters = balanced_counters(api)
    queues = [queue for queue in counters["queues"] if queue["interface"] == a.name]
    assert sorted(queue["core"] for queue in queues) == cores["workers"]
    assert sum(queue["received"] for queue in queues) == after["received"]
    for worker in counters["workers"]:
        own = [queue for queue in counters["queues"] if queue["core"] == worker["core"]]
        assert sum(queue["received"] for queue in own) == worker["received"] > 0
        assert worker["bursts"]["sum"] == worker["received"] >= worker["bursts"]["count"] > 0
        assert worker["busy_ns"] > 0


def test_an_idle_workers_time_counts_as_idle(lab):
    lab.peers(1)
    api = start(lab, idle="poll")
    first = api.get("/v1/counters")

    def later():
        counters = api.get("/v1/counters", only="workers")
        idle = counters["workers"][0]["idle_ns"] - first["workers"][0]["idle_ns"]
        return idle > 300e6 and counters

    last = wait_for(later, "idle time to pass")
    (old,), (new,) = first["workers"], last["workers"]
    assert new["busy_ns"] - old["busy_ns"] < (new["idle_ns"] - old["idle_ns"]) / 2
    assert new["idle_ns"] - old["idle_ns"] < last["uptime_ns"] - first["uptime_ns"] + 1e9


def test_a_new_interface_starts_from_zero_and_a_changed_one_goes_on(lab):
    a, b = lab.peers(2)
    api = start(lab)
    spray(lab, b, a.address, 300)
    before = row(api, b.name)
    api.patch(f"/v1/interfaces/{b.name}", {"mtu": 1400, "description": "changed"})
    assert row(api, b.name)["received"] == before["received"] >= 300

    api.delete(f"/v1/interfaces/{b.name}")
    api.post("/v1/interfaces", b.config, status=201)
    counters = balanced_counters(api)
    assert [q["received"] for q in counters["queues"] if q["interface"] == b.name] == [0]
    assert (row(api, b.name)["received"], row(api, b.name)["received_bytes"]) == (0, 0)
    assert counters["received"] >= 300


def test_a_port_goes_on_counting_with_another_device(lab):
    (a,) = lab.peers(1)
    b = VethPeer(lab).plug_in()
    api = start(lab)
    spray(lab, b, a.address, 100)
    before = row(api, b.name)
    spray(lab, b, a.address, 100)

    api.patch(f"/v1/interfaces/{b.name}", {"device": "net_null7,no-rx=1"})
    assert row(api, b.name)["received"] == before["received"] + 100
    assert row(api, b.name)["received_bytes"] > before["received_bytes"]


def test_an_aggregate_keeps_what_its_members_carried_for_it(lab):
    a, b, c = lab.peers(3)
    api = start(lab)
    spray(lab, a, c.address, 200)
    config = api.get("/v1/config")
    bond = {**a.config, "name": "bond", "members": [a.name, b.name], "lacp": "off"}
    del bond["device"]
    members = [{key: peer.config[key] for key in ("name", "device")} for peer in (a, b)]
    config |= {"interfaces": [*members, c.config, bond], "neighbors": c.far_end()}
    api.put("/v1/config", config)
    wait_for_links(lab)
    wait_for(lambda: row(api, "bond")["up"], "the aggregate")
    assert row(api, "bond")["received"] == 0

    b.macs = a.macs
    spray(lab, a, c.address, 30)
    spray(lab, b, c.address, 50)
    api.patch("/v1/interfaces/bond", {"members": [a.name]})
    spray(lab, a, c.address, 7)
    assert row(api, "bond")["received"] == 87
    assert row(api, a.name)["received"] >= 237
    assert row(api, b.name)["received"] >= 50


def test_vlans(lab):
    a, b = lab.peers(2)
    vlan = {"name": "v7", "parent": a.name, "vlan": 7, "addresses": ["10.7.0.1/16"], "ipv6": False}
    neighbor = {"address": "10.7.0.2", "interface": "v7", "mac": a.mac}
    api = start(lab, interfaces=[vlan], neighbors=[neighbor])
    tagged = Ether(src=a.mac, dst=a.router_mac) / Dot1Q(vlan=7) / udp("10.7.0.2", b.address)
    before = row(api, "v7")

    lab.exchange(a, *[tagged] * 5, udp(a.address, b.address))
    lab.exchange(b, *[udp(b.address, "10.7.0.2")] * 30)
    after = row(api, "v7")
    assert after["received"] - before["received"] == 5
    assert 30 <= after["sent"] - before["sent"] <= 33  # with announcements by ARP

    api.delete("/v1/interfaces/v7")
    api.post("/v1/interfaces", {"name": "v8", "parent": a.name, "vlan": 8, "ipv6": False}, 201)
    assert (row(api, "v8")["received"], row(api, "v8")["sent"]) == (0, 0)


def test_next_hops(lab):
    a, b, c = lab.peers(3)
    multipath = f"21.0.0.0/8 nexthop via {b.address} nexthop via {c.address}"
    api = start(lab, neighbors=[b.neighbor(3)])
    api.post("/v1/routes", [f"20.0.0.0/8 via {b.address}", multipath])

    def sent():
        return {hop.get("gateway"): hop["sent"] for hop in balanced_counters(api)["nexthops"]}

    for command in "counters", "--json counters", "counters queues", "top":
        Hopctl(lab)(command)
    spray(lab, a, "20.0.0.1", 5)
    assert sent() == {}  # nobody had asked
    assert api.get("/v1/counters")["nexthop_counting_ns"] == 0
    assert api.get("/v1/counters", only="drops,nexthops")["nexthops"] == []
    lab.settle(a)
    spray(lab, a, "20.0.0.1", 100)
    assert sent() == {b.address: 100}
    to_c = sum(frame[:6].hex(":") == c.mac for frame in spray(lab, a, "21.0.0.1", 200))
    assert sent() == {b.address: 300 - to_c, c.address: to_c}
    assert [b.address, "-", "main", str(300 - to_c)] in [
        words[:4] for words in Hopctl(lab).rows("counters nexthops")
    ]

    # Both routes of one prefix make a chain, whose frames count for the one in effect.
    api.post("/v1/routes", [f"22.0.0.0/8 via {c.address}", f"22.0.0.0/8 via {b.address} metric 9"])
    spray(lab, a, "22.0.0.1", 40)
    assert sent() == {b.address: 300 - to_c, c.address: to_c + 40}

    api.delete("/v1/routes", source="api")
    wait_for(lambda: sent() == {}, "the next hops to go")
    api.post("/v1/routes", [f"20.0.0.0/8 via {b.address_of(3)}"])
    spray(lab, a, "20.0.0.1", 10)
    assert sent() == {b.address_of(3): 10}


def test_tables_updates_and_memory(lab):
    a, b = lab.peers(2)
    api, hopctl = start(lab), Hopctl(lab)
    before = api.get("/v1/counters")
    api.post("/v1/routes", text_of(table_of(range(0, 200_000, 2), b.address)), source="feed")
    api.delete("/v1/routes", source="feed", prefix=nth_prefix(0))
    api.refused(404, "DELETE", "/v1/routes", source="feed", prefix=nth_prefix(0))

    after = api.get("/v1/counters")
    assert (after["route_updates"], after["routes"]["feed"]) == (100_001, 99_999)
    assert after["update_lag"]["count"] == 2
    assert 0 < after["update_lag"]["sum_ns"] < after["uptime_ns"] - before["uptime_ns"]
    assert after["fib"][0]["prefixes"] - before["fib"][0]["prefixes"] == 99_999
    wait_for(  # what the last change replaced is freed a moment after its answer
        lambda: (
            api.get("/v1/counters")["fib"][0]["bytes"] == api.get("/v1/fib")["ipv4"]["bytes_used"]
        ),
        "both to tell the same size",
    )
    assert after["memory"]["rib"] > before["memory"]["rib"] + 1_000_000
    assert after["neighbors"]["static"] == 2
    assert ["feed", "99999"] in hopctl.rows("counters tables")
    assert ["rib", str(after["memory"]["rib"])] in hopctl.rows("counters memory")
    assert hopctl.rows("counters queues")[1][:2] == [a.name, "0"]

    only = api.get("/v1/counters", only="pools,drops")
    assert {"pools", "drops", "received"} <= only.keys()
    assert not {"interfaces", "fib", "memory"} & only.keys()
    assert "drops, interfaces" in api.refused(400, "GET", "/v1/counters", only="pools,pool")


def test_held_frames_are_in_the_books(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    before = balanced_counters(api)
    lab.exchange(a, *[udp(a.address, a.router_address, bytes(8), flags="MF", id=n) for n in (1, 2)])

    after = balanced_counters(api)
    assert after["held"] == 2
    assert after["pools"][0]["in_use"] >= 2
    lab.router.stop()
    assert int(BOOKS.search("\n".join(lab.router.log()))[5]) == before["dropped"] + 2


def test_the_books_balance_after_a_stop_in_a_flood(lab, cores):
    a, b = lab.peers(2)
    api = start(lab, cores=cores)
    packets = [udp(a.address, to, ttl=ttl) for to in (b.address, "10.2.0.9") for ttl in (1, 9)]
    frames = [bytes(Ether(src=a.mac, dst=a.router_mac) / packet) for packet in packets]
    has_stopped = threading.Event()

    def flood():
        while not has_stopped.is_set():
            for frame in frames:
                try:
                    a.socket.send(frame)
                except OSError:
                    return

    sender = threading.Thread(target=flood)
    sender.start()
    try:
        wait_for(lambda: api.get("/v1/counters")["received"] > 5000, "the flood")
        lab.router.stop()
    finally:
        has_stopped.set()
        sender.join()
    log = "\n".join(lab.router.log())
    assert check_books(log)
    with pytest.raises(WrongOutput):
        check_books(re.sub(r"(\d+) sent", lambda sent: f"{int(sent[1]) + 1} sent", log))
