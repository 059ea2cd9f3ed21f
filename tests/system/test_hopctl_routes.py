"""hopctl route, against a real hopd."""

import gzip
import json
import re
import subprocess

import pytest

from rig.hopctl import HOPCTL, started
from rig.namespace import Namespace
from rig.paths import shared_data


@pytest.fixture
def hopctl(lab):
    return started(lab)


def many_routes(count):
    return "".join(f"20.{n >> 16}.{n >> 8 & 255}.{n & 255} via 10.1.0.2\n" for n in range(count))


def test_add_replace_and_del(hopctl):
    assert hopctl("route add 20.0.0.0/8 via 10.1.0.2") == ""
    assert hopctl.error(1, "route add 20.0.0.0/8 via 10.2.0.2")
    assert hopctl("ro rep 20.0.0.0/8 v 10.2.0.2") == ""
    assert hopctl(["route", "add", "source", "feed", "blackhole 20.1.0.0/16 metric 5"]) == ""
    assert hopctl.lines("route show root 20.0.0.0/8") == [
        "20.0.0.0/8 via 10.2.0.2 # api",
        "blackhole 20.1.0.0/16 metric 5 # feed",
    ]
    assert hopctl.lines("route 20.0.0.0/8") == ["20.0.0.0/8 via 10.2.0.2 # api"]
    assert hopctl("route show default") == ""
    assert [hopctl(f"route count {w}") for w in ("", "so feed", "so x")] == ["4\n", "1\n", "0\n"]

    assert hopctl.error(1, "route del 20.1.0.0/16")
    assert hopctl("route delete 20.0.0.0/8") == ""
    assert hopctl("route flush source feed") == "1 route removed\n"
    assert hopctl.json("route count") == {"routes": 2}


def test_a_route_that_does_not_work_is_never_silent(hopctl):
    result = hopctl.attempt("route add 20.0.0.0/8 via 172.16.0.1")
    assert (result.returncode, result.stdout) == (0, "")
    assert "warning: the route is unresolved" in result.stderr
    assert hopctl.json("route add 21.0.0.0/8 via 172.16.0.1")["unresolved"] == 1

    assert hopctl.error(1, "route add 22.1.2.3/8 via 10.1.0.2").startswith("22.1.2.3/8 has host")
    assert 'did you mean "metric"' in hopctl.error(1, "route add 22.0.0.0/8 dev eth1 metirc 1")
    assert hopctl.error(1, "route add 22.0.0.0/8 dev eth1 proto kernel")
    assert hopctl.error(1, "route add 22.0.0.0/8 dev eth1 dry-run")
    assert "a&b=c" in hopctl.error(1, "route add 22.0.0.0/8 dev eth1 source a&b=c")

    result = hopctl.attempt("route flush source connected --json")
    assert (result.returncode, result.stdout) == (1, "")
    assert json.loads(result.stderr)["status"] == 409

    assert hopctl.error(1, ["route", "del", " "])  # must not be taken for a flush
    assert hopctl("route count source api") == "2\n"


def test_get_explains(hopctl):
    script = """
        route add default via 10.1.0.2
        route add 20.0.0.0/8 nexthop via 10.1.0.2 weight 3 nexthop via 10.2.0.2
        route add 20.0.0.0/8 via 10.2.0.2 source feed
        route add 20.0.0.0/8 via 10.2.0.2 metric 9
        route add 20.1.0.0/16 via 172.16.0.1 --json
        route add prohibit 21.0.0.0/8
    """
    hopctl("", input=script)
    fate, match, *tables = hopctl.lines("route get 20.1.2.3")
    assert fate == "Packets to 20.1.2.3 are forwarded."
    assert match == (
        'The best match is "20.0.0.0/8 nexthop via 10.1.0.2 weight 3 nexthop via 10.2.0.2", '
        "from source api."
    )
    assert [re.split(r"  +", line) for line in tables] == [
        [""],
        ["NEXT HOP", "INTERFACE", "MAC", "STATE", "MTU", "FLOWS"],
        ["10.1.0.2", "eth1", "02:aa:00:01:00:02", "static", "1500", "75%"],
        ["10.2.0.2", "eth2", "02:aa:00:02:00:02", "static", "1500", "25%"],
        [""],
        ["PASSED OVER", "SOURCE", "WHY"],
        ["20.1.0.0/16 via 172.16.0.1", "api", "unresolved"],
        ["20.0.0.0/8 via 10.2.0.2", "feed", "its source ranks lower"],
        ["20.0.0.0/8 via 10.2.0.2 metric 9", "api", "higher metric"],
        ["default via 10.1.0.2", "api", "shorter prefix"],
    ]
    assert "prohibited" in hopctl("route get 21.0.0.1")
    assert "the router itself" in hopctl("route get 10.1.0.1")
    assert "on link" in hopctl("route get 10.1.0.2")
    assert "not routable" in hopctl("route get 127.0.0.1")
    hopctl("route del default")
    assert "no usable route" in hopctl("route get 30.0.0.1")
    assert hopctl.json("route get 30.0.0.1")["action"] == "no_route"


