"""How flows are shared out over a route's next hops."""

import random
from collections import Counter
from ipaddress import ip_address

import pytest
from scapy.layers.inet import fragment
from scapy.layers.inet6 import fragment6

from rig.families import IPV4, IPV6
from rig.packets import datagram, destination_mac, number, serial_of, udp
from rig.waiting import wait_for

SOURCES = {IPV4: number("198.18.0.0"), IPV6: number("2001:db8:200::")}

ipv6_is_slow = pytest.mark.parametrize(
    "family", [IPV4, pytest.param(IPV6, marks=pytest.mark.slow)], ids=str
)


def start(lab, family, weights, **settings):
    """Returns the sender and the paths of a router with one multipath route."""
    sender, *paths = lab.peers(1 + len(weights), family)
    hops = (f"nexthop via {p.address} weight {w}" for p, w in zip(paths, weights, strict=True))
    lab.start(routes=[f"{family.far} {' '.join(hops)}"], **settings)
    return sender, paths


def random_flows(family, count):
    """Each is a source, a destination and a source port."""
    rng, sources, destinations = (
        random.Random(count),
        SOURCES[family],
        number(family.far_address) - 1,
    )
    return [
        (sources + rng.getrandbits(17), destinations + rng.getrandbits(8), rng.getrandbits(16))
        for _ in range(count)
    ]


def paths_taken(lab, sender, flows, ttl=64):
    """The gateway's MAC for each flow."""
    packets = [datagram(serial, *flow, ttl=ttl) for serial, flow in enumerate(flows)]
    return [destination_mac(frame) for frame in lab.spray(sender, packets)]


@ipv6_is_slow
def test_shares_follow_the_weights_and_flows_keep_their_path(lab, family, cores):
    weights = [2, 3, 5]
    sender, paths = start(lab, family, weights, cores=cores)
    flows = random_flows(family, 160_000)  # 3% of the smallest share is six standard deviations

    taken = paths_taken(lab, sender, flows)
    counts = Counter(taken)
    shares = [counts[path.mac] / len(flows) for path in paths]
    assert shares == pytest.approx([weight / sum(weights) for weight in weights], rel=0.03)
    assert paths_taken(lab, sender, flows[:10_000][::-1], ttl=9) == taken[:10_000][::-1]


@ipv6_is_slow
def test_weights_of_1_and_256(lab, family):
    sender, (light, heavy) = start(lab, family, [1, 256])

    counts = Counter(paths_taken(lab, sender, random_flows(family, 257 * 250)))
    assert counts.keys() == {light.mac, heavy.mac}
    assert counts[light.mac] == pytest.approx(250, rel=0.4)  # six standard deviations


@pytest.mark.parametrize(("flow_hash", "paths_used"), [("l4", 2), ("l3", 1)])
def test_ports_count_only_in_the_l4_hash(lab, family, flow_hash, paths_used):
    sender, _ = start(lab, family, [1, 1], flow_hash=flow_hash)

    one_pair = [(number(sender.address), number(family.far_address), port) for port in range(200)]
    assert len(set(paths_taken(lab, sender, one_pair))) == paths_used
    assert len(set(paths_taken(lab, sender, random_flows(family, 200)))) == 2


@pytest.mark.like_linux
def test_all_fragments_of_a_datagram_take_one_path(lab, family):
    sender, paths = start(lab, family, [1, 1])
    rng, pieces = random.Random(1), []
    for source in rng.sample(range(1 << 16), 50):
        source = str(ip_address(SOURCES[family] + source))
        packet = udp(source, family.far_address, rng.randbytes(88))
        pieces += fragment(packet, fragsize=32) if family is IPV4 else fragment6(packet, 80)

    sent = lab.exchange(sender, *pieces)
    first, second = (Counter(frame.payload.src for frame in sent[path]) for path in paths)
    assert set(first.values()) == set(second.values()) == {3}
    assert len(first) + len(second) == 50


def test_the_flow_label_alone_spreads_flows(lab):
    sender, paths = start(lab, IPV6, [1, 1])
    flow = number(sender.address), number(IPV6.far_address)
    packets = [datagram(label, *flow, label=label) for label in range(4000)]

    taken = [destination_mac(frame) for frame in lab.spray(sender, packets)]
    assert taken.count(paths[0].mac) / len(taken) == pytest.approx(0.5, abs=0.05)
    assert [destination_mac(frame) for frame in lab.spray(sender, packets)] == taken


def test_two_routers_in_a_row_split_independently(make_lab, family):
    first, second = make_lab(), make_lab()
    sender, (left, _) = start(first, family, [1, 1])
    relay, (left_again, _) = start(second, family, [1, 1])

    flows = random_flows(family, 8000)
    taken = paths_taken(first, sender, flows)
    went_left = [flow for flow, mac in zip(flows, taken, strict=True) if mac == left.mac]
    taken = paths_taken(second, relay, went_left, ttl=63)
    assert taken.count(left_again.mac) / len(taken) == pytest.approx(0.5, abs=0.05)


def test_a_failed_link_moves_only_its_own_flows(lab, family):
    sender, (*survivors, failing) = start(lab, family, [1, 1, 1])
    flows = random_flows(family, 3000)
    before = paths_taken(lab, sender, flows)
    probe = datagram(0, *flows[before.index(failing.mac)])

    def probe_leaves_by(paths):
        sent = lab.exchange(sender, probe)
        return any(serial_of(frame.original) is not None for p in paths for frame in sent[p])

    failing.set_state("down")
    wait_for(lambda: probe_leaves_by(survivors), "hopd to notice the failure")
    during = paths_taken(lab, sender, flows)
    moves = {(old, new) for old, new in zip(before, during, strict=True) if old != new}
    assert moves == {(failing.mac, path.mac) for path in survivors}

    failing.set_state("up")
    wait_for(lambda: failing.mac in paths_taken(lab, sender, flows[:100]), "the link's return")
    after = paths_taken(lab, sender, flows)
    assert {new for old, new in zip(during, after, strict=True) if old != new} == {failing.mac}
    assert after.count(failing.mac) / len(flows) == pytest.approx(1 / 3, abs=0.06)


def test_a_backup_route_takes_over_while_a_link_is_down(lab, family):
    sender, main, backup = lab.peers(3, family)
    lab.start(
        routes=[f"{family.far} via {main.address}", f"{family.far} via {backup.address} metric 10"]
    )
    packet = udp(sender.address, family.far_address)
    assert paths_taken(lab, sender, random_flows(family, 1)) == [main.mac]

    main.set_state("down")
    wait_for(lambda: lab.exchange(sender, packet)[backup], "the backup route")
    main.set_state("up")
    wait_for(
        lambda: paths_taken(lab, sender, random_flows(family, 1)) == [main.mac], "the main route"
    )
