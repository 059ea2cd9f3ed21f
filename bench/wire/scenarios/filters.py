"""An edge filter of 1,000 rules on every port, and traffic that meets most of them.

Two fifths of the frames go to services that a rule permits, a quarter to customers' networks, and
3 in 10 all over the table, past every rule. One in 20 is dropped. Sources are all over the table.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from ipaddress import ip_address, ip_network

import numpy as np
from numpy.typing import NDArray

from ..check import Exits, ForwardingCheck, Packet, Sample
from ..frames import UDP, Rows, address_rows, big_endian, checksum, ipv4_checksum, join, udp_frames
from ..network import Network
from ..scenario import Config, Inputs, Recipe, Scenario
from ..table import Table
from .routing import through_gateways

TCP = 6
RULES, BLOCKED, SERVICES, PARTNERS = 1000, 100, 400, 60
BOGONS = {
    4: "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24 "
    "192.0.2.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3",
    6: "::/8 100::/64 2001:2::/48 2001:10::/28 2001:db8::/32 2002::/16 3ffe::/16 3fff::/20 "
    "fc00::/7 fec0::/10 ff00::/8",
}
SPOOFED = {4: "10.9.8.7", 6: "fd00::7"}
AMPLIFIERS = [17, 19, 69, 111, 123, 137, 161, 389, 520, 1434, 1900, 3283, 3702, 5353, 11211]
PORTS = {
    TCP: [22, 25, 80, 110, 143, 443, 465, 587, 993, 995, 1723, 5061, 5222, 8080, 8443, 9418],
    UDP: [53, 443, 500, 1194, 3478, 4500, 5060, 27015, 51820],
}
GUARDED = [23, 135, 139, 445, 1433, 3306, 3389, 5432, 5900, 6379]
ACK = 0x10
DROPPED = 0.05

Ports = NDArray[np.int64]


def prefix(address: Rows, length: int) -> str:
    return str(ip_network((address.tobytes(), length), strict=False))


def network_numbers(addresses: Rows) -> NDArray[np.int64]:
    """Of the /24 or /48 that each lies in."""
    size = 3 if addresses.shape[1] == 4 else 6
    return addresses[:, :size].astype(np.int64) @ 256 ** np.arange(size, dtype=np.int64)


class Edge:
    """The networks and hosts that the rules name, all of which have routes."""

    def __init__(self, table: Table, seed: int) -> None:
        rng = np.random.default_rng(seed)
        self.table, self.family = table, table.family
        self.blocked = self.draw(BLOCKED, rng)
        self.partners = self.sources(PARTNERS, rng)
        self.n_customers = (RULES - len(self.common_rules()) - SERVICES) // 2
        self.customers = self.draw(self.n_customers, rng)
        self.servers = self.within_customers(SERVICES, rng)
        self.protocols = rng.choice([TCP, TCP, TCP, UDP], SERVICES)
        self.ports = np.array([rng.choice(PORTS[protocol]) for protocol in self.protocols])
        self.lengths = rng.choice([22, 23, 24, 24] if self.family == 4 else [40, 44, 48, 48], RULES)

    def draw(self, count: int, rng: np.random.Generator) -> Rows:
        return self.table.destinations("prefix", count, rng)

    def within_customers(self, count: int, rng: np.random.Generator) -> Rows:
        hosts = self.customers[rng.integers(self.n_customers, size=count)]
        hosts[:, 3 if self.family == 4 else 6] = rng.integers(256, size=count)
        return hosts

    def common_rules(self) -> list[Config]:
        drop: Config = {"action": "drop"}
        icmp = {"protocol": "icmp" if self.family == 4 else "icmpv6"}
        length = 24 if self.family == 4 else 48
        return [
            *(drop | {"source": bogon} for bogon in BOGONS[self.family].split()),
            *(drop | {"source": prefix(network, length)} for network in self.blocked),
            *(drop | {"protocol": "udp", "source_port": port} for port in AMPLIFIERS),
            drop | {"protocol": "tcp", "tcp_flags": ["syn fin", "syn rst"]},
            {"action": "rate-limit", "rate": "100mbit", "fragment": "any"},
            {"action": "rate-limit", "rate": "10kpps", "icmp_type": "echo-request"} | icmp,
            {"action": "accept"} | icmp,
        ]

    def rules(self) -> list[Config]:
        rules = self.common_rules()
        for number, server in enumerate(self.servers):
            rule = {
                "action": "accept",
                "destination": prefix(server, 8 * len(server)),
                "protocol": int(self.protocols[number]),
                "destination_port": int(self.ports[number]),
            }
            if number < PARTNERS:
                rule["source"] = prefix(self.partners[number], 24 if self.family == 4 else 48)
            rules.append(rule)
        guarded: Config = {"action": "drop", "protocol": "tcp", "destination_port": GUARDED}
        for customer, length in zip(self.customers, self.lengths, strict=False):
            network: Config = {"destination": prefix(customer, int(length))}
            rules += [guarded | network, {"action": "accept"} | network]
        return rules + [guarded] * (RULES - len(rules))

    def sources(self, count: int, rng: np.random.Generator) -> Rows:
        """The wire varies 16 bytes of a frame, which leaves three for an IPv6 source."""
        sources = self.draw(count, rng)
        if self.family == 6:
            sources[:, 0], sources[:, 4:7] = 0x2A, 0
        is_blocked = np.isin(network_numbers(sources), network_numbers(self.blocked))
        sources[is_blocked] = sources[~is_blocked][0]
        return sources


def frames(
    mac: str, protocol: int, sources: Rows, destinations: Rows, ports: tuple[Ports, Ports]
) -> Rows:
    """A UDP frame's IP header, with these ports or a TCP segment behind it."""
    is_ipv4 = sources.shape[1] == 4
    size = 18 if is_ipv4 else 8
    rest = size.to_bytes(2), bytes(size - 8)
    if protocol == TCP:
        size, rest = 20, (bytes(8) + bytes([0x50, ACK, 0xFF, 0xFF]), bytes(2))
    head = udp_frames(mac, sources, destinations, 0)[:, : 34 if is_ipv4 else 54]
    if is_ipv4:
        head[:, 16:18], head[:, 23], head[:, 24:26] = big_endian(20 + size, 2), protocol, 0
        head[:, 24:26] = ipv4_checksum(head[:, 14:])
    else:
        head[:, 18:20], head[:, 20] = big_endian(size, 2), protocol
    start = join(big_endian(ports[0], 2), big_endian(ports[1], 2), rest[0])
    total = checksum(join(sources, destinations, protocol.to_bytes(2), size.to_bytes(2), start))
    return join(head, start, total, rest[1], bytes(max(0, 60 - head.shape[1] - size)))