def test_a_large_table_streams_in_and_out(hopctl, lab):
    (lab.folder / "table").write_text(many_routes(50_000) + "21.0.0.0/8 via 172.16.0.1\n")
    assert hopctl("route load table source feed") == (
        "50001 added, 0 changed, 0 removed, 0 unchanged, 1 unresolved; "
        "source feed has 50001 routes\n"
    )
    for option in "", "--json":
        again = hopctl.bash(
            f"hopctl {option} route show source feed | hopctl route load - source feed replace"
        )
        assert again.stdout.startswith("0 added, 0 changed, 0 removed, 50001 unchanged"), again
    assert len(hopctl.json("route show source feed")["routes"]) == 50_001

    cut_off = hopctl.bash("hopctl route show source feed | head -1")
    assert (cut_off.returncode, cut_off.stderr) == (0, "")
    assert cut_off.stdout == "20.0.0.0/32 via 10.1.0.2\n"

    (lab.folder / "small.gz").write_bytes(gzip.compress(many_routes(1).encode()))
    assert hopctl.json("route load small.gz replace source feed")["removed"] == 50_000
    assert "agrees" in hopctl("fib verify")


def test_load_names_the_place_of_an_error(hopctl, lab):
    text = many_routes(2) + "21.0.0.1/8 via 10.1.0.2\n"
    (lab.folder / "bad.txt").write_text(text)
    (lab.folder / "bad.json").write_text('[{"prefix": "21.0.0.1/8", "via": "10.1.0.2"}]')
    (lab.folder / "empty").touch()
    assert hopctl.error(1, "route load bad.txt").startswith("bad.txt:3: 21.0.0.1/8 has host bits")
    assert hopctl.error(1, "route load -", input=text).startswith("stdin:3: ")
    assert hopctl.error(1, "route load bad.json").startswith("bad.json:")
    assert hopctl.error(1, "route load absent") == "absent: No such file or directory"
    assert hopctl.error(1, "route load .") == ".: Is a directory"
    assert hopctl.error(1, "route load empty replace")
    assert hopctl.error(1, "route load - replace", input="")
    assert hopctl("route count source api") == "0\n"


def test_a_killed_load_changes_nothing(hopctl):
    with hopctl.spawn(HOPCTL, "route", "load", "-", stdin=subprocess.PIPE) as load:
        load.stdin.write(many_routes(20_000).encode())  # more than a pipe holds
        load.stdin.flush()
        load.kill()
        load.wait()
    hopctl("route add 21.0.0.0/8 via 10.1.0.2")
    assert hopctl("route count source api") == "1\n"


def test_loads_what_ip_route_show_prints(hopctl):
    linux = Namespace()
    try:
        linux.ip(
            "link add eth1 up type veth peer name eth2",
            "link set eth2 up",
            "address add 10.1.0.1/16 dev eth1",
            "address add 10.2.0.1/16 dev eth2",
            "route add default via 10.1.0.2 proto bgp metric 20",
            "route add 20.0.0.0/8 nexthop via 10.1.0.2 weight 2 nexthop via 10.2.0.2",
            "route add 21.0.0.0/8 dev eth2 src 10.2.0.1",
            "route add blackhole 22.0.0.0/8",
        )
        listing = linux.ip("route show")
    finally:
        linux.close()
    assert hopctl("route load -", input=listing).startswith("4 added")
    assert hopctl.lines("route show source api") == [
        "default via 10.1.0.2 dev eth1 metric 20",
        "20.0.0.0/8 nexthop via 10.1.0.2 dev eth1 weight 2 nexthop via 10.2.0.2 dev eth2",
        "21.0.0.0/8 dev eth2",
        "blackhole 22.0.0.0/8",
    ]


def test_loads_mrt(hopctl):
    load = f"route load {shared_data('mrt/openbgpd_rib_table-v2')} via 10.1.0.2"
    peers = re.findall(r"\d+\.\d+\.\d+\.\d+", hopctl.error(1, f"{load} peer 192.0.2.99"))
    summary = hopctl(f"{load} peer {peers[-1]}")
    assert re.match(r"[1-9]\d* added, .* 0 unresolved", summary)
    assert {row[2] for row in hopctl.rows("route show source api")} == {"10.1.0.2"}
