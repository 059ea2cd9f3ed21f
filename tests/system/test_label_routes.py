"""Routes with MPLS labels in the config, the API, hopctl and saved state. No frame is switched."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from rig.api import crash_and_resume, saved_format, start
from rig.hopctl import Hopctl
from rig.kernel import Kernel
from rig.waiting import wait_for

ROUTES = "/v1/routes"
FORMAT_2 = Path(__file__).with_name("state_format_2.sql")
BLUE = {"name": "blue"}
LINES = [
    "20.0.0.0/8 encap mpls 16/17/18/19/1048575 via 10.1.0.2",
    "3fff::/20 nexthop encap mpls 2 via fe80::1 dev eth1 nexthop encap mpls 0 via fe80::2 dev eth1",
    "16 as to 200/300 via inet 10.1.0.2",
    "16 via inet 10.2.0.2 metric 5",
    "17 dev lo",
    "18 dev blue",
    "blackhole 19",
    "1048575 nexthop as to 0 via inet 10.1.0.2 weight 3 nexthop via inet 10.2.0.2 backup",
]


def test_they_list_load_back_and_outlast_a_crash(lab):
    lab.peers(2)
    api = start(lab, vrfs=[BLUE])
    api.post(ROUTES, "\n".join(reversed(LINES)))
    crash_and_resume(lab)
    assert api.lines(source="api") == LINES
    assert api.lines(source="api", family="mpls") == LINES[2:]
    assert api.lines(source="api", family="ipv6") == LINES[1:2]
    assert api.lines(source="api", prefix=16) == LINES[2:4]
    assert api.count("api") == len(LINES)
    assert api.get("/v1/fib")["mpls"]["prefixes"] == 5
    assert api.fib_is_right()

    listed, position = [], "default"
    while position:
        page = api.get(ROUTES, source="api", limit=1, from_=position)
        listed, position = listed + page["routes"], page["next"]
    assert (listed[2]["label"], listed[2]["labels"]) == (16, [200, 300])
    assert api.put(ROUTES, listed, source="api")["unchanged"] == len(LINES)

    assert "label 7 is reserved" in api.refused(400, "POST", ROUTES, "99 dev lo\n7 dev lo")
    assert "back into it" in api.refused(400, "POST", ROUTES, "99 dev lo\ndefault dev main")
    assert "belongs to no VRF" in api.refused(400, "POST", ROUTES, "99 dev lo", vrf="blue")
    api.refused(404, "DELETE", ROUTES, "16 as to 201 via inet 10.1.0.2")
    api.delete(ROUTES, "16 via inet 10.1.0.2")
    api.delete(ROUTES, prefix=17)
    crash_and_resume(lab)
    assert api.lines(source="api", family="mpls") == [LINES[3], *LINES[5:]]


def test_the_best_usable_route_has_the_label(lab):
    a, b = lab.peers(2)
    api = start(lab, routes=[{"label": 100, "labels": [200], "via": a.address, "metric": 5}])

    def way():
        answer = api.get("/v1/lookup", address=100)
        return [(path["via"], path.get("labels")) for path in answer["paths"]]

    api.post(ROUTES, f"100 via inet {b.address} metric 9")
    assert way() == [(a.address, [200])]
    a.set_state("down")
    wait_for(lambda: way() == [(b.address, None)], "the second route to take over")
    a.set_state("up")
    wait_for(lambda: way() == [(a.address, [200])], "the first route to return")
    api.post(ROUTES, "blackhole 100 expires 1", source="brief")
    wait_for(lambda: not api.count("brief"), "the route to expire")
    api.patch("/v1/config", {"routes": []})
    assert way() == [(b.address, None)]
    assert api.fib_is_right()
    assert [api.action(n) for n in (0, 1, 2, 101)] == ["pop", "reserved_label", "pop", "no_route"]


def test_hopctl_changes_and_explains_them(lab):
    a, _ = lab.peers(2)
    start(lab)
    hopctl = Hopctl(lab)
    hopctl(f"route add 172.16.0.1 encap mpls 30/31 via {a.address}")
    hopctl("route add 100 as to 200 via inet 172.16.0.1")
    hopctl("route add 101 dev lo")
    assert hopctl.lines("route show mpls") == [
        "100 as to 200 via inet 172.16.0.1 # api",
        "101 dev lo # api",
    ]
    assert hopctl.lines("route show 101") == ["101 dev lo # api"]
    explanation = hopctl.lines("route get 100")
    assert explanation[:3] == [
        "Packets with label 100 are forwarded.",
        'The best match is "100 as to 200 via 172.16.0.1", from source api.',
        f'172.16.0.1 is reached through "172.16.0.1/32 encap mpls 30/31 via {a.address}", '
        "from source api.",
    ]
    assert explanation[-1].split()[:4] == [a.address, "with", "30/31", a.name]
    assert "have it popped" in hopctl("route get 101")
    assert ["MPLS", "FIB", "(direct)", "2", "4.0", "KiB", "4.0", "KiB"] in hopctl.rows("fib show")
    assert "is not a label" in hopctl.error(2, "route get 1048576")
    hopctl("route del 100")
    assert hopctl("route count source api") == "2\n"


@pytest.mark.parametrize("line", ["100 dev lo", "30.0.0.0/8 encap mpls 100 via 192.0.2.7"])
def test_a_store_of_format_2_opens_whole_and_labels_make_it_3(lab, line):
    """The fixture is never made again: it stands for the stores that exist."""
    lab.router.state_dir.mkdir()
    with closing(sqlite3.connect(lab.router.state_dir / "state.db")) as database:
        database.executescript(FORMAT_2.read_text())
    wan = {"name": "wan", "device": "net_tap0,iface=wan0", "addresses": ["192.0.2.1/24"]}
    api = start(lab, interfaces=[wan], vrfs=[BLUE])
    assert [line.partition(" #")[0] for line in api.lines(source="api")] == [
        "default nexthop via 192.0.2.7 nexthop via 192.0.2.8 backup",
        "20.0.0.0/8 via 10.9.9.9 resolve-via-default metric 7",
        "3fff::/20 via fe80::1 dev wan",
        "21.0.0.0/8 dev main vrf blue",
    ]
    assert saved_format(lab) == 2
    api.post(ROUTES, line)
    api.post(ROUTES, "blackhole default vrf blue")  # which needs only format 2
    assert saved_format(lab) == 3
    assert api.count("api") == 6


def test_linux_is_given_no_path_stripped_of_its_labels(lab):
    kernel = Kernel(lab)
    kernel.start(
        routes=[
            "20.0.0.0/8 encap mpls 100 via 10.1.0.2",
            "21.0.0.0/8 via 20.0.0.1",
            "22.0.0.0/8 nexthop encap mpls 100 via 10.1.0.2 nexthop via 10.2.0.2",
            "100 via inet 10.1.0.2",
        ]
    )
    kernel.expect_given("22.0.0.0/8 via 10.2.0.2 dev wan2")
    kernel.ip("route add 30.0.0.0/8 via 10.1.0.2")
    kernel.expect("30.0.0.0/8 via 10.1.0.2 dev wan1")
    assert kernel.verify()["differences"] == 0


@pytest.mark.slow
def test_every_label_has_a_route_and_distinct_out_labels_are_limited(lab):
    a, _ = lab.peers(2)
    api = start(lab)
    labels = range(16, 1 << 20)
    api.put(
        ROUTES, "".join(f"{n} as {16 + n % 60000} via {a.address}\n" for n in labels), source="x"
    )
    crash_and_resume(lab)
    assert api.get("/v1/fib")["mpls"]["prefixes"] == len(labels)
    more = "".join(f"{n} as {100000 + n} via {a.address}\n" for n in range(16, 6000))
    assert "65000 distinct next hops" in api.request("POST", ROUTES, more).content()["detail"]
    assert api.count("api") == 0
    assert api.fib_is_right()
    api.delete(ROUTES, source="x")
    assert api.post(ROUTES, more)["added"] == 6000 - 16
    assert api.fib_is_right()
