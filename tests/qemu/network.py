"""The hosts on either side of the router: each a namespace with nothing but its tap."""

import fcntl
import os
import socket
import struct
import subprocess
from contextlib import contextmanager

from rig.namespace import Namespace

TUNSETIFF, IFF_TAP, IFF_NO_PI = 0x400454CA, 0x0002, 0x1000
SO_RCVBUFFORCE, IP_MTU_DISCOVER, IP_PMTUDISC_DO = 33, 10, 2
PORT = 9000


class Link:
    def __init__(self, number, name, network):
        self.name = name
        self.pci_address = f"0000:{number:02}:00.0"
        self.router_mac = f"02:00:00:00:{number:02}:01"
        self.router_address, self.address = f"{network}.1", f"{network}.254"
        self.host = Namespace()
        with self.host.entered():
            self.tap = os.open("/dev/net/tun", os.O_RDWR)
        fcntl.ioctl(self.tap, TUNSETIFF, struct.pack("16sH22x", b"eth0", IFF_TAP | IFF_NO_PI))
        self.host.ip(
            "link set eth0 mtu 9000 up",
            f"address add {self.address}/24 dev eth0",
            f"route add default via {self.router_address}",
        )

    def close(self):
        os.close(self.tap)
        self.host.close()

    def reaches(self, address):
        return self.host.attempt("ping", "-c1", "-W1", address).returncode == 0

    @contextmanager
    def pinging(self, address):
        ping = self.host.spawn("ping", "-i0.01", "-w300", address, stdout=subprocess.DEVNULL)
        try:
            yield
        finally:
            ping.terminate()
            ping.wait()

    def udp_socket(self, port):
        result = self.host.socket(socket.AF_INET, socket.SOCK_DGRAM)
        result.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 16 << 20)
        result.setsockopt(socket.IPPROTO_IP, IP_MTU_DISCOVER, IP_PMTUDISC_DO)
        result.bind((self.address, port))
        return result


def carry(source, destination, source_port=PORT, count=1, size=32):
    """Sends a burst of one UDP flow. All of it must arrive, unchanged and in order."""
    payloads = [struct.pack("!I", n) + os.urandom(size - 4) for n in range(count)]
    with source.udp_socket(source_port) as sender, destination.udp_socket(PORT) as receiver:
        for payload in payloads:
            sender.sendto(payload, (destination.address, PORT))
        assert [receiver.recv(size + 1) for _ in payloads] == payloads
