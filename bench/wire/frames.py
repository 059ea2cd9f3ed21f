"""Builds many frames at once. Frames, addresses and fields are matrices of bytes, a row each."""

from collections.abc import Iterable, Sequence
from ipaddress import ip_address

import numpy as np
from numpy.typing import ArrayLike, NDArray

Rows = NDArray[np.uint8]

SHORTEST_FRAME = 60  # 64 with its CRC
HEAD_SIZE = 64  # the wire writes no more of a frame
CRC_SIZE = 4
TTL = 64
UDP = 17
IPV4, IPV6, VLAN, SERVICE_VLAN = b"\x08\x00", b"\x86\xdd", b"\x81\x00", b"\x88\xa8"
SENDER_MAC = "02:ee:00:00:00:01"


def mac_bytes(mac: str) -> bytes:
    return bytes.fromhex(mac.replace(":", ""))


def tag_bytes(vlans: Iterable[int]) -> bytes:
    return b"".join(VLAN + vlan.to_bytes(2) for vlan in vlans)


def network_offset(frame: bytes) -> int:
    """Where the header after the Ethernet type starts."""
    offset = 14
    while frame[offset - 2 : offset] in (VLAN, SERVICE_VLAN):
        offset += 4
    return offset


def big_endian(numbers: ArrayLike, size: int) -> Rows:
    return np.atleast_1d(numbers).astype(f">u{size}").view(np.uint8).reshape(-1, size)


def address_rows(addresses: Iterable[str]) -> Rows:
    return np.array([list(ip_address(address).packed) for address in addresses], np.uint8)


def join(*fields: Rows | bytes) -> Rows:
    """Puts fields side by side. Bytes, and fields of one row, are the same in every row."""
    parts = [np.frombuffer(f, np.uint8)[None] if isinstance(f, bytes) else f for f in fields]
    shape = max(len(part) for part in parts), sum(part.shape[1] for part in parts)
    rows = np.empty(shape, np.uint8, order="F")  # all later work goes by columns
    start = 0
    for part in parts:
        rows[:, start : start + part.shape[1]] = part
        start += part.shape[1]
    return rows


def checksum(rows: Rows) -> Rows:
    """RFC 1071, in the form that is never zero, which UDP needs."""
    total = rows[:, ::2].sum(1, np.uint32) * 256 + rows[:, 1::2].sum(1, np.uint32)
    return big_endian(0xFFFF - total % 0xFFFF, 2)


def ipv4_checksum(rows: Rows) -> Rows:
    sums = checksum(rows)
    sums[(sums == 0xFF).all(1)] = 0
    return sums


def udp_frames(
    mac: str,
    sources: Rows,
    destinations: Rows,
    source_ports: ArrayLike,
    vlans: Sequence[int] = (),
    frame_size: int = SHORTEST_FRAME,
    ttl: int = TTL,
) -> Rows:
    """UDP in the family of the addresses, and no shorter than that needs. Long frames are cut."""
    is_ipv4 = destinations.shape[1] == 4
    ethernet = mac_bytes(mac) + mac_bytes(SENDER_MAC) + tag_bytes(vlans)
    ethernet += IPV4 if is_ipv4 else IPV6
    size = max(8, frame_size - len(ethernet) - (20 if is_ipv4 else 40))
    addresses = join(sources, destinations)
    udp = join(big_endian(source_ports, 2), (9).to_bytes(2), size.to_bytes(2))
    udp = join(udp, checksum(join(addresses, UDP.to_bytes(2), size.to_bytes(2), udp)))
    if is_ipv4:
        ip = join(b"\x45\0", (20 + size).to_bytes(2), bytes([0, 0, 0, 0, ttl, UDP]))
        ip = join(ip, ipv4_checksum(join(ip, addresses)))
    else:
        ip = join(b"\x60\0\0\0", size.to_bytes(2), bytes([UDP, ttl]))
    return join(ethernet, ip, addresses, udp, bytes(min(size - 8, HEAD_SIZE)))
