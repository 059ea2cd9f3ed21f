"""hopctl's commands for the config and the router's state, against a real hopd."""

import json
from unittest.mock import ANY

import pytest

from rig.hopctl import Hopctl, started
from rig.packets import udp
from rig.waiting import wait_for


@pytest.fixture
def hopctl(lab):
    return started(lab)


def interface(hopctl, name):
    (found,) = hopctl.json(f"interface show {name}")["interfaces"]
    return found


def test_status_fib_and_counters(hopctl, lab):
    status = hopctl.rows("status")
    assert ["interfaces", "2", "of", "2", "up"] in status
    assert ["connected", "2"] in status
    assert hopctl.json("status")["routes"] == 2
    assert hopctl.rows("fib")[1][:3] == ["IPv4", "FIB", "(dxr)"]
    assert hopctl.json("fib verify")["mismatches"] == 0

    peer = lab.links[0]
    lab.exchange(peer, udp(peer.address, "20.0.0.1"))
    drops = [[name, str(n)] for name, n in hopctl.json("counters")["drops"].items() if n]
    rows = hopctl.rows("counters")
    assert rows[rows.index(["DROP", "REASON", "PACKETS"]) + 1 :] == drops == [["no_route", "1"]]


def test_interfaces(hopctl):
    heading, first, _ = hopctl.lines("link")
    assert first.split()[:4] == ["eth1", "up", "02:00:00:00:01:01", "1500"]
    assert heading.index("ADDRESSES") == first.index("10.1.0.1/16")

    assert hopctl("link set dev eth1 down mtu 1400 address 02-00-00-00-00-09") == ""
    changed = interface(hopctl, "eth1")
    assert (changed["enabled"], changed["mtu"]) == (False, 1400)
    assert changed["mac"] == "02:00:00:00:00:09"
    hopctl("link set eth1 up")
    assert interface(hopctl, "eth1").items() >= {"enabled": True, "mtu": 1400}.items()

    assert hopctl("interface add d device net_tap9,iface=extra mtu 1300") == ""
    assert interface(hopctl, "d")["mtu"] == 1300
    assert hopctl("interface delete d") == ""
    assert hopctl.error(1, "interface show d")
    assert hopctl.error(1, "link set eth1 mtu 1")
    assert "UTF-8" in hopctl.error(1, ["link", "set", "eth1", "device", b"net_\xff"])


def test_addresses(hopctl):
    assert hopctl("addr add 10.9.0.1/24 dev eth1") == ""
    assert hopctl("addr add dev eth1 10.8.0.1") == ""
    assert hopctl.error(1, "addr add 10.9.0.1/24 dev eth1")
    assert hopctl("addr del 10.1.0.1/16 dev eth1") == ""
    assert sorted(hopctl.rows("addr show dev eth1")[1:]) == [
        ["10.8.0.1/32", "eth1", "ready"],
        ["10.9.0.1/24", "eth1", "ready"],
        ["fe80::ff:fe00:101/64", "eth1", ANY, "automatic"],
    ]
    listed = {"address": "10.2.0.1/16", "interface": "eth2", "state": "ready", "automatic": False}
    assert listed | {"virtual": False, "virtual_mac": None} in hopctl.json("addr")["addresses"]


def test_loopbacks_and_the_switches_of_ipv6(hopctl):
    assert hopctl("interface add lo loopback") == ""
    assert hopctl("addr add 2001:DB8:0::1 dev lo") == ""
    assert " ".join(hopctl.rows("link show lo")[1]) == "lo up - - - loopback 2001:db8::1/128"
    assert hopctl.rows("addr show lo")[1:] == [["2001:db8::1/128", "lo", "ready"]]
    assert "has no device" in hopctl.error(1, "interface hardware lo")
    assert len(hopctl.json("rss show")["interfaces"]) == 2
    assert "has no link" in hopctl.error(1, "link set lo ra on")
    assert "needs device" in hopctl.error(2, "interface add x")
    assert "not both" in hopctl.error(2, "interface add x loopback device net_null0")

    hopctl("link set eth1 ra on")
    assert interface(hopctl, "eth1")["router_advertisement"] is True
    assert "needs IPv6" in hopctl.error(1, "link set eth1 ipv6 off")
    hopctl("link set eth1 ipv6 off ra off")
    assert hopctl.rows("addr show eth1")[1:] == [["10.1.0.1/16", "eth1", "ready"]]


def test_neighbors(lab):
    (host,) = lab.hosts(1)
    hopctl = started(lab)
    host.ping(host.router_address)
    assert hopctl.rows("neigh show dev eth1")[1][:3] == [host.address, "eth1", host.mac]
    assert hopctl("neigh flush dev eth2") == "0 neighbors forgotten\n"
    assert hopctl("neigh flush all") == "1 neighbor forgotten\n"

    assert hopctl("neigh add 10.2.0.9 lladdr 02:00:00:00:00:09 dev eth2 nud perm") == ""
    assert hopctl.error(1, "neigh add 10.2.0.9 lladdr 02:00:00:00:00:0a dev eth2")
    assert hopctl("neighbour replace 10.2.0.9 dev eth2 mac 02:00:00:00:00:0A") == ""
    assert hopctl.rows("neigh 10.2.0.9")[1:] == [
        ["10.2.0.9", "eth2", "02:00:00:00:00:0a", "static"]
    ]
    assert hopctl("neigh del 10.2.0.9 dev eth2") == ""
    assert hopctl.json("neigh show 10.2.0.9") == {"neighbors": []}