def port_traffic(edge: Edge, mac: str, total: int, rng: np.random.Generator) -> list[Rows]:
    def high(count: int) -> Ports:
        return rng.integers(32768, 61000, count)

    groups = []
    for protocol, share in (TCP, 0.75), (UDP, 0.25):
        count = int(total * share * 0.4)
        chosen = rng.choice(np.flatnonzero(edge.protocols == protocol), count)
        sources = edge.sources(count, rng)
        if edge.family == 4:
            sources[chosen < PARTNERS] = edge.partners[chosen[chosen < PARTNERS]]
        ports = high(count), edge.ports[chosen]
        groups.append(frames(mac, protocol, sources, edge.servers[chosen], ports))
        for draw, part in (edge.within_customers, 0.25), (edge.draw, 0.3):
            count = int(total * share * part)
            ports = rng.choice(PORTS[protocol], count), high(count)
            groups.append(frames(mac, protocol, edge.sources(count, rng), draw(count, rng), ports))
    count = int(total * DROPPED / 2)
    victims, spoofed = edge.within_customers(count, rng), address_rows([SPOOFED[edge.family]])
    reflected = rng.choice(AMPLIFIERS, count), high(count)
    groups.append(frames(mac, UDP, edge.sources(count, rng), victims, reflected))
    groups.append(frames(mac, TCP, spoofed, victims, (high(count), rng.choice(PORTS[TCP], count))))
    return groups


def traffic(edge: Edge, network: Network, total: int, rng: np.random.Generator) -> list[list[Rows]]:
    return [
        port_traffic(edge, link.mac, total // len(network.links), rng) for link in network.links
    ]


class FilterCheck(ForwardingCheck):
    """Nothing comes out that the traffic's attacks sent."""

    def __init__(self, exits: Exits, family: int) -> None:
        super().__init__(exits)
        self.spoofed = ip_address(SPOOFED[family]).packed

    def fault(self, sample: Sample, packet: Packet) -> str | None:
        is_reflected = packet.protocol == UDP and int.from_bytes(packet.udp[:2]) in AMPLIFIERS
        if is_reflected or packet.addresses.startswith(self.spoofed):
            return "verdict"
        return super().fault(sample, packet)


def filtered(family: int, direction: str, inputs: Inputs) -> Scenario:
    network = Network.plain([family])
    plain = through_gateways(inputs, network, [family], {family: 1})
    edge, routing = Edge(inputs.table(family), inputs.seed), plain.check()
    assert isinstance(routing, ForwardingCheck)
    interfaces: Sequence[Config] = [
        interface | {"filter": {direction: "edge"}} for interface in plain.config["interfaces"]
    ]
    filters = [{"name": "edge", "rules": edge.rules()}]
    return replace(
        plain,
        config=plain.config | {"interfaces": interfaces, "filters": filters},
        frames=partial(traffic, edge, network),
        check=partial(FilterCheck, routing.exits, family),
        forwarded=1 - DROPPED,
        baseline={f"ipv{family}": 1},
        l3fwd_check=None,
    )


RECIPES: dict[str, Recipe] = {
    f"ipv{family}-filter{suffix}": partial(filtered, family, direction)
    for family in (4, 6)
    for suffix, direction in (("", "in"), ("-out", "out"))
}
