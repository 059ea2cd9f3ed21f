"""A link of the router, and the two things that can be at its other end."""

import errno
import json
import socket

from scapy.layers.l2 import ARP, Ether

from .namespace import Namespace

# Linux's, and missing from Python's socket module.
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
SOL_PACKET = 263
PACKET_IGNORE_OUTGOING = 23


class Link:
    """Link N is 10.N.0.0/16, with the router at 10.N.0.1 and the far end at 10.N.0.2."""

    def __init__(self, lab, number):
        self.switch = lab.switch
        self.number = number
        self.is_up = True
        self.name = f"eth{number}"  # the router's interface, and its device in the switch
        self.router_address, self.address = self.address_of(1), self.address_of(2)
        self.router_mac = f"02:00:00:{lab.number:02x}:{number:02x}:01"
        self.mac = self.mac_of(2)
        self.config = {
            "name": self.name,
            "mac": self.router_mac,
            "addresses": [f"{self.router_address}/16"],
        }

    def address_of(self, station):
        return f"10.{self.number}.{station >> 8}.{station & 255}"

    def mac_of(self, station):
        return f"02:aa:00:{self.number:02x}:{station >> 8:02x}:{station & 255:02x}"

    def neighbor(self, station):
        """The static entry for a station of this link."""
        address, mac = self.address_of(station), self.mac_of(station)
        return {"address": address, "interface": self.name, "mac": mac}

    def set_state(self, state):
        """Sets the switch's end "down" or "up", like pulling the cable and putting it back."""
        self.switch.ip(f"link set {self.name} {state}")
        self.is_up = state == "up"
        if self.is_up:
            self.switch.wait_until_up(self.name)


class Peer(Link):
    """Sends what a test tells it to, sees every frame that the router sends, and answers none."""

    def plug_in(self):
        self.socket = self.switch.socket(socket.AF_PACKET, socket.SOCK_RAW)
        self.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        self.socket.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        self.socket.bind((self.name, ETH_P_ALL))
        self.ethernet = Ether(src=self.mac, dst=self.router_mac, type="IPv4")
        self.ethernet_bytes = bytes(self.ethernet)

    def close(self):
        self.socket.close()

    def set_state(self, state):
        super().set_state(state)
        # Going down leaves an error for the socket's next call; reading it clears it.
        self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def send(self, *packets):
        """Sends scapy frames as they are, and IPv4 packets (scapy or bytes) to the router's MAC."""
        for packet in packets:
            is_frame = isinstance(packet, Ether)
            self.socket.send(bytes(packet) if is_frame else self.ethernet_bytes + bytes(packet))

    def receive_bytes(self):
        while True:
            try:
                return self.socket.recv(65536)
            except OSError as error:
                if error.errno != errno.ENETDOWN:  # DPDK toggles the tap while it starts
                    raise

    def receive(self):
        return Ether(self.receive_bytes())

    def receive_until(self, is_last):
        """The frames up to and including the first that `is_last` accepts."""
        frames = [self.receive()]
        while not is_last(frames[-1]):
            frames.append(self.receive())
        return frames

    def receive_arp_request(self, address):
        """Waits for one. A timer may send it, so it can come after Lab.settle has returned."""
        return self.receive_until(lambda frame: ARP in frame and frame[ARP].pdst == address)[-1]


class Host(Link):
    """Linux in a namespace, on a veth that is bridged to the router's port."""

    def plug_in(self):
        self.namespace = Namespace()
        self.run = self.namespace.run
        self.bridge, self.veth = f"bridge{self.number}", f"veth{self.number}"
        self.switch.ip(
            f"link add {self.bridge} up type bridge mcast_snooping 0",
            f"link add {self.veth} up master {self.bridge} type veth"
            f" peer name eth0 address {self.mac} netns {self.namespace.path}",
        )
        self.namespace.ip(
            "link set lo up",
            "link set eth0 up",
            f"address add {self.address}/16 dev eth0",
            f"route add default via {self.router_address}",
        )

    def join_router(self):
        """DPDK gives both ends of a tap one MAC, and a bridge keeps frames for its own MACs."""
        self.switch.ip(f"link set {self.name} address {self.mac_of(0)} master {self.bridge}")
        self.switch.wait_until_up(self.veth, self.bridge)
        self.namespace.wait_until_up("eth0")

    def close(self):
        self.namespace.close()

    def ping(self, address, *options):
        return self.run("ping", "-n", "-c3", "-i0.01", "-w10", *options, address)

    def neighbor_entry(self, address):
        return json.loads(self.run("ip", "-json", "neighbor", "show", address))[0]
