"""MPLS, beside the full IPv4 table."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from ..cache import cached
from ..check import Check, ForwardingCheck, Packet, Sample
from ..errors import WrongOutput
from ..frames import IPV4, SHORTEST_FRAME, TTL, Rows, address_rows, big_endian, join, udp_frames
from ..network import Network
from ..scenario import Inputs, Recipe, Scenario
from ..table import HOPS
from .routing import SOURCES, gateways, one_family

MPLS = b"\x88\x47"
BOTTOM = 0x100
FIRST_LABEL, LABELS = 1000, 10_000
SWAP_DISTANCE = 500_000  # so each label has a next hop of its own
NETWORK = Network.plain([4])
STATIONS = [gateways(NETWORK, 4, hop, multipath=False)[0] for hop in range(HOPS)]
ACTIONS = {"swap": "as {out} via inet {gateway}", "php": "via inet {gateway}", "pop": "dev lo"}


def entry(label: int, ttl: int) -> int:
    return label << 12 | BOTTOM | ttl


def label_for(destination: bytes) -> int:
    """The label that a packet comes with, so that what leaves tells what it should leave with."""
    return FIRST_LABEL + int.from_bytes(destination) % LABELS


def without_label(sample: Sample, label: int) -> Sample:
    """Raises unless it has just this label, with one less than the TTL that it came with."""
    if sample.frame[12:18] != MPLS + entry(label, TTL - 1).to_bytes(4):
        raise WrongOutput(f"wrong label on port {sample.port}: {sample.frame.hex()}")
    return Sample(sample.port, sample.size - 4, sample.frame[:12] + IPV4 + sample.frame[18:])


class LabelCheck:
    """Takes off the label that a destination should have, and has the rest judged as IP."""

    def __init__(self, inner: Check, labels: Callable[[bytes], int]) -> None:
        self.inner, self.labels = inner, labels

    def inspect(self, samples: Sequence[Sample]) -> None:
        self.inner.inspect(
            [
                s if Packet(s).is_routers_own() and s.frame[12:14] != MPLS else self.bare(s)
                for s in samples
            ]
        )

    def bare(self, sample: Sample) -> Sample:
        return without_label(sample, self.labels(sample.frame[34:38]))

    def lacks(self) -> str | None:
        return self.inner.lacks()


def label_routes(action: str) -> Path:
    lines = [
        f"{label} "
        + ACTIONS[action].format(out=label + SWAP_DISTANCE, gateway=STATIONS[label % HOPS].address)
        for label in range(FIRST_LABEL, FIRST_LABEL + LABELS)
    ]
    text = "\n".join(lines)
    return cached("labels", text, lambda path: path.write_text(text))


def labelled_frames(
    inputs: Inputs, ip_ttl: int, total: int, rng: np.random.Generator
) -> list[list[Rows]]:
    """Of 64 bytes, each with any of the labels."""
    ports = []
    for link in NETWORK.links:
        count = total // len(NETWORK.links)
        destinations = inputs.table(4).destinations("prefix", count, rng)
        numbers = np.ascontiguousarray(destinations).view(">u4").ravel()
        flows = address_rows([SOURCES[4]]), destinations, rng.integers(1024, 1 << 16, count)
        plain = udp_frames(link.mac, *flows, frame_size=SHORTEST_FRAME - 4, ttl=ip_ttl)
        entries = big_endian((FIRST_LABEL + numbers % LABELS) << 12 | BOTTOM | TTL, 4)
        ports.append([join(plain[:, :12], MPLS, entries, plain[:, 14:])])
    return ports


def switching(action: str, inputs: Inputs) -> Scenario:
    plain = one_family(4, "prefix", inputs)
    config = plain.config | {
        "interfaces": [interface | {"mpls": True} for interface in plain.config["interfaces"]],
        "route_files": [*plain.config["route_files"], str(label_routes(action))],
    }

    def by_label() -> Check:
        return ForwardingCheck(lambda address: STATIONS[label_for(address) % HOPS].exits())

    def swapped() -> Check:
        return LabelCheck(by_label(), lambda address: label_for(address) + SWAP_DISTANCE)

    return Scenario(
        config=config,
        # A swap leaves the packet's own TTL alone, and the check expects that of one hop on.
        frames=partial(labelled_frames, inputs, TTL - 1 if action == "swap" else TTL),
        check={"swap": swapped, "php": by_label, "pop": plain.check}[action],
        tables=plain.tables,
        baseline={"ipv4": 1},
    )


def unlabelled(inputs: Inputs) -> Scenario:
    """Plain IPv4 on ports that accept labels."""
    return replace(
        one_family(4, "prefix", inputs),
        config=switching("swap", inputs).config,
        baseline={"ipv4": 1},
        l3fwd_check=None,
    )


def push(inputs: Inputs) -> Scenario:
    """Every route of the table has a label."""
    plain, table = one_family(4, "prefix", inputs), inputs.table(4)
    targets = [f"encap mpls {FIRST_LABEL + n} via {s.address}" for n, s in enumerate(STATIONS)]
    return replace(
        plain,
        config=plain.config | {"route_files": [str(table.route_file(targets))]},
        check=lambda: LabelCheck(plain.check(), lambda a: FIRST_LABEL + (table.lookup(a) or 0)),
        baseline={"ipv4": 1},
        l3fwd_check=None,
    )


RECIPES: dict[str, Recipe] = {
    **{f"mpls-{action}": partial(switching, action) for action in ACTIONS},
    "mpls-push": push,
    "mpls-ipv4": unlabelled,
}
