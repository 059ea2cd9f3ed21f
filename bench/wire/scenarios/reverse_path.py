"""The strict reverse-path check, with sources from all over the table."""

from dataclasses import replace
from functools import partial

import numpy as np

from ..frames import Rows, udp_frames
from ..network import Network
from ..scenario import Inputs, Recipe, Scenario
from ..table import Table
from .routing import through_gateways


def traffic(
    network: Network, table: Table, total: int, rng: np.random.Generator
) -> list[list[Rows]]:
    """Each frame comes in on the port that leads to its source."""
    sources, destinations = (table.destinations("prefix", total, rng) for _ in range(2))
    ports = table.lookup_all(sources) % len(network.links)
    return [
        [udp_frames(link.mac, sources[ports == port], destinations[ports == port], 1024)]
        for port, link in enumerate(network.links)
    ]


def strict(family: int, inputs: Inputs) -> Scenario:
    network = Network.plain([family])
    plain = through_gateways(inputs, network, [family], {family: 1})
    interfaces = [interface | {"urpf": "strict"} for interface in plain.config["interfaces"]]
    return replace(
        plain,
        config=plain.config | {"interfaces": interfaces},
        frames=partial(traffic, network, inputs.table(family)),
        baseline={f"ipv{family}": 1},
        l3fwd_check=None,
    )


RECIPES: dict[str, Recipe] = {f"ipv{family}-urpf": partial(strict, family) for family in (4, 6)}
