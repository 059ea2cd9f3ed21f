"""Routing tables as {(network number, length): value}, and the plainest lookup there is."""

import socket


def parse_prefix(text):
    address, length = text.split("/")
    return int.from_bytes(socket.inet_aton(address)), int(length)


def longest_match(table, address):
    for length in range(32, -1, -1):
        prefix = (address >> (32 - length) << (32 - length), length)
        if prefix in table:
            return table[prefix]
    return None


def edges(prefix):
    """A prefix's first and last address, and the two just outside it."""
    first, length = prefix
    last = first + (1 << (32 - length)) - 1
    return first - 1, first, last, last + 1