def test_every_change_of_the_config_can_be_a_dry_run(hopctl, lab):
    hopctl("vrf add blue")
    hopctl("filter create edge")
    hopctl("filter add edge drop protocol udp")
    hopctl("blocklist create bad")
    (lab.folder / "edge.yaml").write_text("rules: [{action: accept}]\n")
    (lab.folder / "bad.txt").write_text("192.0.2.7\n")
    before = hopctl.json("config")
    edited = json.dumps(before | {"routes": ["default via 10.1.0.2"]})
    (lab.folder / "new.json").write_text(edited)
    lab.router.config_path.write_text(edited)
    changes = {
        "interface add": "eth9 device net_tap9",
        "interface set": "eth1 down",
        "interface del": "eth1",
        "address add": "10.9.0.1/24 dev eth1",
        "address del": "10.1.0.1/16 dev eth1",
        "neighbor add": "10.1.0.9 lladdr 02:00:00:00:00:09 dev eth1",
        "neighbor replace": "10.1.0.2 lladdr 02:00:00:00:00:09 dev eth1",
        "neighbor del": "10.1.0.2 dev eth1",
        "vrf add": "red",
        "vrf set": "blue table 10",
        "vrf del": "blue",
        "filter create": "core",
        "filter add": "edge accept",
        "filter del": "edge 1",
        "filter load": "edge edge.yaml",
        "filter set": "edge default drop",
        "filter destroy": "edge",
        "blocklist create": "worse",
        "blocklist set": "bad file bad.txt",
        "blocklist destroy": "bad",
        "config apply": "new.json",
        "config reload": "",
    }
    commands = hopctl.json("help")["commands"]
    need_buckets = {"rss move", "rss rebalance", "rss reset"}  # see test_rss.py
    assert changes.keys() | need_buckets == {
        f"{c['object']} {c['verb']}" for c in commands if "[confirm SECONDS] [dry" in c["usage"]
    }
    for command, words in changes.items():
        *listed, notice = hopctl.lines(f"{command} {words} confirm 60 dry-run")
        assert {line[0] for line in listed} <= set("+-~"), command
        assert "dry run" in notice
    assert hopctl.json("config") == before


def test_confirm(hopctl):
    assert "undone in 60 s" in hopctl("link set eth1 mtu 1400 confirm 60")
    assert "config confirm" in hopctl("status")
    assert hopctl("config confirm") == ""
    assert hopctl.error(1, "config confirm")

    assert hopctl.json("link set eth1 mtu 1300 confirm 1")["changes"][0]["to"] == 1300
    wait_for(lambda: interface(hopctl, "eth1")["mtu"] == 1400, "the change to be undone")


def test_show_apply_diff_and_reload(hopctl, lab):
    assert hopctl("config diff") == ""
    assert hopctl("config apply -", input=hopctl("config show")) == "No changes.\n"
    (lab.folder / "bad.yaml").write_text("interfaces:\n  - {name: a, devise: net_tap0}\n")
    assert hopctl.error(1, "config apply bad.yaml").startswith("bad.yaml:2: unknown key")

    hopctl("link set eth1 mtu 1400")
    hopctl("link set eth2 mtu 1400")
    config = lab.config(flow_hash="l3")
    config["interfaces"][0]["mtu"] = 1300
    lab.router.write_config(config)
    result = hopctl.attempt("config reload")
    assert (result.returncode, result.stdout) == (0, "~ interfaces/eth1/mtu: 1400 -> 1300\n")
    overridden, restart = result.stderr.splitlines()
    assert "eth1" in overridden
    assert '"flow_hash" takes effect when hopd is restarted' in restart

    lab.router.write_config(lab.config())
    assert hopctl("config diff") == "+ interfaces/eth2/mtu: 1400\n"
    assert hopctl("config reload exact") == "- interfaces/eth2/mtu: 1400\n"
    assert hopctl.json("config diff") == {"changes": []}


def test_vlans_and_aggregates_are_made_shown_and_saved(lab):
    ports = [{"name": f"p{n}", "device": f"net_null{n},no-rx=1"} for n in range(2)]
    lab.router.start({"interfaces": ports})
    hopctl = Hopctl(lab)

    hopctl("interface add bond0 members p0,p1 lacp off min_links 2 mtu 1600")
    hopctl("interface add outer parent bond0 vlan 100 vlan_protocol 802.1ad")
    hopctl("interface add inner parent outer vlan 7 mtu 1500")
    before = hopctl.json("interface show")
    lab.router.stop()
    lab.router.start({"interfaces": ports})

    for listing in before, hopctl.json("interface show"):
        mtus = {item["name"]: item["mtu"] for item in listing["interfaces"]}
        assert mtus == {"p0": 1600, "p1": 1600, "bond0": 1600, "outer": 1600, "inner": 1500}
        macs = {item["state"]["mac"] for item in listing["interfaces"]}
        assert macs == {before["interfaces"][0]["state"]["mac"]}
    shown = " ".join(hopctl("interface show").split())
    assert "802.1ad VLAN 100 on bond0" in shown
    assert "bond0 p0 active - - bond0 p1 active - -" in shown
