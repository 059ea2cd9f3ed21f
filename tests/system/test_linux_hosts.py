"""Ordinary programs on Linux hosts work through hopd."""

import hashlib
import random
import socket
from concurrent.futures import ThreadPoolExecutor

import pytest

from rig.waiting import PATIENCE, wait_for


def transfer(client, server, size):
    """Sends random bytes by TCP; returns the digests of what was sent and what arrived."""
    data = random.Random(size).randbytes(size)

    def receive():
        connection, _ = listener.accept()
        connection.settimeout(PATIENCE)
        with connection, connection.makefile("rb") as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    with server.namespace.socket() as listener, ThreadPoolExecutor() as pool:
        listener.bind((server.address, 0))
        listener.listen()
        arrived = pool.submit(receive)
        with client.namespace.socket() as connection:
            connection.connect(listener.getsockname())
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return hashlib.sha256(data).hexdigest(), arrived.result()


@pytest.mark.like_linux
def test_ping_to_and_through(lab):
    a, b = lab.hosts(2)
    lab.start()

    for address in a.router_address, b.router_address:
        assert f"from {address}: icmp_seq=1 " in a.ping(address)
    # The very first packet arrives too: it waits while the router asks for b.
    assert f"from {b.address}: icmp_seq=1 ttl=63 " in a.ping(b.address)
    assert f"1480 bytes from {a.address}" in b.ping(a.address, "-s1472", "-Mdo")


@pytest.mark.like_linux
def test_traceroute(lab):
    a, b = lab.hosts(2)
    b.namespace.ip("address add 198.51.100.1/32 dev lo")
    lab.start(routes=[f"198.51.100.0/24 via {b.address}"])

    def hops(method, address):
        output = a.run("traceroute", "-n", "-q1", "-N1", "-m3", method, address)
        return [line.split()[1] for line in output.splitlines()[1:]]

    for method in "--udp", "--icmp", "--tcp":
        assert hops(method, "198.51.100.1") == [a.router_address, "198.51.100.1"]
    assert hops("--udp", b.router_address) == [b.router_address]


def test_tcp_transfer(lab, cores):
    a, b = lab.hosts(2)
    lab.start(cores=cores)

    for client, server, size in (a, b, 16 << 20), (b, a, 1 << 20), (a, b, 1):
        sent, arrived = transfer(client, server, size)
        assert arrived == sent


@pytest.mark.like_linux
def test_tcp_discovers_the_path_mtu(lab):
    a, b = lab.hosts(2)
    b.config["mtu"] = 1200
    lab.start()

    sent, arrived = transfer(a, b, 1 << 20)
    assert arrived == sent
    assert "mtu 1200" in a.namespace.ip(f"route get {b.address}")


@pytest.mark.like_linux
def test_linux_keeps_the_router_reachable(lab):
    (a,) = lab.hosts(1)
    lab.start()

    def is_reachable():
        return a.neighbor_entry(a.router_address)["state"] == ["REACHABLE"]

    a.ping(a.router_address)
    assert is_reachable()
    assert a.neighbor_entry(a.router_address)["lladdr"] == a.router_mac

    # Linux confirms an ageing entry by unicast, and here may not fall back to broadcast.
    a.namespace.sysctl("ipv4/neigh/eth0/mcast_solicit", 0)
    a.namespace.ip(f"neighbor change {a.router_address} dev eth0 nud probe")
    wait_for(is_reachable, "an answer to the unicast probe")
