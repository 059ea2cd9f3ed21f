"""The soak's links and gateways, and the config for a state of the model.

All probes come in on eth1, and eth1 and eth2 never fail. Network N is that of rig.link.Link.
"""

from typing import NamedTuple

from rig.families import IPV4, IPV6

FAMILIES = (IPV4, IPV6)
PORTS = ("eth1", "eth2", "eth3", "eth4", "eth5", "eth6")
FLAPPING = ("eth3", "eth4", "eth5")
MEMBERS = ("eth5", "eth6")
NETWORKS = {"eth1": 1, "eth2": 2, "eth3": 3, "eth4": 4, "bond": 5, "vlan": 6, "blue0": 7}
INLET_TAG, BLUE_TAG, BRIDGE_TAG = 100, 20, 200
ROUTER_MAC = "02:00:00:00:01:01"
EVERYTHING = {IPV4: "20.0.0.0/8", IPV6: "3000::/16"}  # what the churned routes lie within


class Gateway(NamedTuple):
    interface: str
    station: int

    def address(self, family):
        return family.address_of(NETWORKS[self.interface], self.station)

    @property
    def mac(self):
        return f"02:aa:00:{NETWORKS[self.interface]:02x}:00:{self.station:02x}"


STEADY, FOR_RED, FOR_BLUE = Gateway("eth2", 2), Gateway("eth2", 3), Gateway("blue0", 2)
ASKED = Gateway("eth4", 9)  # found by ARP and ND, where all others are static
GATEWAYS = (
    *(Gateway("eth2", station) for station in (4, 5, 6)),
    *(Gateway(interface, 2) for interface in ("eth3", "eth4", "bond", "vlan")),
    ASKED,
)


class Path(NamedTuple):
    gateway: Gateway
    labels: tuple = ()
    weight: int = 1


def route_line(prefix, paths):
    """Without paths it is a blackhole."""
    words = [f"blackhole {prefix}" if not paths else prefix]
    for gateway, labels, weight in paths:
        encap = f"encap mpls {'/'.join(map(str, labels))} " if labels else ""
        way = f"{encap}via {gateway.address(IPV6 if ':' in prefix else IPV4)}"
        words.append(f"nexthop {way} weight {weight}" if len(paths) > 1 else way)
    return " ".join(words)


def label_line(label, path):
    """Without a path it pops and looks up."""
    if not path:
        return f"{label} dev lo"
    swap = f"as {'/'.join(map(str, path.labels))} " if path.labels else ""
    return f"{label} {swap}via inet {path.gateway.address(IPV4)}"


def addresses(interface):
    return [f"{f.address_of(NETWORKS[interface], 1)}/{f.link_length}" for f in FAMILIES]


def vlan(name, parent, tag, **keys):
    return {"name": name, "parent": parent, "vlan": tag, **keys}


def filter_of(name, ports):
    rules = [
        {"action": ("drop", "reject")[port % 2], "protocol": "udp", "source_port": port}
        for port in sorted(ports)
    ]
    return {"name": name, "rules": rules}


def config_of(links, value_of):
    ports = {link.name: {**link.config, "addresses": []} for link in links}
    ports["eth1"] |= {"mpls": True, "blocklist": "bad", "filter": {"in": "entry"}}
    ports["eth2"] |= {"filter": {"out": "exit"}}
    ports["eth3"] |= {"mtu": value_of("mtu")}
    ports["eth4"] |= {"enabled": value_of("eth4 enabled") is True}
    for name in MEMBERS:
        del ports[name]["addresses"]
    interfaces = [
        *ports.values(),
        {"name": "bond", "members": list(MEMBERS), "lacp": "off"},
        vlan("blue0", "eth2", BLUE_TAG, vrf="blue"),
        vlan("inlet", "eth1", INLET_TAG, vrf=value_of("inlet vrf")),
    ]
    if value_of("vlan tag"):
        interfaces.append(vlan("vlan", "eth2", value_of("vlan tag")))
    if value_of("bridged port"):
        interfaces += [
            vlan("near", "eth1", BRIDGE_TAG),
            vlan("far", value_of("bridged port"), BRIDGE_TAG),
            {"name": "bridge", "bridge": ["near", "far"]},
        ]
    numbered = [interface for interface in interfaces if interface["name"] in NETWORKS]
    for interface in numbered:
        interface["addresses"] = addresses(interface["name"])
    names = {interface["name"] for interface in numbered}
    neighbors = [
        {"address": gateway.address(family), "interface": gateway.interface, "mac": gateway.mac}
        for gateway in (STEADY, FOR_RED, FOR_BLUE, *GATEWAYS)
        for family in FAMILIES
        if gateway.interface in names and gateway != ASKED
    ]
    vrfs, routes = ["blue"], [route_line(*route) for route in value_of("config routes").items()]
    for family, prefix in EVERYTHING.items():
        routes += [
            route_line(prefix, [Path(STEADY)]),
            route_line(prefix, [Path(FOR_BLUE)]) + " vrf blue",
        ]
        if value_of("inlet vrf") == "red":
            vrfs = ["blue", "red"]
            routes.append(f"{prefix} via {FOR_RED.address(family)} dev eth2 vrf red")
    return {
        "interfaces": interfaces,
        "neighbors": neighbors,
        "routes": routes,
        "vrfs": [{"name": name} for name in vrfs],
        "filters": [filter_of(name, value_of(name)) for name in ("entry", "exit")],
        "blocklists": [{"name": "bad"}],
    }
