"""A routing table, folded onto a few next hops: its routes, addresses in it, and a plain lookup."""

import lzma
import socket
import subprocess
import zlib
from collections.abc import Iterator, Sequence
from functools import cache, cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from .cache import PROJECT, cached, version_of
from .errors import WireError
from .frames import Rows, big_endian, join

HOPS = 64
PATTERNS = ("prefix", "zipf", "space")
ROUTE = np.dtype([("address", np.uint8, 16), ("length", np.uint8), ("hop", np.uint8)])
SOCKET_FAMILIES = {4: socket.AF_INET, 6: socket.AF_INET6}
GENERATOR = PROJECT / "scripts/generate-table"
LINES_AT_ONCE = 1 << 16

Prefix = tuple[bytes, int]  # an address, padded to 16 bytes, and a length


def read_rows(path: Path) -> Iterator[tuple[int, list[str]]]:
    with lzma.open(path, "rt") if path.suffix == ".xz" else path.open() as file:
        try:
            for number, line in enumerate(file, 1):
                if (words := line.split()) and not words[0].startswith("#"):
                    yield number, words
        except EOFError:
            raise WireError(f"{path} is cut short") from None
        except (UnicodeDecodeError, lzma.LZMAError):
            raise WireError(f"{path} is neither text nor, named .xz, compressed text") from None


def is_global(address: bytes, family: int) -> bool:
    """The rest is martian, or clashes with the scenarios' own networks."""
    if family == 6:
        return address[0] >> 5 == 1
    return address[0] not in (0, 10, 127) and address[0] < 224


def parse_prefix(word: str, family: int, path: Path, line: int) -> Prefix:
    try:
        text, length_text = word.split("/")
        address, length = socket.inet_pton(SOCKET_FAMILIES[family], text), int(length_text)
        if length < 0 or int.from_bytes(address) % (1 << 8 * len(address) - length):
            raise ValueError
    except (OSError, ValueError):
        raise WireError(f"{path}:{line}: {word} is not an IPv{family} prefix") from None
    return address.ljust(16, b"\0"), length


def parse(path: Path, family: int) -> bytes:
    """Of two routes for one prefix, the later counts."""
    packed = bytearray()
    for number, words in read_rows(path):
        address, length = parse_prefix(words[0], family, path, number)
        if is_global(address, family):
            packed += address + bytes((length, zlib.crc32(words[-1].encode()) % HOPS))
    if not packed:
        raise WireError(f"{path} has no route to global addresses")
    routes = np.frombuffer(packed, np.uint8).reshape(-1, ROUTE.itemsize)[::-1]
    prefixes = np.ascontiguousarray(routes[:, :-1]).view(f"S{ROUTE.itemsize - 1}")
    return routes[np.unique(prefixes, return_index=True)[1]].tobytes()


def padded(words: Sequence[str]) -> Rows:
    return np.array(words, "S").view(np.uint8).reshape(len(words), -1)


@cache
def spellings(form: str, count: int) -> Rows:
    return padded([form.format(number) for number in range(count)])


def route_lines(routes: NDArray[np.void], family: int, targets: Sequence[str], lead: str) -> bytes:
    """Each has the lead, a prefix and its hop's target. Words are padded with NULs at first."""
    address = routes["address"]
    if family == 4:
        groups = spellings(".{}", 256)[address[:, :4]]
    else:
        groups = spellings(":{:x}", 1 << 16)[np.ascontiguousarray(address).view(">u2")]
    text = join(
        lead.encode(),
        groups.reshape(len(routes), -1)[:, 1:],
        spellings("/{} ", 129)[routes["length"]],
        padded([f"{target}\n" for target in targets])[routes["hop"]],
    )
    return text.tobytes().replace(b"\0", b"")


def family_of(path: Path) -> int:
    for _, words in read_rows(path):
        return 6 if ":" in words[0] else 4
    raise WireError(f"{path} is empty")


