"""VRFs through the config, the API, hopctl and saved state; recursive and backup next hops."""

import json

import pytest
from scapy.layers.l2 import Ether

from rig.api import crash, crash_and_resume, next_hop_of, resume, saved_format, start, under_traffic
from rig.hopctl import Hopctl
from rig.packets import echo_request, icmp_error, only, udp
from rig.waiting import wait_for

ROUTES, VRFS = "/v1/routes", "/v1/vrfs"
BLUE = {"name": "blue", "table": 10}


def start_with_blue(lab, *links, **settings):
    for link in links:
        link.config["vrf"] = "blue"
    return start(lab, vrfs=[BLUE], **settings)


def test_packets_and_errors_cross_only_where_a_route_says_so(lab, family):
    a, b, c = lab.peers(3, family)
    api = start_with_blue(lab, b, c, routes=[f"{family.far} via {c.address} vrf blue"])
    assert next_hop_of(lab, b, family.far_address) == c.mac
    for sender, target in (a, family.far_address), (a, b.router_address), (b, a.address):
        packet = udp(sender.address, target)
        assert icmp_error(only(lab.exchange(sender, packet), sender), packet)[1] == 0
    forged = udp(a.address, a.address), echo_request(a.address, b.router_address)
    assert not any(lab.exchange(b, *forged).values())

    for leak in "dev blue", f"via {c.address} dev {c.name}", f"via {c.address} dev blue":
        api.post(ROUTES, f"{family.far} {leak}")
        assert only(lab.exchange(a, udp(a.address, family.far_address)), c)[Ether].dst == c.mac
    assert api.fib_is_right()


def test_two_vrfs_have_the_same_addresses(lab):
    a, b = lab.peers(2)
    b.config["addresses"] += a.config["addresses"]
    twin = {"address": a.address, "interface": b.name, "mac": b.mac}
    start_with_blue(lab, b, neighbors=[twin])
    for peer in a, b:
        reply = only(lab.exchange(peer, echo_request(a.address, a.router_address)), peer)
        assert reply[Ether].dst == peer.mac


@pytest.mark.parametrize(
    ("vrfs", "own", "route", "complaint"),
    [
        ([BLUE], "bleu", None, 'no VRF "bleu"; did you mean "blue"?'),
        ([BLUE, BLUE], "main", None, 'already a VRF "blue"'),
        ([BLUE, {"name": "red", "table": 10}], "main", None, "another VRF has table 10"),
        ([{"name": "red", "table": 254}], "main", None, "one of Linux's own"),
        ([{"name": "main"}], "main", None, "always there"),
        ([{"name": "wan"}], "main", None, "a VRF's name too"),
        ([BLUE], "blue", "blackhole default vrf red", 'no VRF "red"'),
        ([BLUE], "blue", "default dev blue vrf blue", "back into it"),
        ([BLUE], "blue", "default via fe80::1 dev blue", "has no link"),
        ([BLUE], "blue", "default dev wan vrf blue vrf main", "twice"),
        ([], "main", "default via 192.0.2.7 backup", "to stand in for"),
        ([], "main", "default dev wan resolve-via-default", 'needs "via"'),
    ],
)
def test_a_wrong_config_names_its_line_and_cause(lab, vrfs, own, route, complaint):
    wan = {"name": "wan", "device": "net_null0", "vrf": own}
    lab.router.write_config({"vrfs": vrfs, "interfaces": [wan], "routes": [route] if route else []})
    result = lab.router.run("--check", "--config", lab.router.config_path)
    assert result.returncode == 1
    assert "hopd.yaml:" in result.stderr
    assert complaint in result.stderr


