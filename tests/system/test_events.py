"""/v1/events and hopctl monitor, and with them the answers that never end."""

import json
import re
import signal
import subprocess
from contextlib import ExitStack, contextmanager, suppress
from datetime import UTC, datetime
from os import PRIO_PROCESS, getpriority
from pathlib import Path

import pytest

from rig.api import nth_prefix, start, table_of, text_of
from rig.events import AWKWARD_TEXT, Events, wait_for_listener
from rig.families import IPV6
from rig.hopctl import HOPCTL, Hopctl
from rig.openvswitch import OpenVswitch, Trunk
from rig.packets import arp_reply, arp_request, udp
from rig.snooping import snooping
from rig.taps import Tap
from rig.waiting import PATIENCE, wait_for

MAX_STREAMS = 32


@contextmanager
def monitor(lab, *words):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with Hopctl(lab).spawn(HOPCTL, "monitor", *words, **pipes) as process:
        yield process


def threads_of_streams(lab):
    """They are the ones that give way to the control thread."""
    pid, count = lab.router.process.pid, 0
    for task in Path(f"/proc/{pid}/task").iterdir():
        with suppress(ProcessLookupError):
            count += getpriority(PRIO_PROCESS, int(task.name)) > getpriority(PRIO_PROCESS, pid)
    return count


def test_routes_of_every_source_and_their_expiry(lab):
    (a,) = lab.peers(1)
    api = start(lab, vrfs=[{"name": "blue"}])
    with Events(api, types="route") as events:
        before = datetime.now(UTC)
        api.post("/v1/routes", f"20.0.0.0/8 via {a.address}")
        event = events.expect(type="route", action="add", source="api")
        assert before <= datetime.fromisoformat(event["time"]) <= datetime.now(UTC)
        assert event["route"] == {"prefix": "20.0.0.0/8", "via": a.address}

        api.post("/v1/routes", f"20.0.0.0/8 via {a.address}")  # no change
        widest = "20.0.0.0/8" + "".join(f" nexthop via 10.1.1.{n}" for n in range(1, 65))
        api.post("/v1/routes", widest)
        events.expect(action="change", line=widest)
        api.delete("/v1/routes", source="api")
        events.expect(action="del", line=widest)

        api.patch("/v1/config", {"routes": ["blackhole 2001:db8:5::/48 metric 7 vrf blue"]})
        events.expect(source="config", line="blackhole 2001:db8:5::/48 metric 7 vrf blue")
        api.post("/v1/interfaces/eth1/addresses", {"address": "192.0.2.1/24"}, status=201)
        events.expect(action="add", source="connected", line="192.0.2.0/24 dev eth1")
        api.post("/v1/routes", "blackhole 21.0.0.0/8 expires 1", source="feed")
        events.expect(action="add", source="feed")
        events.expect(action="expire", source="feed", line="blackhole 21.0.0.0/8")


def test_links_and_addresses(lab):
    (a,) = lab.peers(1)
    a.config["ipv6"] = False
    api = start(lab)
    with Events(api, types="link,address") as events:
        for state in "down", "up":
            a.set_state(state)
            events.expect(type="link", interface="eth1", state=state, mac=a.router_mac)
        api.patch("/v1/interfaces/eth1", {"mtu": 1400})
        events.expect(type="link", action="change", mtu=1400)

        vlan = {"name": "v", "parent": "eth1", "vlan": 5, "addresses": ["2001:db8:5::1/64"]}
        api.post("/v1/interfaces", vlan | {"ipv6": True}, status=201)
        events.expect(type="link", action="add", interface="v")
        story = events.until(address="2001:db8:5::1/64", state="ready")
        assert [(e["action"], e["state"]) for e in story if e["type"] == "link"] == [
            ("change", "up")
        ]
        assert [
            (e["action"], e["state"]) for e in story if e.get("address") == "2001:db8:5::1/64"
        ] == [("add", "tentative"), ("change", "ready")]

        api.delete("/v1/interfaces/v")
        story = events.until(type="link", action="del", interface="v")
        gone = {e["address"] for e in story if (e["type"], e["action"]) == ("address", "del")}
        assert gone == {"2001:db8:5::1/64", f"{a.router_link_local}/64"}
        api.patch("/v1/interfaces/eth1", {"enabled": False})
        events.expect(type="link", interface="eth1", state="disabled")


def test_neighbors(lab):
    a, b = lab.peers(2)
    api = start(lab)
    address = b.address_of(50)
    with Events(api, types="neighbor") as events:
        a.send(udp(a.address, address))
        b.send(arp_reply(b.receive_arp_request(address), b.mac_of(50)))
        events.expect(action="add", interface="eth2", address=address, mac=b.mac_of(50))
        b.send(arp_request(b.mac_of(51), address, b.router_address))
        events.expect(action="change", address=address, mac=b.mac_of(51))
        api.post("/v1/neighbors", b.neighbor(50) | {"mac": b.mac_of(51)}, status=201)
        events.expect(action="change", address=address, state="static")
        api.delete(f"/v1/neighbors/eth2/{address}")
        events.expect(action="del", address=address)


@pytest.mark.slow
def test_a_silent_gateway_fails_once(lab):
    (a,) = lab.peers(1, IPV6)
    api = start(lab)
    with Events(api, types="neighbor") as events:
        api.post("/v1/routes", f"::/0 via {a.address_of(9)}")
        for _ in range(7):  # three rounds have begun
            a.receive_solicitation(a.address_of(9))
        api.post("/v1/neighbors", a.neighbor(9), status=201)
        events.expect(action="fail", address=a.address_of(9))
        events.expect(action="add", address=a.address_of(9))


