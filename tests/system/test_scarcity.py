"""Requests while memory runs out: each is carried out whole, or refused and without effect."""

import gzip
import os
import socket

import pytest

from rig.api import BROKEN, Answer, Api, resume, start
from rig.families import IPV4, IPV6
from rig.packets import datagram, number
from rig.scarcity import Scarcity

pytestmark = pytest.mark.slow

IS_THOROUGH = os.environ.get("HOPD_EVERY_ALLOCATION") == "1"

LINES = (
    "20.1.0.0/16 via 10.1.0.2\n"
    "20.1.1.128/25 nexthop via 10.1.0.2 weight 3 nexthop via 10.2.0.2\n"
    "3000:1::/32 via 2001:db8:0:1::2 expires 3600\n"
    "20.2.0.0/16 encap mpls 100/200 via 10.2.0.2\n"
    "300 as 301 via inet 10.2.0.2\n"
)
ROUTE = {"prefix": "3000:2::/32", "via": "2001:db8:0:1::2"}
VLAN = {"name": "lan", "parent": "eth2", "vlan": 10, "addresses": ["10.9.0.1/24", "fd00::1/64"]}
NEIGHBOR = {"address": "10.1.0.9", "interface": "eth1", "mac": "02:00:00:00:00:09"}
RULES = [
    {"action": "drop", "protocol": "udp", "source": "203.0.113.0/24", "destination_port": 123},
    {"action": "reject", "destination": "3000:9::/32"},
]
FLUSH = ("DELETE", "/v1/routes?source=api")
RESTORE = ("POST", "/v1/config/reload?exact=true")
ENTRIES = "/v1/blocklists/bad/entries"


def patch_config(**keys):
    return ("PATCH", "/v1/config", keys), RESTORE


# A request, and the one that undoes it.
CHANGES = {
    "route lines": (("POST", "/v1/routes", LINES), FLUSH),
    "routes in JSON": (("POST", "/v1/routes", [ROUTE]), FLUSH),
    # The other compressions are libarchive's, which does not survive every failure.
    "gzip": (("PUT", "/v1/routes?source=api", gzip.compress(LINES.encode())), FLUSH),
    "a withdrawal": (
        ("DELETE", "/v1/routes?source=kept&prefix=21.0.0.0/8"),
        ("POST", "/v1/routes?source=kept", "21.0.0.0/8 via 10.1.0.2"),
    ),
    "a VLAN": (("POST", "/v1/interfaces", VLAN), RESTORE),
    "an address": (("POST", "/v1/interfaces/eth1/addresses", {"address": "10.8.0.1/24"}), RESTORE),
    "a TAP": (("POST", "/v1/interfaces", VLAN | {"host": True, "host_allow": ["tcp/22"]}), RESTORE),
    "an aggregate": (("POST", "/v1/interfaces", {"name": "bond", "members": ["spare"]}), RESTORE),
    "a bridge": (("POST", "/v1/interfaces", {"name": "br", "bridge": ["spare"]}), RESTORE),
    "a removal": (("DELETE", "/v1/interfaces/old"), RESTORE),
    "a VRF": (("POST", "/v1/vrfs", {"name": "blue"}), RESTORE),
    "a neighbor": (("POST", "/v1/neighbors", NEIGHBOR), RESTORE),
    "a filter": patch_config(filters=[{"name": "edge", "rules": RULES}]),
    "a blocklist": (("POST", "/v1/blocklists", {"name": "more", "file": "bad.txt"}), RESTORE),
    "entries": (
        ("POST", ENTRIES, "192.0.2.9\n3000:8::/32\n"),
        ("DELETE", ENTRIES, "192.0.2.9\n3000:8::/32\n"),
    ),
    "entries in JSON": (("POST", ENTRIES, ["192.0.2.9"]), ("DELETE", ENTRIES, "192.0.2.9")),
    "a reload": (RESTORE, ("PATCH", "/v1/config", {"route_files": []})),
}
READS = [
    "/v1/config",
    "/v1/config?format=yaml",
    "/v1/config/diff",
    "/v1/routes",
    "/v1/routes?format=text",
    "/v1/lookup?address=20.0.0.1",
    "/v1/neighbors",
    "/v1/vrfs",
    "/v1/fib",
    ENTRIES,
]
OPTIONAL = "resident"  # left out if /proc cannot be read
COUNTS = ["/v1/status", "/v1/counters", "/v1/interfaces", "/v1/blocklists", "/metrics"]