def test_a_request_for_several_vrfs_applies_whole_and_lasts(lab):
    a, b = lab.peers(2)
    api = start_with_blue(lab, b)
    api.post(VRFS, {"name": "red"}, status=201)
    api.post(ROUTES, f"20.0.0.0/8 via {a.address}", source="feed")
    assert saved_format(lab) == 1
    main = [f"20.0.0.0/8 via {a.address}"]
    blue = [f"20.{n // 256}.{n % 256}.0/24 via {b.address} vrf blue" for n in range(1500)]
    red = ["default dev blue vrf red", "blackhole 20.0.0.0/8 vrf red"]
    text = "\n".join(reversed(main + blue + red))

    wrong = f"{text}\nblackhole default vrf green"
    assert "line 1504: there is no VRF" in api.refused(400, "PUT", ROUTES, wrong, source="feed")
    assert "request is for VRF red" in api.refused(400, "POST", ROUTES, text, vrf="red")
    assert api.lines(source="feed") == main
    assert api.put(ROUTES, text, source="feed")["added"] == 1502
    api.delete(ROUTES, source="feed", vrf="blue", prefix=blue.pop(700).split()[0])
    assert "in VRF red" in api.refused(404, "DELETE", ROUTES, blue[0].replace("blue", "red"))
    assert saved_format(lab) == 2
    assert api.lines(source="feed") == main + blue + red
    assert api.lines(source="feed", vrf="main") == main
    assert api.lines(prefix="20.0.0.0/8", match="exact", source="feed") == [main[0], red[1]]

    pages = [api.get(ROUTES, source="feed", limit=750)]
    while pages[-1]["next"]:
        pages.append(api.get(ROUTES, source="feed", limit=750, **{"from": pages[-1]["next"]}))
    assert [len(page["routes"]) for page in pages] == [750, 750, 2]
    listed = [route for page in pages for route in page["routes"]]
    assert api.put(ROUTES, listed, source="feed")["unchanged"] == 1502

    assert api.put(ROUTES, "prohibit default", source="feed", vrf="blue")["removed"] == 1499
    crash_and_resume(lab)
    assert api.lines(source="feed") == [*main, "prohibit default vrf blue", *red]
    assert api.put(ROUTES, red[1], source="feed")["removed"] == 3
    crash_and_resume(lab)
    assert api.lines(source="feed") == red[1:]
    for method, path in ("GET", ROUTES), ("GET", "/v1/fib"), ("GET", "/v1/fib/verify"):
        assert "no VRF" in api.refused(404, method, path, vrf="green")
    assert "no VRF" in api.refused(404, "DELETE", ROUTES, source="feed", vrf="green")


def test_a_vrf_is_deleted_only_when_nothing_is_lost(lab):
    _, b = lab.peers(2)
    api = start_with_blue(lab, b, routes=["blackhole 30.0.0.0/8 vrf blue"])
    api.post(ROUTES, "blackhole 20.0.0.0/8", vrf="blue")
    assert f"interface {b.name}" in api.refused(409, "DELETE", f"{VRFS}/blue")
    api.patch(f"/v1/interfaces/{b.name}", {"vrf": None})
    assert "config's routes" in api.refused(400, "DELETE", f"{VRFS}/blue")
    without = {"routes": None, "vrfs": None}
    for query in {"dry_run": "true"}, {}:
        assert "1 route of source api" in api.refused(409, "PATCH", "/v1/config", without, **query)
    api.delete(ROUTES, source="api", vrf="blue")
    api.patch("/v1/config", without)
    assert [vrf["name"] for vrf in api.get(VRFS)["vrfs"]] == ["main"]
    api.refused(409, "DELETE", f"{VRFS}/main")
    crash_and_resume(lab)
    api.refused(404, "GET", f"{VRFS}/blue")


def test_a_restart_on_the_same_file_gives_the_same_config(lab):
    lab.peers(1)
    api = start_with_blue(lab, routes=[])
    for table in 11, 12:
        api.patch(f"{VRFS}/blue", {"table": table})
    before = api.get("/v1/config")
    crash_and_resume(lab)
    assert api.get("/v1/config") == before


def test_the_tables_of_a_vrf_cost_by_its_routes(lab):
    lab.peers(1)
    api = start(lab, vrfs=[BLUE])

    def bytes_held():
        fib = api.get("/v1/fib", vrf="blue")
        assert all(fib[f]["bytes_used"] <= fib[f]["bytes_held"] for f in ("ipv4", "ipv6"))
        return fib["ipv4"]["bytes_held"] + fib["ipv6"]["bytes_held"]

    assert api.get("/v1/fib/verify", vrf="blue")["checked"] < 1000
    empty = bytes_held()
    api.post(ROUTES, ["blackhole 20.0.0.0/8", "blackhole 2001:db8::/32"], vrf="blue")
    assert empty < 16_000 < bytes_held() < 64_000
    assert api.get("/v1/fib/verify", vrf="blue")["checked"] < 5000
    assert api.fib_is_right()


def test_saved_routes_wait_for_a_vrf_that_has_left_the_file(lab):
    a, b = lab.peers(2)
    api = start_with_blue(lab)
    routes = ["20.0.0.0/8 dev blue", f"default via {b.address} dev {b.name} vrf blue"]
    api.post(ROUTES, routes)
    crash(lab.router)
    lab.router.write_config(lab.config())
    resume(lab)
    assert any("VRF blue is not in the config" in line for line in lab.router.log())
    assert api.get(f"{VRFS}/blue")["state"]["configured"] is False
    assert api.action("20.0.0.1") == "no_route"
    api.post(VRFS, BLUE, status=201)
    assert api.lines(source="api") == routes
    assert next_hop_of(lab, a, "20.0.0.1") == b.mac


def test_undoing_a_vrf_keeps_the_routes_that_were_added_to_it(lab):
    lab.peers(1)
    api = start(lab)
    api.post(VRFS, BLUE, status=201, confirm=2)
    api.post(ROUTES, "blackhole default vrf blue")
    wait_for(lambda: not api.get(f"{VRFS}/blue")["state"]["configured"], "the undoing")
    assert api.delete(ROUTES, source="api", vrf="blue")["removed"] == 1
    api.refused(404, "GET", f"{VRFS}/blue")