def test_lacp_with_a_real_switch(lab):
    trunk = Trunk(OpenVswitch(lab))
    api = start(lab, interfaces=[trunk.config])
    trunk.wait_until_using(trunk.members)
    first, *others = trunk.members
    with Events(api, types="lacp") as events:
        first.set_state("down")
        events.until(interface=first.name, state="link_down", distributing=False)
        first.set_state("up")
        *_, event = events.until(interface=first.name, state="active", distributing=True)
        state = api.get(f"/v1/interfaces/{event['aggregate']}")["state"]
        assert event["partner"] == state["members"][0]["lacp"]["partner"]["system"]
        members = [member.name for member in others]
        api.patch(f"/v1/interfaces/{event['aggregate']}", {"members": members})
        events.until(interface=first.name, action="del")


def test_a_slow_reader_is_told_exactly_what_it_lost(lab):
    (a,) = lab.peers(1)
    api, count = start(lab), 50_000
    with Events(api, types="route") as events:
        api.post("/v1/routes", text_of(table_of(range(count), a.address)))
        position, n_lost = 0, 0
        while position < count:
            event = json.loads(events.response.readline())
            if event["type"] == "lost":
                position, n_lost = position + event["count"], n_lost + event["count"]
            else:
                assert event["route"]["prefix"] == nth_prefix(position)
                position += 1
        assert position == count
        assert 0 < n_lost < count
        api.post("/v1/routes", "blackhole default")
        events.expect(line="blackhole default")


def test_streams_are_limited_and_end_with_their_clients_or_with_hopd(lab):
    lab.peers(1)
    api = start(lab)
    assert '"routes" is none of' in api.refused(400, "GET", "/v1/events", types="link,routes")
    assert "types is empty" in api.refused(400, "GET", "/v1/events", types="")
    api.refused(400, "GET", "/v1/events", types="link,")

    for _ in "first", "again, so none was left":
        with ExitStack() as stack:
            for _ in range(MAX_STREAMS):
                stream = stack.enter_context(api.begin("GET", "/v1/events"))
                assert stream.recv(12) == b"HTTP/1.1 200"
            assert f"{MAX_STREAMS} streams are open" in Hopctl(lab).error(1, "monitor")
            assert threads_of_streams(lab) == MAX_STREAMS
        wait_for(lambda: not threads_of_streams(lab), "the streams to end")

    assert api.request("HEAD", "/v1/events").status == 200
    with Events(api, types="lacp"), Events(api):  # one has nothing to read; one does not read
        api.post("/v1/routes", text_of(table_of(range(10_000), "10.1.0.2")))
        lab.router.stop()


def test_captures_and_traces_give_way_to_the_control_thread_too(lab):
    lab.peers(1)
    lab.start()
    with snooping(lab, "capture udp"), snooping(lab, "trace udp"):
        assert threads_of_streams(lab) == 2


def test_an_unknown_type_is_not_taken_for_a_verb(lab):
    assert Hopctl(lab).error(2, "monitor bgp").startswith('unexpected word "bgp"; see')


def test_hopctl_monitor(lab):
    (a,) = lab.peers(1)
    api = start(lab, log_level="debug")
    with (
        monitor(lab, "route", "link") as text,
        monitor(lab, "--json") as lines,
        monitor(lab, "lacp") as abandoned,
    ):
        wait_for_listener(lab.router, 3)
        api.post("/v1/neighbors", a.neighbor(7), status=201)
        api.post("/v1/routes", f"20.0.0.0/8 via {a.address}", source="feed")
        api.patch("/v1/interfaces/eth1", {"description": AWKWARD_TEXT})

        time, route = text.stdout.readline().split(" ", 1)
        assert re.fullmatch(r"\d\d:\d\d:\d\d\.\d{3}", time)
        assert route == f"route add 20.0.0.0/8 via {a.address} # feed\n"
        link = text.stdout.readline().removesuffix("\n")
        assert f" link change dev eth1 up mtu 1500 lladdr {a.router_mac} # <3>" in link
        assert link.endswith("forged é日本")
        assert not re.search(r"[\x00-\x1f\x7f-\x9f]", link)
        text.send_signal(signal.SIGINT)
        assert (text.communicate(timeout=PATIENCE), text.returncode) == (("", ""), 0)

        while (event := json.loads(lines.stdout.readline()))["type"] != "link":
            pass
        assert event["description"] == AWKWARD_TEXT
        abandoned.stdout.close()
        assert abandoned.wait(PATIENCE) == 0
        lab.router.stop()
        assert lines.wait(PATIENCE) == 1
        assert "hopd has stopped" in json.loads(lines.stderr.read())["detail"]


def test_routes_that_come_from_linux(lab):
    (a,) = lab.peers(1)
    tap = Tap.on(a)
    api = start(lab)
    wait_for(lambda: tap.addresses() and tap.has_carrier(), "the TAP")
    with Events(api, types="route") as events:
        for action in "add", "del":
            lab.switch.ip(f"route {action} 20.0.0.0/8 via {a.address}")
            event = events.expect(action=action, source="kernel")
            assert event["line"].startswith(f"20.0.0.0/8 via {a.address}")
