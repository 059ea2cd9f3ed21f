"""The limits of docs/limits.md that no feature's own tests reach."""

import resource
from contextlib import ExitStack, suppress
from functools import partial

import pytest

from rig.api import Api, nth_prefix, start
from rig.kernel import Kernel, wait_for_equal
from rig.waiting import wait_for

MIB = 1 << 20


def test_a_blocklists_lines_and_json(lab):
    lab.peers(1)
    api = start(lab, blocklists=[{"name": "bad"}])
    entries, as_json = "/v1/blocklists/bad/entries", {"Content-Type": "application/json"}

    assert "65536 bytes" in api.refused(413, "POST", entries, "1.1.1.1 ".ljust(65537, "#") + "\n")
    assert "16 MiB" in api.refused(413, "POST", entries, '["2.2.2.2"]'.ljust(16 * MIB + 1), as_json)
    api.post(entries, "3.3.3.3 ".ljust(65536, "#") + "\n")
    assert api.get(entries, format="text").splitlines() == ["3.3.3.3/32"]


@pytest.mark.slow
def test_a_blocklists_entries(lab):
    lab.peers(1)
    api = start(lab, blocklists=[{"name": "bad"}])
    entries = "/v1/blocklists/bad/entries"
    ranges = (f"{nth_prefix(n)[:-4]}1-{nth_prefix(n)[:-4]}254\n" for n in range(2_300_000))

    # Each range makes 14 prefixes.
    assert "32000000 entries" in api.refused(413, "POST", entries, "".join(ranges))
    assert api.get("/v1/blocklists/bad")["state"]["entries"] == 0


def test_a_filters_sources(lab):
    lab.peers(1)
    api = start(lab)
    sources = [nth_prefix(2 * n) for n in range(20_001)]
    rules = [{"action": "drop", "source": part} for part in (sources[:-1], sources[-1:])]

    detail = api.refused(413, "POST", "/v1/filters", {"name": "f", "rules": rules})
    assert "20000 different sources" in detail
    assert api.get("/v1/filters")["filters"] == []


def test_a_lookup_lists_only_so_many_beaten_routes(lab):
    lab.peers(1)
    api = start(lab)
    for source in range(16):
        routes = [f"blackhole default metric {n}" for n in range(64)]
        api.post("/v1/routes", routes, source=f"feed{source}")

    assert len(api.get("/v1/lookup", address="20.0.0.1")["beat"]) == 1000


def test_taps_leave_files_for_the_rest(lab):
    (a,) = lab.peers(1)
    api = start(lab)
    _, hard = resource.prlimit(lab.router.process.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(lab.router.process.pid, resource.RLIMIT_NOFILE, (256, hard))
    loopback = {"name": "self", "loopback": True, "host": True}

    assert "256 open files" in api.refused(413, "POST", "/v1/interfaces", loopback)
    assert [i["name"] for i in api.get("/v1/interfaces")["interfaces"]] == [a.name]


def test_only_so_many_addresses_take_hopds_default_route(lab):
    kernel = Kernel(lab, 1)
    addresses = [f"20.0.{n >> 8}.{n & 255}" for n in range(1024)]
    loopback = {"name": "self", "loopback": True, "host": True}
    kernel.start(
        interfaces=[loopback | {"addresses": [f"{address}/32" for address in addresses]}],
        routes=[f"default via {kernel.peers[0].address}"],
    )

    def sources():
        return {r["src"] for r in kernel.show("-4", "rule") if r.get("priority") == 32765}

    wait_for_equal(sources, lambda: {"all", *addresses})  # and not the port's


def connect_to_metrics(lab):
    connection = lab.switch.socket()
    connection.connect(("127.0.0.1", 9469))
    return connection


@pytest.mark.parametrize(("door", "limit"), [("api", 512), ("metrics", 64)])
def test_connections(lab, door, limit):
    lab.peers(1)
    lab.switch.ip("link set lo up")
    api = start(lab, metrics={"listen": "127.0.0.1:9469"})
    client = api if door == "api" else Api(partial(connect_to_metrics, lab))

    def is_served(stack):
        with suppress(ConnectionError):
            return bool(stack.enter_context(client.begin("HEAD", "/metrics")).recv(1))
        return False

    with ExitStack() as stack:
        for _ in range(limit):
            wait_for(lambda: is_served(stack), "a place")
        assert not is_served(stack)
    with ExitStack() as stack:
        wait_for(lambda: is_served(stack), "a place again")
