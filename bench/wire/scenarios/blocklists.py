"""A blocklist of millions on every port, with random sources and destinations."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..cache import cached
from ..check import ForwardingCheck, Packet, Sample
from ..frames import Rows, join, udp_frames
from ..network import Network
from ..scenario import Inputs, Recipe, Scenario
from ..table import LINES_AT_ONCE, ROUTE, leading_bits, route_lines
from .routing import through_gateways

ENTRIES = {4: 6_000_000, 6: 2_000_000}
ENTRIES_PER_ROUTE = 20  # at most, so that a run with a tiny table is quick
FIRST_BYTES = np.array([n for n in range(1, 224) if n not in (10, 127, 169)], np.uint8)
# One frame in so many has a listed source. By chance, about that many would meet 6 million.
BY_CHANCE, UNDER_ATTACK = 320, 2


def random_ipv4(count: int, rng: np.random.Generator) -> Rows:
    rest = rng.integers(256, size=(count, 3), dtype=np.uint8)
    return join(rng.choice(FIRST_BYTES, (count, 1)), rest)


def write_list(path: Path, addresses: Rows) -> None:
    """IPv4 addresses, or the /64s of IPv6 ones."""
    family, length = (4, 32) if addresses.shape[1] == 4 else (6, 64)
    with path.open("wb") as file:
        for first in range(0, len(addresses), LINES_AT_ONCE):
            part = addresses[first : first + LINES_AT_ONCE, :8]
            entries = np.zeros(len(part), ROUTE)
            entries["address"][:, : part.shape[1]], entries["length"] = part, length
            file.write(route_lines(entries, family, [""], "").replace(b"/32 ", b""))


class Blocklist:
    """IPv4 addresses from everywhere, or IPv6 /64s from all over the table."""

    def __init__(self, family: int, inputs: Inputs) -> None:
        self.table, self.seed = inputs.table(family), inputs.seed
        self.size = min(ENTRIES[family], ENTRIES_PER_ROUTE * len(self.table.routes))

    def sources(self, count: int, rng: np.random.Generator) -> Rows:
        if self.table.family == 4:
            return random_ipv4(count, rng)
        return self.table.destinations("prefix", count, rng)

    @cached_property
    def addresses(self) -> Rows:
        return self.sources(self.size, np.random.default_rng([self.seed, self.size]))

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        return np.sort(leading_bits(self.addresses))

    def has(self, addresses: Rows) -> NDArray[np.bool_]:
        wanted = leading_bits(addresses)
        return np.equal(self.keys[np.searchsorted(self.keys, wanted) % len(self.keys)], wanted)

    def file(self) -> Path:
        key = self.table.version, self.size, self.seed
        return cached("blocklist", key, lambda path: write_list(path, self.addresses))


class BlockingCheck(ForwardingCheck):
    def __init__(self, plain: Scenario, blocklist: Blocklist) -> None:
        check = plain.check()
        assert isinstance(check, ForwardingCheck)
        super().__init__(check.exits)
        self.blocklist = blocklist

    def fault(self, sample: Sample, packet: Packet) -> str | None:
        if self.blocklist.has(np.frombuffer(packet.addresses, np.uint8).reshape(2, -1)).any():
            return "verdict for a listed address"
        return super().fault(sample, packet)


def traffic(
    network: Network,
    blocklist: Blocklist,
    every: int,
    pattern: str,
    total: int,
    rng: np.random.Generator,
) -> list[Sequence[Rows]]:
    """Exactly one frame in `every` meets the list, so that the books can be checked."""
    sources = blocklist.sources(total, rng)
    destinations = blocklist.table.destinations(pattern, total, rng)
    is_clean = ~(blocklist.has(sources) | blocklist.has(destinations))
    sources, destinations = sources[is_clean], destinations[is_clean]
    sources[::every] = blocklist.addresses[rng.integers(blocklist.size, size=len(sources[::every]))]
    parts = np.array_split(np.arange(len(sources)), len(network.links))
    return [
        [udp_frames(link.mac, sources[part], destinations[part], 1024)]
        for link, part in zip(network.links, parts, strict=True)
    ]


def blocking(family: int, every: int, pattern: str, inputs: Inputs) -> Scenario:
    network, blocklist = Network.plain([family]), Blocklist(family, inputs)
    plain = through_gateways(inputs, network, [family], {family: 1})
    interfaces = [interface | {"blocklist": "bad"} for interface in plain.config["interfaces"]]
    lists = [{"name": "bad", "file": str(blocklist.file())}]
    return replace(
        plain,
        config=plain.config | {"interfaces": interfaces, "blocklists": lists},
        frames=partial(traffic, network, blocklist, every, pattern),
        check=partial(BlockingCheck, plain, blocklist),
        baseline={f"ipv{family}-{pattern}".removesuffix("-prefix"): 1},
        forwarded=1 - 1 / every,
    )


RECIPES: dict[str, Recipe] = {
    f"ipv{family}-blocklist{suffix}": partial(blocking, family, every, pattern)
    for family in (4, 6)
    for suffix, every, pattern in (
        ("", BY_CHANCE, "prefix"),
        ("-space", BY_CHANCE, "space"),
        ("-attack", UNDER_ATTACK, "prefix"),
    )
}