class Subject:
    def __init__(self, lab, n_refused):
        self.n_refused = n_refused
        self.lab, self.api, self.scarcity = lab, Api.of(lab.router), Scarcity(lab.router)
        self.sender, _ = lab.peers(2, IPV4, IPV6)
        (lab.folder / "routes.txt").write_text("22.0.0.0/8 via 10.2.0.2\n")
        (lab.folder / "bad.txt").write_text("192.0.2.0/30\n3000:7::/32\n")
        self.sender.config |= {"blocklist": "bad", "filter": {"in": "edge"}}
        start(
            lab,
            interfaces=[
                {"name": "spare", "device": "net_null0,no-rx=1"},
                {"name": "old", "parent": "eth1", "vlan": 20, "addresses": ["10.7.0.1/24"]},
            ],
            routes=["20.0.0.0/8 via 10.2.0.2", "3000::/16 via 2001:db8:0:2::2"],
            route_files=["routes.txt"],
            filters=[{"name": "edge", "rules": RULES[:1]}],
            blocklists=[{"name": "bad", "file": "bad.txt"}],
        )
        self.api.post("/v1/routes", "21.0.0.0/8 via 10.1.0.2", source="kept")
        ways = [(self.sender.address, to) for to in ("20.0.0.1", "20.1.0.1", "10.2.0.2")]
        ways += [(self.sender.address6, to) for to in ("3000::1", "3000:1::1", "3000:2::1")]
        self.probes = [datagram(i, *map(number, way)) for i, way in enumerate(ways)]

    def portrait(self):
        routes = [line.split(" expires")[0] for line in self.api.lines()]
        frames = self.lab.spray(self.sender, self.probes)
        return self.api.get("/v1/config"), routes, self.api.get(ENTRIES), frames

    def watch(self, method, path):
        """Reads a stream that ends after one packet."""
        with self.api.begin(method, path) as connection:
            connection.recv(1, socket.MSG_PEEK)
            self.lab.spray(self.sender, self.probes)
            return Answer.read(connection)

    def attempts(self, request, send=None):
        """Yields each answer, or None if hopd has hung up."""

        def attempt():
            try:
                return (send or self.api.request)(*request)
            except BROKEN:
                return None

        for first, answer in self.scarcity.in_turn(attempt, self.n_refused, IS_THOROUGH):
            assert self.lab.router.process.poll() is None, f"{request} ended hopd"
            assert first or answer.status < 300, answer.body
            if answer and answer.status >= 300 and answer.status != 507:
                assert "memory" in answer.problem(409)
            yield answer


@pytest.fixture(params=[1, 40], ids=["one failure", "40 in a row"])
def subject(lab, request):
    return Subject(lab, request.param)


def shape(content):
    """What stays the same of figures that change."""
    if isinstance(content, str) and "\n" in content:
        return [line.rsplit(" ", 1)[0] for line in content.splitlines() if OPTIONAL not in line]
    if isinstance(content, dict):
        return {key: shape(value) for key, value in content.items() if OPTIONAL not in key}
    return list(map(shape, content)) if isinstance(content, list) else None


def test_changes(lab, subject):
    api = subject.api

    def succeed(request):
        assert (answer := api.request(*request)).status < 300, answer.body

    for name, (request, undoing) in CHANGES.items():
        if request is RESTORE:
            succeed(undoing)
        old = subject.portrait()
        succeed(request)
        new = subject.portrait()
        assert new != old, name
        succeed(undoing)
        n_refusals = 0
        for answer in subject.attempts(request):
            found = subject.portrait()
            # Without an answer, a client cannot know which.
            allowed = [old, new] if not answer else [new] if answer.status < 300 else [old]
            assert found in allowed, name
            n_refusals += found == old
            if found == new:
                succeed(undoing)
        print(f"{name}: {n_refusals} refusals")
        assert api.fib_is_right()
    kept = subject.portrait()
    lab.router.stop()
    resume(lab)
    assert subject.portrait() == kept


def test_reads(subject):
    for path in READS + COUNTS:
        essence = shape if path in COUNTS else lambda content: content
        whole = essence(subject.api.get(path))
        for answer in subject.attempts(("GET", path)):
            if answer and answer.status == 200:
                assert essence(answer.content()) == whole, path


def test_traces_and_captures(subject):
    # No filter, since libpcap's compiler does not survive every failure.
    for path in "/v1/trace?count=1", "/v1/capture?count=1":
        *scarce, last = subject.attempts(("GET", path), subject.watch)
        assert scarce
        assert last.body
