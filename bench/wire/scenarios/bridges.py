"""A bridge of four ports, whose stations all talk to those behind the other ports."""

from collections.abc import Sequence

import numpy as np

from ..check import ENOUGH_SAMPLES, Packet, Sample
from ..errors import WrongOutput
from ..frames import SENDER_MAC, TTL, Rows, big_endian, join, udp_frames
from ..network import PORTS, port_config
from ..scenario import Inputs, Recipe, Scenario

STATIONS = 10_000
VENDOR = bytes([2, 0xBB, 0, 0])  # a station's MAC, and its address, end in its number
NETWORK = bytes([10, 0])


def station_frames(sources: Rows, destinations: Rows) -> Rows:
    routed = udp_frames(SENDER_MAC, join(NETWORK, sources), join(NETWORK, destinations), 1024)
    return join(VENDOR, destinations, VENDOR, sources, routed[:, 12:])


class BridgingCheck:
    """Each frame leaves as it came, and only by the port of its station."""

    def __init__(self) -> None:
        self.samples = 0

    def inspect(self, samples: Sequence[Sample]) -> None:
        for sample in samples:
            packet = Packet(sample)
            ends = np.frombuffer(packet.addresses, np.uint8)[None]
            sent = station_frames(ends[:, 2:4], ends[:, 6:8])[0].tobytes()[: sample.size]
            if packet.ttl != TTL or sample.frame[: sample.size] != sent:
                raise WrongOutput(f"a changed frame on port {sample.port}: {sample.frame.hex()}")
            if int.from_bytes(sample.frame[4:6]) % PORTS != sample.port:
                raise WrongOutput(f"wrong port {sample.port}: {sample.frame.hex()}")
        self.samples += len(samples)

    def lacks(self) -> str | None:
        return "frames" if self.samples < ENOUGH_SAMPLES else None


def bridge(_: Inputs) -> Scenario:
    """Station N is behind port N modulo four."""
    ports = [port_config(port) for port in range(PORTS)]
    members = [port["name"] for port in ports]

    def frames(total: int, rng: np.random.Generator) -> list[list[Rows]]:
        def from_port(port: int) -> Rows:
            own, count = np.arange(port, STATIONS, PORTS), max(total, 2 * STATIONS) // PORTS
            others = np.setdiff1d(np.arange(STATIONS), own)
            sources = rng.permutation(np.resize(own, count))
            return station_frames(big_endian(sources, 2), big_endian(rng.choice(others, count), 2))

        return [[from_port(port)] for port in range(PORTS)]

    # It may stand idle for a long time, while other scenarios have their turns.
    own = {"name": "br0", "bridge": members, "ipv6": False, "ageing": 86400}
    return Scenario(
        config={"interfaces": [*ports, own]},
        frames=frames,
        check=BridgingCheck,
        baseline={"ipv4": 1},
        learns=True,
    )


RECIPES: dict[str, Recipe] = {"bridge": bridge}