def test_vrfs_come_and_go_under_traffic(lab):
    a, b, c = lab.peers(3)
    api = start_with_blue(lab, b, routes=[f"20.0.0.0/8 via {b.address} vrf blue"])
    api.post(ROUTES, "20.0.0.0/8 dev blue")

    def churn():
        for n in range(15):
            name = f"red{n}"
            api.post(VRFS, {"name": name}, status=201)
            api.patch(f"/v1/interfaces/{c.name}", {"vrf": name})
            api.post(ROUTES, "20.0.0.0/8 dev blue", vrf=name)
            api.post(ROUTES, f"20.0.0.0/9 dev {name}")
            api.patch(f"{VRFS}/blue", {"table": 100 + n})
            api.delete(ROUTES, prefix="20.0.0.0/9")
            api.delete(ROUTES, source="api", vrf=name)
            api.patch(f"/v1/interfaces/{c.name}", {"vrf": "main"})
            api.delete(f"{VRFS}/{name}")

    _, rounds = under_traffic(lab, a, [f"20.0.0.{n}" for n in range(1, 65)], churn)
    assert {mac for macs in rounds for mac in macs} == {b.mac}


def test_hopctl(lab):
    a, b = lab.peers(2)
    lab.start()
    hopctl = Hopctl(lab)
    hopctl("vrf add blue table 10")
    hopctl(f"interface set {b.name} vrf blue")
    hopctl("route add 20.0.0.0/8 dev blue")
    (lab.folder / "linux.txt").write_text(
        f"default via {b.address} dev {b.name} proto bgp metric 20 \n"
        "unreachable default metric 4278198272 \n"
        f"10.2.0.0/16 dev {b.name} proto kernel scope link src {b.router_address} \n"
        "127.0.0.0/8 dev blue proto kernel scope link src 127.0.0.1 \n"
        f"anycast fe80:: dev {b.name} proto kernel metric 0 pref medium\n"
        f"multicast ff00::/8 dev {b.name} proto kernel metric 256 pref medium\n"
    )
    assert hopctl("route load linux.txt source linux vrf blue").startswith("2 added")
    hopctl("vrf set blue table 11")
    assert hopctl.rows("vrf")[1:] == [["main", "-", "2", a.name], ["blue", "11", "3", b.name]]
    assert [
        hopctl(f"route count {words}") for words in ("", "vrf blue", "vrf blue source api")
    ] == [
        "5\n",
        "3\n",
        "0\n",
    ]
    assert hopctl.lines("route show vrf blue source linux") == [
        f"default via {b.address} dev {b.name} metric 20 vrf blue",
        "unreachable default metric 4278198272 vrf blue",
    ]
    explained = hopctl("route get 20.0.0.1")
    assert "goes on in VRF blue" in explained
    assert b.mac in explained
    assert b.mac in hopctl("route get 30.0.0.1 vrf blue")
    assert hopctl.json("fib show vrf blue")["rib"]["routes"] == 3
    assert "agrees" in hopctl("fib verify vrf blue")
    hopctl("route add 20.0.0.0/8 dev main vrf blue")
    assert "in a circle" in hopctl("route get 20.0.0.1")
    hopctl("route del 20.0.0.0/8 vrf blue")
    hopctl(f"interface set {b.name} vrf main")
    assert "route flush source linux vrf blue" in hopctl.error(1, "vrf del blue")
    hopctl("route flush source linux vrf blue")
    hopctl("vrf del blue")
    assert "no VRF" in hopctl.error(1, "route show vrf blue")


def test_recursive_and_backup_next_hops_are_listed_saved_and_explained(lab):
    a, b, c = lab.peers(3)
    api = start(lab)
    hopctl = Hopctl(lab)
    lines = [
        f"default nexthop via {b.address} nexthop via {c.address} backup",
        "20.0.0.0/8 via 172.16.0.1 resolve-via-default",
    ]
    for line in lines:
        hopctl(f"route add {line}")
    assert saved_format(lab) == 2
    assert api.lines(source="api") == lines
    listing = json.dumps(api.get(ROUTES, source="api")).encode()
    assert api.put(ROUTES, listing, source="api")["unchanged"] == 2

    assert f'172.16.0.1 is reached through "{lines[0]}"' in hopctl("route get 20.0.0.1")
    assert hopctl.rows("route get 20.0.0.1")[6:8] == [
        [b.address, b.name, b.mac, "static", "1500", "100%"],
        [c.address, "(backup)", c.name, c.mac, "static", "1500", "0%"],
    ]
    assert next_hop_of(lab, a, "20.0.0.1") == b.mac
    b.set_state("down")
    wait_for(lambda: next_hop_of(lab, a, "20.0.0.1") == c.mac, "the backup to take over")