def generate(family: int, routes: int) -> Path:
    gateways = [f"10.0.0.{n}" if family == 4 else f"fd00::{n}" for n in range(1, 251)]
    command = [str(GENERATOR), "--routes", str(routes), *gateways]
    return cached(
        "generated",
        (command, version_of(GENERATOR)),
        lambda path: path.write_bytes(subprocess.check_output(command)),
    )


def network_of(address: bytes, length: int) -> bytes:
    return (int.from_bytes(address) >> 8 * len(address) - length << 128 - length).to_bytes(16)


def leading_bits(addresses: Rows) -> NDArray[np.uint64]:
    first_eight = np.ascontiguousarray(join(addresses, bytes(4))[:, :8])
    return first_eight.view(">u8").ravel().astype(np.uint64)


class Table:
    """From lines of `prefix label`. Routes with one label have one next hop."""

    def __init__(self, path: Path) -> None:
        self.family = family_of(path)
        self.version = version_of(path)
        parsed = cached("table", self.version, lambda to: to.write_bytes(parse(path, self.family)))
        self.routes = np.fromfile(parsed, ROUTE)

    def route_file(self, targets: Sequence[str], lead: str = "") -> Path:
        def write(path: Path) -> None:
            with path.open("wb") as file:
                for first in range(0, len(self.routes), LINES_AT_ONCE):
                    routes = self.routes[first : first + LINES_AT_ONCE]
                    file.write(route_lines(routes, self.family, targets, lead))

        return cached("routes", (self.version, targets, lead), write)

    def labelled_file(self) -> Path:
        """In the form that it was read from, with its hops as labels."""
        return self.route_file([str(hop) for hop in range(HOPS)])

    @cached_property
    def hops_by_length(self) -> dict[int, dict[bytes, int]]:
        """The longest first."""
        found = {}
        for length in np.unique(self.routes["length"])[::-1]:
            routes = self.routes[self.routes["length"] == length]
            addresses = np.ascontiguousarray(routes["address"]).view("V16").ravel().tolist()
            found[int(length)] = dict(zip(addresses, routes["hop"].tolist(), strict=True))
        return found

    def lookup(self, address: bytes) -> int | None:
        for length, hops in self.hops_by_length.items():
            if (hop := hops.get(network_of(address, length))) is not None:
                return hop
        return None

    def lookup_all(self, addresses: Rows) -> NDArray[np.uint8]:
        """By the routes of up to 64 bits, of which one must match each."""
        wanted, hops = leading_bits(addresses), np.zeros(len(addresses), np.uint8)
        for length in np.unique(self.routes["length"][self.routes["length"] <= 64]):
            routes = self.routes[self.routes["length"] == length]
            starts, shift = leading_bits(routes["address"]), np.uint64(64 - length)
            nearest = np.searchsorted(starts, wanted, "right") - 1
            matches = starts[nearest] >> shift == wanted >> shift
            hops[matches] = routes["hop"][nearest[matches]]
        return hops

    def destinations(self, pattern: str, count: int, rng: np.random.Generator) -> Rows:
        """For IPv6, host 1 of a random /56, to keep patches short. Longer prefixes get none."""
        bits = 32 if self.family == 4 else 56
        routes = self.routes[self.routes["length"] <= bits]
        if not len(routes):
            raise WireError(f"the IPv{self.family} table has no prefix of up to {bits} bits")
        if pattern == "prefix":
            chosen = routes[rng.integers(len(routes), size=count)]
        else:
            ranks = 1.0 + rng.permutation(len(routes))
            weights = 1 / ranks if pattern == "zipf" else 0.5 ** routes["length"].astype(float)
            drawn = rng.multinomial(count, weights / weights.sum())
            chosen = np.repeat(routes, drawn)[rng.permutation(count)]
        noise = rng.integers(1 << 64, size=count, dtype=np.uint64) >> chosen["length"]
        varied = (chosen["address"][:, :8] | big_endian(noise, 8))[:, : bits // 8]
        return join(varied) if self.family == 4 else join(varied, (1).to_bytes(9))
