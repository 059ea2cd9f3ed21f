"""A link of the router, and the things that can be at its other end."""

import errno
import json
import os
import select
import socket
from pathlib import Path

from scapy.layers.inet6 import ICMPv6ND_NA, ICMPv6ND_NS, IPv6
from scapy.layers.l2 import ARP, Ether

from .families import IPV4, IPV6, family_of, link_local_of
from .namespace import Namespace
from .packets import ETHERTYPES, is_chatter, neighbor_solicitation
from .waiting import wait_for

# Linux's, and missing from Python's socket module.
ETH_P_ALL = 3
SO_RCVBUFFORCE = 33
SOL_PACKET = 263
PACKET_AUXDATA = 8
PACKET_IGNORE_OUTGOING = 23


class Link:
    """Link N is 10.N.0.0/16 and 2001:db8:0:N::/64, with the router at 1 and the far end at 2.

    `address` and `router_address` are of the first of its families.
    """

    def __init__(self, lab, number, families=(IPV4,)):
        self.switch = lab.switch
        self.number = number
        self.families = families
        self.is_up = True
        self.name = f"eth{number}"  # the router's interface, and its device in the switch
        self.router_address, self.address = self.address_of(1), self.address_of(2)
        self.router_mac = f"02:00:00:{lab.number:02x}:{number:02x}:01"
        self.mac = self.mac_of(2)
        self.router_address6, self.address6 = self.address_of(1, IPV6), self.address_of(2, IPV6)
        self.router_link_local, self.link_local = map(link_local_of, (self.router_mac, self.mac))
        self.config = {
            "name": self.name,
            "mac": self.router_mac,
            "addresses": [f"{self.address_of(1, f)}/{f.link_length}" for f in families],
        }

    def unnumber(self):
        """Leaves both ends only their link-local addresses."""
        self.families, self.config["addresses"] = (), []
        self.router_address, self.address = self.router_link_local, self.link_local

    @property
    def has_ipv6(self):
        return IPV6 in self.families or not self.families

    def address_of(self, station, family=None):
        return (family or self.families[0]).address_of(self.number, station)

    def mac_of(self, station):
        return f"02:aa:00:{self.number:02x}:{station >> 8:02x}:{station & 255:02x}"

    def neighbor(self, station, family=None):
        """The static entry for a station of this link."""
        address, mac = self.address_of(station, family), self.mac_of(station)
        return {"address": address, "interface": self.config["name"], "mac": mac}

    def far_end(self):
        """The static entries for all addresses of the far end."""
        entries = [self.neighbor(2, family) for family in self.families]
        if self.has_ipv6:
            entries.append(self.neighbor(2, IPV6) | {"address": self.link_local})
        return entries

    def listen(self):
        """A socket that sends to the router's port, and gets what the router sends there."""
        listener = self.switch.socket(socket.AF_PACKET, socket.SOCK_RAW)
        listener.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 1 << 24)
        listener.setsockopt(SOL_PACKET, PACKET_IGNORE_OUTGOING, 1)
        listener.bind((self.name, ETH_P_ALL))
        return listener

    def wait_for_ipv6(self):
        """Waits until duplicate address detection has let the router use its addresses."""
        own = [prefix.split("/")[0] for prefix in self.config["addresses"]]
        unanswered = {self.router_link_local, *(a for a in own if family_of(a) is IPV6)}

        def all_are_answered():
            for target in unanswered:
                listener.send(bytes(neighbor_solicitation(self.mac, self.link_local, target)))
            while unanswered and select.select([listener], [], [], 0.05)[0]:
                frame = Ether(listener.recv(65536))
                if ICMPv6ND_NA in frame and frame[ICMPv6ND_NA].S:
                    unanswered.discard(frame.tgt)
            return not unanswered

        with self.listen() as listener:
            wait_for(all_are_answered, f"the IPv6 addresses of {self.name}")

    def set_state(self, state):
        """Sets the switch's end "down" or "up", like pulling the cable and putting it back."""
        self.switch.ip(f"link set {self.name} {state}")
        self.is_up = state == "up"
        if self.is_up:
            self.switch.wait_until_up(self.name)


