"""A router and its links.

    Peer (packet socket) ──────────── tap ─┐
                                           ├─ hopd
    Host (Linux) ── veth ── bridge ── tap ─┘

The taps, the bridges and hopd share one namespace, the switch. A Linux router has a namespace of
its own, and veths in place of the taps.
"""

import itertools
import select
from contextlib import ExitStack

from scapy.layers.inet6 import ICMPv6ND_NA

from .families import IPV4
from .hopd import Hopd
from .link import Host, Peer
from .linux_router import LinuxRouter
from .namespace import Namespace
from .packets import echo_request, serial_of
from .waiting import PATIENCE

WINDOW = 256  # frames in flight; a tap holds 1000


class Lab:
    def __init__(self, folder, kind="hopd", number=0):
        self.folder = folder
        self.kind = kind
        self.number = number
        self.links = []
        self.sentinels = itertools.count()
        self.cleanup = ExitStack()
        self.switch = Namespace()
        self.cleanup.callback(self.switch.close)
        self.router = Hopd(self.switch, folder) if kind == "hopd" else LinuxRouter(self.switch)

    def close(self):
        with self.cleanup:
            self.router.stop()

    def peers(self, count, *families):
        """New links with a Peer on each, which is a static neighbor of the router."""
        return [self.add(Peer, *families) for _ in range(count)]

    def hosts(self, count, *families):
        """New links with a Host on each, which the router must find by ARP or ND."""
        return [self.add(Host, *families) for _ in range(count)]

    def add(self, kind, *families):
        link = kind(self, len(self.links) + 1, families or (IPV4,))
        self.router.add_port(link)
        link.plug_in()
        self.cleanup.callback(link.close)
        self.links.append(link)
        return link

    def all(self, kind):
        return [link for link in self.links if isinstance(link, kind) and link.is_up]

    def config(self, interfaces=(), neighbors=(), **settings):
        """The config for the links, with any further interfaces, neighbors and other keys."""
        return {
            "interfaces": [*(link.config for link in self.links), *interfaces],
            "neighbors": [*(n for peer in self.all(Peer) for n in peer.far_end()), *neighbors],
            **settings,
        }

    def start(self, **settings):
        """Starts the router, and returns what it announced on each peer's link."""
        self.router.start(self.config(**settings))
        self.switch.wait_until_up(*(link.name for link in self.links))
        for link in self.links:
            if link.has_ipv6:
                link.wait_for_ipv6()
        for host in self.all(Host):
            host.join_router()
        return {
            peer: [frame for frame in frames if not (ICMPv6ND_NA in frame and frame.S)]
            for peer, frames in self.settle().items()
        }

    def settle(self, first=None):
        """Returns, by peer, every frame that the router has sent so far or has queued.

        `first` pings the router. Its ping may overtake what it sent before, but only within a
        burst, so the answer proves that all of it is forwarded or with the control thread.
        Then each peer pings, and those answers leave behind all consequences.
        """
        frames = {peer: [] for peer in self.all(Peer)}
        for peer in [first, *frames] if first else frames:
            mark = f"sentinel {next(self.sentinels)}.".encode()
            peer.send(echo_request(peer.address, peer.router_address, mark))
            frames[peer] += peer.receive_until(lambda frame, mark=mark: mark in frame.original)[:-1]
        return frames

    def exchange(self, sender, *packets):
        """Sends packets and returns, by peer, all that they cause."""
        sender.send(*packets)
        return self.settle(first=sender)

    def spray(self, sender, packets):
        """Sends packets.datagram()s numbered from 0, and returns the frames that they leave in.

        None may be lost. The frames are bytes, in the order of the packets.
        """
        peers = {peer.socket: peer for peer in self.all(Peer)}
        frames = {}
        for start in range(0, len(packets), WINDOW):
            window = packets[start : start + WINDOW]
            sender.send(*window)
            while missing := start + len(window) - len(frames):
                ready, _, _ = select.select(peers, [], [], PATIENCE)
                assert ready, f"{missing} packets were lost, of {len(window)} from number {start}"
                for socket in ready:
                    for frame in peers[socket].receive_waiting():
                        if (serial := serial_of(frame)) is not None:
                            assert serial not in frames, f"packet {serial} was duplicated"
                            frames[serial] = frame
        return [frames[serial] for serial in range(len(packets))]
