"""The reverse-path check through the config and hopctl, with Linux's rp_filter as the oracle."""

import pytest
from scapy.layers.inet import IP, UDP

from rig.api import crash_and_resume, start
from rig.hopctl import Hopctl
from rig.lab import Lab
from rig.packets import udp

SOURCES = [f"20.{n}.0.1" for n in range(5)]


def passing(lab, sender, receiver, sources):
    frames = lab.exchange(sender, *(udp(source, receiver.address) for source in sources))
    return [frame.payload.src for frame in frames[receiver] if UDP in frame and IP in frame]


def run_router(lab, mode):
    a, b, c = lab.peers(3)
    a.config["urpf"] = mode
    if lab.kind == "linux":
        lab.router.namespace.sysctl(f"ipv4/conf/{a.name}/rp_filter", 1 + (mode == "loose"))
    routes = [
        f"20.0.0.0/16 via {a.address}",
        f"20.1.0.0/16 via {b.address}",
        f"20.2.0.0/16 nexthop via {b.address} nexthop via {a.address}",
        "blackhole 20.3.0.0/16",
    ]
    lab.start(routes=routes)
    return passing(lab, a, c, [*SOURCES, a.address, b.address])


@pytest.mark.parametrize(("mode", "count"), [("loose", 5), ("strict", 3)])
def test_the_same_sources_pass_as_in_linux(lab, tmp_path, mode, count):
    linux = Lab(tmp_path, "linux")
    try:
        expected = run_router(linux, mode)
    finally:
        linux.close()
    assert len(expected) == count
    assert run_router(lab, mode) == expected


def test_it_is_set_by_hopctl_and_lasts(lab):
    a, b = lab.peers(2)
    api = start(lab, routes=[f"default via {a.address}"])
    hopctl = Hopctl(lab)
    assert passing(lab, a, b, SOURCES) == SOURCES

    hopctl.lines(f"interface set {a.name} urpf strict")
    assert passing(lab, a, b, SOURCES) == []
    assert api.get("/v1/counters")["drops"]["reverse_path"] == len(SOURCES)

    hopctl.lines(f"interface set {a.name} urpf_allow_default on")
    hopctl.lines(f"route add blackhole {SOURCES[0]}")
    crash_and_resume(lab)
    assert passing(lab, a, b, SOURCES) == SOURCES[1:]
    assert [a.name, "-", "-", "-", "strict,", "with", "default"] in hopctl.rows("interface")
