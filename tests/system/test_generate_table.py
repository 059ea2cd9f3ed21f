"""scripts/generate-table."""

import subprocess
from collections import Counter
from ipaddress import IPv4Network

import pytest

from rig.paths import SCRIPTS

GATEWAYS = ["192.0.2.1", "192.0.2.2", "192.0.2.3"]


def generate(routes, seed=1):
    command = [SCRIPTS / "generate-table", f"--routes={routes}", f"--seed={seed}", *GATEWAYS]
    return subprocess.check_output(command, text=True).splitlines()


@pytest.mark.parametrize("routes", [1, 30_000])
def test_makes_that_many_distinct_public_prefixes(routes):
    lines = [line.split(" via ") for line in generate(routes)]
    networks = {IPv4Network(prefix) for prefix, _ in lines}

    assert len(lines) == len(networks) == routes
    assert all(n[0].is_global and n[-1].is_global and not n.is_multicast for n in networks)
    assert {gateway for _, gateway in lines} <= set(GATEWAYS)


def test_lengths_are_the_internets():
    lengths = Counter(line.split()[0].split("/")[1] for line in generate(100_000))

    shares = [lengths[length] / 100_000 for length in ("24", "23", "22", "20", "16")]
    assert shares == pytest.approx([0.631, 0.103, 0.109, 0.044, 0.013], rel=0.2)


def test_the_seed_decides_the_table():
    assert generate(1000, seed=1) == generate(1000, seed=1) != generate(1000, seed=2)
