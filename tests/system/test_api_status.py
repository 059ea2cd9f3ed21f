"""Status, counters and the tables' statistics."""

import pytest
from scapy.layers.inet import IP
from scapy.layers.l2 import Ether

from rig.api import start, table_of, text_of
from rig.hopd import ONE_WORKER
from rig.packets import arp_request, datagram, number, udp
from rig.ports import balanced_counters


def test_status(lab):
    a, _ = lab.peers(2)
    spare = {"name": "spare", "device": "net_tap9,iface=spare", "enabled": False}
    api = start(lab, interfaces=[spare], routes=["blackhole default"], simd="baseline")
    api.post("/v1/routes", text_of(table_of(range(5), a.address)), source="feed")

    status = api.get("/v1/status")
    sources = {source["name"]: source["routes"] for source in status["sources"] if source["routes"]}
    assert sources == {"connected": 2, "config": 1, "feed": 5}
    expected = {
        "routes": 8,
        "interfaces": 3,
        "interfaces_up": 2,
        "neighbors": 2,
        "control_core": ONE_WORKER["control"],
        "worker_cores": ONE_WORKER["workers"],
        "simd": "baseline",
        "confirm_seconds_left": None,
    }
    assert {key: status[key] for key in expected} == expected


@pytest.mark.parametrize("kind", ["dxr", "lpm"])
def test_fib_statistics_follow_the_table(lab, kind):
    (a,) = lab.peers(1)
    api = start(lab, fib={"ipv4": kind})
    empty = api.get("/v1/fib")

    api.post("/v1/routes", text_of(table_of(range(0, 9000, 3), a.address)))
    full = api.get("/v1/fib")
    assert full["ipv4"]["kind"] == kind
    assert full["ipv4"]["prefixes"] == empty["ipv4"]["prefixes"] + 3000
    assert full["rib"]["routes"] == empty["rib"]["routes"] + 3000
    assert full["nexthops"] == empty["nexthops"] + 1
    assert empty["rib"]["bytes_used"] < full["rib"]["bytes_used"] <= full["rib"]["bytes_held"]
    assert api.fib_is_right()

    api.delete("/v1/routes", source="api")
    assert api.get("/v1/fib")["ipv4"]["prefixes"] == empty["ipv4"]["prefixes"]
    assert api.fib_is_right()


def test_every_frame_is_counted_once(lab):
    a, b = lab.peers(2)
    b.config["mtu"] = 600
    api = start(lab, routes=["blackhole 20.0.0.0/8", "prohibit 21.0.0.0/8"])
    dropped = {
        "blackhole": udp(a.address, "20.0.0.1"),
        "prohibited": udp(a.address, "21.0.0.1"),
        "no_route": udp(a.address, "22.0.0.1"),
        "ttl_expired": udp(a.address, b.address, ttl=1),
        "bad_checksum": udp(a.address, b.address, chksum=1),
        "too_big": udp(a.address, b.address, bytes(1000), flags="DF"),
        "martian_source": udp("127.0.0.1", b.address),
        "wrong_mac": Ether(src=a.mac, dst=b.mac) / IP(src=a.address, dst=b.address),
        "unknown_ethertype": Ether(src=a.mac, dst=a.router_mac, type=0x88B5) / bytes(46),
    }
    before = balanced_counters(api)

    lab.spray(a, [datagram(i, number(a.address), number(b.address)) for i in range(1000)])
    after = balanced_counters(api)
    traffic = {
        new["name"]: (new["received"] - old["received"], new["sent"] - old["sent"])
        for old, new in zip(before["interfaces"], after["interfaces"], strict=True)
    }
    assert traffic[a.name][0] == 1000
    assert traffic[b.name][0] == 0
    assert traffic[b.name][1] >= 1000  # announcements by ARP may add to it

    fragmented = udp(a.address, b.address, bytes(1400))
    asking = arp_request(a.mac, a.address, a.router_address)
    lab.exchange(a, *dropped.values(), fragmented, asking)
    after = balanced_counters(api)
    drops = {name: count - before["drops"][name] for name, count in after["drops"].items()}
    assert {name: count for name, count in drops.items() if count} == dict.fromkeys(dropped, 1)
    assert after["dropped"] == sum(after["drops"].values())
    assert after["received"] == sum(worker["received"] for worker in after["workers"])


def test_the_counters_balance_after_held_packets_and_a_deleted_interface(lab):
    a, b = lab.peers(2)
    api = start(lab)
    lab.exchange(a, udp(a.address, b.address), *[udp(a.address, b.address_of(9))] * 3)
    before = api.get("/v1/counters")

    api.delete(f"/v1/interfaces/{b.name}")
    after = balanced_counters(api)
    assert after["dropped"] >= 3
    assert after["received"] >= before["received"]
    assert after["sent"] >= before["sent"]
