"""Where a probe may come out, given every value that the state had while it was on its way."""

from ipaddress import ip_address, ip_network
from typing import NamedTuple

from rig.families import IPV4, IPV6

from .network import (
    ASKED,
    BLUE_TAG,
    BRIDGE_TAG,
    EVERYTHING,
    FAMILIES,
    FLAPPING,
    FOR_BLUE,
    FOR_RED,
    INLET_TAG,
    MEMBERS,
    STEADY,
    Path,
)

LOST = "lost"  # or dropped
TURNING = "turning"  # the value of a link or an interface that is changing, and may lose packets

LABELS = range(100, 108)
FILTERED_PORTS = range(1000, 1008)
BLOCKABLE = {
    IPV4: [f"172.16.0.{n}" for n in range(1, 9)],
    IPV6: [f"fd00::{n}" for n in range(1, 9)],
}
STRANGER_MAC = "02:bb:00:00:00:01"  # never learnt, so the bridge floods to its other member


EDGES = ((0, -1), (0, 0), (-1, 0), (-1, 1))  # a network's first or last address, and a step


class Cluster:
    """Nested prefixes, whose routes change together. The key is theirs in the history."""

    def __init__(self, family, number, key=None):
        whole = ip_network(EVERYTHING[family])
        lengths = (16, 19, 24, 28, 32) if family is IPV4 else (24, 32, 48, 56, 64, 128)
        free_bits = whole.max_prefixlen - lengths[0]
        middle = whole[(number << free_bits) + (1 << free_bits) // 3]
        networks = [ip_network((middle, length), strict=False) for length in reversed(lengths)]
        self.family, self.key = family, key or f"{family} cluster {number}"
        self.prefixes = [str(network) for network in networks]
        edges = {int(n[end]) + step for n in networks[:-1] for end, step in EDGES}
        # For the addresses at the prefixes' edges, the prefixes that match, longest first.
        self.matches = {
            edge: [str(n) for n in networks if ip_address(edge) in n] for edge in sorted(edges)
        }

    def __repr__(self):
        return self.prefixes[-1]


UNTOUCHED = [Cluster(family, 0, "no routes") for family in FAMILIES]
CONFIGURED = [Cluster(family, n, "config routes") for family in FAMILIES for n in (1, 2)]
CHURNED = [Cluster(family, n) for family in FAMILIES for n in range(3, 35)]

FIRST_STATE = {
    **{cluster.key: {} for cluster in UNTOUCHED + CONFIGURED + CHURNED},
    **dict.fromkeys(FLAPPING, True),
    "labels": {},
    "blocked": frozenset(),
    "entry": frozenset(),
    "exit": frozenset(),
    "mtu": 1500,
    "eth4 enabled": True,
    "vlan tag": 10,
    "inlet vrf": "main",
    "bridged port": "eth2",
}


class Probe(NamedTuple):
    cluster: Cluster
    source: str
    destination: int
    source_port: int
    tag: int = 0
    label: int = 0


class Way(NamedTuple):
    port: str
    tag: int
    mac: str
    labels: tuple = ()


class Judge:
    def __init__(self, history, probe, sent, seen):
        self.probe = probe
        self.values = lambda key: history.between(key, sent, seen)

    def fates(self):
        """A set of Ways, and perhaps LOST."""
        probe = self.probe
        if probe.tag == BRIDGE_TAG:
            return set(self.bridged())
        if probe.tag == INLET_TAG:
            return set(self.from_inlet())
        return set(self.switched() if probe.label else self.screened())

    def screened(self):
        blocked = {self.probe.source in entries for entries in self.values("blocked")}
        filtered = {self.probe.source_port in ports for ports in self.values("entry")}
        if True in blocked | filtered:
            yield LOST
        if False in blocked and False in filtered:
            yield from self.routed()

    def from_inlet(self):
        for vrf in self.values("inlet vrf"):
            if vrf == TURNING:
                yield LOST
            elif vrf == "main":
                yield from self.routed()
            else:
                yield from self.along(Path(FOR_BLUE if vrf == "blue" else FOR_RED))

    def bridged(self):
        for port in self.values("bridged port"):
            links = [False] if port in (None, TURNING) else self.link(port)
            for link in links:
                yield Way(port, BRIDGE_TAG, STRANGER_MAC) if link is True else LOST

    def switched(self):
        for routes in self.values("labels"):
            if self.probe.label not in routes:
                yield LOST
            elif path := routes[self.probe.label]:
                yield from self.along(path)
                if self.may_be_unusable(path):
                    yield LOST
            else:
                yield from self.screened()

    def routed(self):
        """The longest prefix that has a usable path."""
        cluster = self.probe.cluster
        for routes in self.values(cluster.key):
            for prefix in cluster.matches[self.probe.destination]:
                paths = routes.get(prefix)
                if paths is None:
                    continue
                if not paths:
                    yield LOST
                for path in paths:
                    yield from self.along(path)
                if not paths or not all(map(self.may_be_unusable, paths)):
                    break
            else:
                yield from self.along(Path(STEADY))

    def link(self, port):
        values = self.values(port) if port in FLAPPING else [True]
        if port == "eth4":
            return [
                on if on is not True else up for up in values for on in self.values("eth4 enabled")
            ]
        return values

    def exits(self, interface):
        """Ports with their tags. None if the interface may be down, and TURNING."""
        if interface == "vlan":
            return [
                tag if tag in (None, TURNING) else ("eth2", tag) for tag in self.values("vlan tag")
            ]
        if interface == "blue0":
            return [("eth2", BLUE_TAG)]
        exits = [
            (port, 0) if link is True else link or None
            for port in (MEMBERS if interface == "bond" else [interface])
            for link in self.link(port)
        ]
        return list(filter(None, exits)) if interface == "bond" else exits

    def may_be_unusable(self, path):
        interface = path.gateway.interface
        return interface != "bond" and not {None, TURNING}.isdisjoint(self.exits(interface))

    def along(self, path):
        gateway = path.gateway
        filtered = {False}
        if gateway.interface == "eth2":
            filtered = {self.probe.source_port in ports for ports in self.values("exit")}
        for exit in filter(None, self.exits(gateway.interface)):
            # On a busy machine the answer to a solicitation can be too late.
            if exit == TURNING or True in filtered or gateway == ASKED:
                yield LOST
            if exit != TURNING and False in filtered:
                yield Way(*exit, gateway.mac, path.labels)