class Cable(Link):
    """A port of the router without addresses."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.config = {"name": self.name}

    def plug_in(self):
        pass

    def close(self):
        pass

    def frames_from_router(self):
        return self.statistic(1)

    def frames_read_by_router(self):
        return self.statistic(9)

    def statistic(self, column):
        with self.switch.entered():
            words = Path("/proc/thread-self/net/dev").read_text().split()
        return int(words[words.index(f"{self.name}:") + 1 + column])


class Peer(Link):
    """Sends what a test tells it to, sees every frame that the router sends, and answers none.

    Frames that packets.is_chatter() accepts come by the clock. They are set aside in `chatter`,
    unless a test sets `hears_chatter`.
    """

    hears_chatter = False

    def plug_in(self):
        self.socket = self.listen()
        self.chatter = []
        self.ethernet = Ether(src=self.mac, dst=self.router_mac, type="IPv4")
        self.ethernet6 = Ether(src=self.mac, dst=self.router_mac, type="IPv6")
        self.macs = bytes(self.ethernet)[:12]

    def close(self):
        self.socket.close()

    def set_state(self, state):
        super().set_state(state)
        # Going down leaves an error for the socket's next call; reading it clears it.
        self.socket.getsockopt(socket.SOL_SOCKET, socket.SO_ERROR)

    def send(self, *packets):
        """Sends scapy frames as they are, and IP packets (scapy or bytes) to the router's MAC."""
        for packet in packets:
            data = bytes(packet)
            if type(packet) is bytes:  # first, for speed
                data = self.macs + ETHERTYPES[IPV6 if data[0] >> 4 == 6 else IPV4] + data
            elif not isinstance(packet, Ether):
                data = self.macs + ETHERTYPES[IPV6 if type(packet) is IPv6 else IPV4] + data
            self.socket.send(data)

    def receive_any(self):
        """The next frame as bytes, be it chatter or not."""
        while True:
            try:
                return self.socket.recv(65536)
            except OSError as error:
                if error.errno != errno.ENETDOWN:  # DPDK toggles the tap while it starts
                    raise

    def receive_waiting(self):
        """The frames that have arrived, at one system call each."""
        frames = []
        try:
            while True:
                frames.append(os.read(self.socket.fileno(), 16384))
        except OSError as error:
            if error.errno not in (errno.EAGAIN, errno.ENETDOWN):
                raise
        return frames

    def receive_bytes(self):
        while is_chatter(frame := self.receive_any()) and not self.hears_chatter:
            self.chatter.append(Ether(frame))
        return frame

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

    def receive_solicitation(self, address):
        """Waits for a neighbor solicitation, likewise."""
        return self.receive_until(lambda frame: ICMPv6ND_NS in frame and frame.tgt == address)[-1]


class Host(Link):
    """Linux in a namespace, on a veth that is bridged to the router's port."""

    def plug_in(self):
        self.boot()
        self.bridge = f"bridge{self.number}"
        self.switch.ip(
            f"link add {self.bridge} up type bridge mcast_snooping 0",
            f"link set {self.veth} master {self.bridge}",
        )

    def boot(self):
        self.namespace = Namespace()
        self.run = self.namespace.run
        self.veth = f"veth{self.number}"
        self.switch.ip(
            f"link add {self.veth} up type veth"
            f" peer name eth0 address {self.mac} netns {self.namespace.path}"
        )
        commands = ["link set lo up", "link set eth0 up"]
        if self.has_ipv6:
            self.namespace.enable_ipv6("lo", "eth0")
        for family in self.families:
            commands += [
                f"address add {self.address_of(2, family)}/{family.link_length} dev eth0",
                f"route add default via {self.address_of(1, family)}",
            ]
        self.namespace.ip(*commands)

    def unnumber(self):
        super().unnumber()
        self.forget_addresses()
        self.namespace.enable_ipv6("lo", "eth0")

    def forget_addresses(self):
        """Removes all but the link-local one, and the routes."""
        self.namespace.ip("address flush dev eth0 scope global", "route flush scope global")
        self.namespace.run("ip", "-6", "route", "flush", "default")

    def join_router(self):
        self.switch.ip(f"link set {self.name} master {self.bridge}")
        self.switch.wait_until_up(self.veth, self.bridge)
        self.namespace.wait_until_up("eth0")

    def close(self):
        self.namespace.close()

    def ping(self, address, *options):
        return self.run("ping", "-n", "-c3", "-i0.01", "-w10", *options, address)

    def neighbor_entry(self, address):
        return json.loads(self.run("ip", "-json", "neighbor", "show", address))[0]
